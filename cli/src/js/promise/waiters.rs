//! What waits for the running job, for the `async` lines of a stack.
//!
//! As V8 does, it follows the job's promise to that of its only reaction, and so on while they are pending.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use phaseloop::node::{Promise, hooks::AsyncId};

use crate::js::code::Position;
use crate::js::held::Held;

/// Fewer promises than this are not worth a sweep.
const LEAST_SWEEP: usize = 64;
/// How many promises are followed. They may form a cycle, and each error of a long chain would walk all of it.
const MOST_LINKS: usize = 100;

/// What a stack shows of a reaction.
#[derive(Clone, Copy)]
pub enum Waiter {
    Await(Position),
    /// `Promise.all` or the like, by its name, with the index of the promise.
    Combinator(&'static str, usize),
}

/// A reaction to a promise.
#[derive(Clone, Copy)]
pub struct Reaction {
    pub waiter: Option<Waiter>,
    /// The promise that it settles.
    pub result: Option<AsyncId>,
}

/// A promise that has a reaction, and that reaction if it is the only one.
type Entry = (Promise<Held>, Option<Reaction>);

/// The reactions to the pending promises of one run.
#[derive(Default)]
pub struct Waiters {
    reactions: RefCell<HashMap<AsyncId, Entry>>,
    next_sweep: Cell<usize>,
    /// The promise that the running job settles.
    running: Cell<Option<AsyncId>>,
}

impl Waiters {
    /// Notes a reaction to `promise`.
    pub fn add(&self, promise: &Promise<Held>, reaction: Reaction) {
        if !promise.is_pending() {
            return;
        }
        let mut reactions = self.reactions.borrow_mut();
        // A promise that follows another has no job of the engine's, which would remove its reaction.
        if reactions.len() >= self.next_sweep.get() {
            reactions.retain(|_, (promise, _)| promise.is_pending());
            self.next_sweep.set(LEAST_SWEEP.max(2 * reactions.len()));
        }
        reactions
            .entry(promise.async_id())
            .and_modify(|(_, only)| *only = None)
            .or_insert_with(|| (promise.clone(), Some(reaction)));
    }

    /// Notes that a reaction to `settled` begins, which settles `result`.
    pub fn begin_reaction(&self, settled: AsyncId, result: Option<AsyncId>) {
        self.reactions.borrow_mut().remove(&settled);
        self.running.set(result);
    }

    /// Notes that the reaction is over, since another callback begins.
    pub fn end_reaction(&self) {
        self.running.set(None);
    }

    /// Returns up to `limit` waiters of the running job, the innermost first.
    pub fn of_running_job(&self, limit: usize) -> Vec<Waiter> {
        self.running
            .get()
            .map_or_else(Vec::new, |promise| self.of(promise, limit))
    }

    /// Returns up to `limit` waiters of a promise, the innermost first.
    pub fn of(&self, promise: AsyncId, limit: usize) -> Vec<Waiter> {
        let reactions = self.reactions.borrow();
        let only_reaction = |id: Option<AsyncId>| {
            let (promise, only) = reactions.get(&id?)?;
            only.filter(|_| promise.is_pending())
        };
        let chain = std::iter::successors(only_reaction(Some(promise)), |reaction| {
            only_reaction(reaction.result)
        });
        let waiters = chain
            .take(MOST_LINKS)
            .filter_map(|reaction| reaction.waiter);
        waiters.take(limit).collect()
    }
}
