//! The state of one run, from its start to its end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::{error, fmt};

use phaseloop::node::{
    self, AsyncLocalStorage, Immediate, Promise, Resolver, Runtime, Timeout, Timer,
};

use super::value::{Fields, Value, uncaught_message};
use super::walk::finish;
use crate::program::{Budget, Ending, Host, Mode, Span, Step};
use crate::scenario::Scenario;
use crate::scenario::check::BindingId;

/// The one storage of all scenarios. It is only a key, so runs share nothing through it.
pub static STORAGE: LazyLock<AsyncLocalStorage<Arc<str>>> = LazyLock::new(AsyncLocalStorage::new);

/// Returns the value of the innermost `context` of the scenario that is running on this thread.
pub fn current_context() -> Option<Arc<str>> {
    STORAGE.get()
}

/// What a name or a counter holds. Each is visible in the whole scenario.
#[derive(Clone, Default)]
pub enum Slot {
    #[default]
    Unset,
    Timer {
        id: Timeout,
        /// Lets `refresh` revive a timeout that has fired.
        _held: Option<Rc<Timer>>,
    },
    Immediate(Immediate),
    Promise(Promise<Value>),
    Settlers(Resolver<Value>),
    Visits(u64),
}

pub struct Machine {
    pub scenario: Scenario,
    pub budget: Rc<Budget>,
    pub host: Rc<Host>,
    /// The calls that are running inside one another.
    pub calls: Cell<u64>,
    /// The bytes of all unfinished parts of the walk.
    pub walk_bytes: Cell<usize>,
    /// The listeners of the process.
    pub listeners: Cell<usize>,
    /// Whether a warning was given. Only the first has Node's hint.
    pub has_warned: Cell<bool>,
    slots: RefCell<Vec<Slot>>,
    /// Each `any` may hold the errors of the one before. Dropped newest first, that chain never recurses.
    pub aggregates: RefCell<Vec<Promise<Value>>>,
}

impl Machine {
    /// Runs a scenario that [only schedules](super::only_schedules).
    pub fn run(scenario: Scenario, runtime: Runtime, host: Rc<Host>) -> Ending {
        let mode = scenario.mode;
        let awaits = scenario.bindings.uses.top_level_await;
        let machine = Rc::new(Self {
            slots: RefCell::new(vec![Slot::Unset; scenario.bindings.list.len()]),
            scenario,
            budget: Budget::new(host.clone()),
            host,
            calls: Cell::default(),
            walk_bytes: Cell::default(),
            listeners: Cell::default(),
            has_warned: Cell::new(false),
            aggregates: RefCell::default(),
        });
        let main = machine.clone().main();
        let exit = match mode {
            Mode::Script => runtime.run(|| finish(main)),
            Mode::Module if awaits => runtime.run_async_module(main),
            Mode::Module => runtime.run_module(|| finish(main)),
        };
        let error = exit.error.map(uncaught_message);
        let ending = Ending {
            code: exit.code as u8,
            summary: error.clone(),
            error,
        };
        // A slot may hold a callback, which holds the machine.
        machine.slots.take();
        machine.aggregates.take().into_iter().rev().for_each(drop);
        ending
    }

    async fn main(self: Rc<Self>) -> node::Result {
        let body = &self.scenario.main.body;
        self.block(body, Fields::default()).await.map(drop)
    }

    pub fn slot(&self, id: BindingId) -> Slot {
        self.slots.borrow()[id.0].clone()
    }

    pub fn set_slot(&self, id: BindingId, slot: Slot) {
        // The old value drops after the borrow has ended.
        let _old = std::mem::replace(&mut self.slots.borrow_mut()[id.0], slot);
    }

    pub fn show_step(&self, step: Step) {
        if let Step::Statement(span) | Step::Action(span) | Step::Resume(span) = step {
            self.budget.move_to(span);
        }
        self.host.show_step(step);
    }

    /// Shows that what stands at `span` takes effect now, and fails if the run has ended.
    pub fn begin(&self, span: Span) -> node::Result {
        self.show_step(Step::Action(span));
        check_running()
    }
}

/// Fails if the run has ended.
pub fn check_running() -> node::Result {
    if node::process::has_ended() {
        return Err(RunEnded.into());
    }
    Ok(())
}

/// The error that takes the walk back up once the run has ended.
#[derive(Debug)]
struct RunEnded;

impl fmt::Display for RunEnded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the run has ended")
    }
}

impl error::Error for RunEnded {}
