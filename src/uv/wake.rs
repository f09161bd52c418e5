//! Waking the loop from another thread: libuv's async handle.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::bell::Bell;
use super::close::Readiness;
use super::handle::extends;
use super::listener::Listener;
use super::table::Driver;
use super::{Event, Handle, Kind, Loop};

/// Calls back in the poll phase after its [`WakeSender`] was used. It is active until it is closed.
///
/// ```
/// use phaseloop::uv::{Loop, RunMode};
///
/// let lp = Loop::new()?;
/// let (_, sender) = lp.wake(|lp, wake| wake.close(lp, |_| println!("woken once")));
/// std::thread::spawn(move || sender.send());
/// lp.run(RunMode::Default)?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wake(Handle);
extends!(Wake => Handle);

/// The end of a [`Wake`] that any thread may hold.
#[derive(Clone)]
pub struct WakeSender {
    sent: Arc<AtomicBool>,
    bell: Arc<Bell>,
}

impl WakeSender {
    /// Asks for a call. Sends merge, but a call always follows the last one and sees what came before it.
    ///
    /// It is safe in a signal handler, and harmless once the handle or its loop is gone.
    pub fn send(&self) {
        if !self.sent.swap(true, SeqCst) {
            self.bell.ring();
        }
    }
}

impl std::fmt::Debug for WakeSender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WakeSender").finish_non_exhaustive()
    }
}

type Callback = dyn FnMut(&Loop, Wake);

struct State {
    handle: Handle,
    serial: u64,
    sent: Arc<AtomicBool>,
    callback: Listener<Callback>,
}

/// The open wake handles, in order of creation.
#[derive(Default)]
pub(super) struct Wakes(RefCell<BTreeMap<u64, Rc<State>>>);

impl Loop {
    /// Makes a wake handle, and the sender that triggers it.
    pub fn wake(&self, callback: impl FnMut(&Loop, Wake) + 'static) -> (Wake, WakeSender) {
        let mut wakes = self.wakes.0.borrow_mut();
        let serial = wakes.last_key_value().map_or(0, |(last, _)| last + 1);
        let sent = Arc::new(AtomicBool::new(false));
        let (handle, state) = self.add_handle(|handle| State {
            handle,
            serial,
            sent: sent.clone(),
            callback: Listener::default(),
        });
        state.callback.set(Box::new(callback));
        wakes.insert(serial, state);
        self.set_active(handle, true);
        (Wake(handle), WakeSender { sent, bell: self.poller.bell() })
    }

    pub(super) fn has_sent_wakes(&self) -> bool {
        self.wakes.0.borrow().values().any(|wake| wake.sent.load(SeqCst))
    }

    /// Returns whether a callback ran.
    pub(super) fn serve_wakes(&self) -> bool {
        let was_sent = |wake: &&Rc<State>| wake.sent.load(SeqCst);
        let sent: Vec<_> = self.wakes.0.borrow().values().filter(was_sent).cloned().collect();
        let mut served = false;
        for wake in sent.iter().filter(|wake| wake.callback.is_set()) {
            // Reset first, so that a send during the callback gives another call.
            wake.sent.swap(false, SeqCst);
            self.emit(|| Event::Turn(wake.handle, Kind::Wake));
            wake.callback.call(|callback| callback(self, Wake(wake.handle)));
            served = true;
        }
        served
    }
}

impl Driver for State {
    fn kind(&self) -> Kind {
        Kind::Wake
    }

    fn close(&self, lp: &Loop) -> Readiness {
        lp.wakes.0.borrow_mut().remove(&self.serial);
        // Left set for good, so that later sends do not even ring.
        self.sent.store(true, SeqCst);
        self.callback.clear();
        Readiness::Now
    }
}
