//! The pending phase: results that were known at once, kept back so that no callback runs inside the
//! call that asked for it.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::handle::Flag;
use super::{Event, Handle, Loop, Phase};

#[derive(Default)]
pub(super) struct Pending {
    queue: RefCell<VecDeque<Handle>>,
}

impl Pending {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queue.borrow().is_empty()
    }
}

impl Loop {
    /// Asks for one call of the handle's `deliver_pending`, unless it is closed first.
    pub(super) fn mark_pending(&self, handle: Handle) {
        if self.set_flag(handle, Flag::InPendingQueue, true) {
            self.pending.queue.borrow_mut().push_back(handle);
            self.emit(|| Event::PendingQueued(handle));
        }
    }

    #[inline]
    pub(super) fn run_pending(&self, passes: usize) {
        self.enter_phase(Phase::Pending);
        for _ in 0..passes {
            if self.pending.is_empty() {
                break;
            }
            self.pending_pass();
        }
    }

    /// Takes the queue as it stands. What joins meanwhile waits for the next pass.
    fn pending_pass(&self) {
        self.time.will_pass();
        let queued = self.pending.queue.borrow().len();
        for _ in 0..queued {
            let Some(handle) = self.pending.queue.borrow_mut().pop_front() else { break };
            self.set_flag(handle, Flag::InPendingQueue, false);
            if let Some(driver) = self.table.driver(handle).filter(|_| !handle.is_closing(self)) {
                self.emit(|| Event::Turn(handle, driver.kind()));
                driver.deliver_pending(self);
            }
        }
    }
}
