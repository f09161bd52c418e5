//! The listeners of one process event.

use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::node::{Event, Outcome, Result, state};

/// Names a listener, for [`off`](super::off).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListenerId(u64);

type Listener<A> = Rc<RefCell<dyn FnMut(&A) -> Result>>;

pub(in crate::node) struct Listeners<A>(RefCell<Vec<(ListenerId, Listener<A>)>>);

impl<A> Listeners<A> {
    pub(super) const fn new() -> Self {
        Listeners(RefCell::new(Vec::new()))
    }

    pub(super) fn add<O: Outcome>(
        &self,
        event: &'static str,
        caller: &'static Location<'static>,
        mut listener: impl FnMut(&A) -> O + 'static,
    ) -> ListenerId {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = ListenerId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let listener = RefCell::new(move |argument: &A| listener(argument).into_result());
        self.0.borrow_mut().push((id, Rc::new(listener)));
        state::with(|rt| rt.emit(|| Event::ListenerAdded { id, event, caller }));
        id
    }

    pub(super) fn remove(&self, which: impl Fn(ListenerId) -> bool) {
        let (_removed, kept): (Vec<_>, _) = self.0.take().into_iter().partition(|(id, _)| which(*id));
        self.0.replace(kept);
    }

    pub(in crate::node) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Calls the listeners as they stand, until one throws. One that is running already is passed over.
    pub(in crate::node) fn emit(&self, argument: &A) -> Result {
        let listeners = self.0.borrow().clone();
        let mut idle =
            listeners.iter().filter_map(|(id, listener)| Some((*id, listener.try_borrow_mut().ok()?)));
        idle.try_for_each(|(id, mut listener)| {
            state::with(|rt| rt.emit(|| Event::ListenerBegin(id)));
            let result = listener(argument);
            state::with(|rt| rt.emit(|| Event::ListenerEnd(id)));
            result
        })
    }
}
