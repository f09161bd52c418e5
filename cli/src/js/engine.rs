//! The state of one run, and the two ways between JavaScript and the loop.
//!
//! A native function reaches the loop through [`lend`], and a callback of the loop reaches JavaScript through
//! [`enter`].

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use boa_engine::{Context, JsError, JsResult, JsValue};
use phaseloop::node::{self, process};
use scoped_tls_hkt::scoped_thread_local;

use super::bindings::ports::Ports;
use super::code::{self, Code, Position};
use super::collector::Collector;
use super::console::{Console, Output};
use super::errors::Errors;
use super::files::FileSystem;
use super::follow::{self, Follower};
use super::loader::Loader;
use super::modules::Modules;
use super::promise::Promises;
use super::resources::Resources;
use super::timers::Timeouts;
use super::timing::{Attempts, Clock};
use super::{Script, steps, thrown, watchdog};
use crate::program::{Budget, Host, Mistake, Source, Span, Step};

/// The seed of `Math.random`.
const SEED: u64 = 26;

scoped_thread_local!(static ENGINE: Engine);
scoped_thread_local!(static mut CONTEXT: Context);

/// What the native functions of one run share.
pub struct Engine {
    pub script: Script,
    pub host: Rc<Host>,
    pub budget: Rc<Budget>,
    pub clock: Clock,
    pub attempts: Attempts,
    pub collector: Collector,
    pub console: Console,
    pub errors: Errors,
    pub file_system: FileSystem,
    /// Set in a run whose trace shows calls and variables.
    pub follower: Option<Follower>,
    pub loader: Loader,
    pub modules: Modules,
    pub output: Output,
    pub ports: Ports,
    pub promises: Promises,
    pub resources: Resources,
    pub timeouts: Timeouts,
    files: RefCell<Vec<Arc<Code>>>,
    indices: RefCell<HashMap<*const Code, usize>>,
    /// The last statement or call of the user's.
    position: Cell<Position>,
    random: RefCell<fastrand::Rng>,
    is_over: Cell<bool>,
}

impl Engine {
    pub fn new(script: Script, host: Rc<Host>) -> Engine {
        Engine {
            file_system: script.options.files.open(),
            files: RefCell::new(vec![script.main.clone()]),
            indices: RefCell::new(HashMap::from([(Arc::as_ptr(&script.main), 0)])),
            clock: Clock::new(script.options.code_takes_time),
            budget: if script.is_scenario {
                Budget::new(host.clone())
            } else {
                Budget::with_more_steps(host.clone(), steps::of_callback)
            },
            script,
            attempts: Attempts::default(),
            follower: host.follows_code().then(Follower::default),
            host,
            collector: Collector::default(),
            console: Console::default(),
            errors: Errors::default(),
            loader: Loader::default(),
            modules: Modules::default(),
            output: Output::default(),
            ports: Ports::default(),
            promises: Promises::default(),
            resources: Resources::default(),
            timeouts: Timeouts::default(),
            position: Cell::default(),
            random: RefCell::new(fastrand::Rng::with_seed(SEED)),
            is_over: Cell::new(false),
        }
    }

    /// Makes this the engine of the thread while `work` runs.
    pub fn install<R>(&self, work: impl FnOnce() -> R) -> R {
        ENGINE.set(self, work)
    }

    /// Registers a text unless it is known, and returns its index. The main file's is 0.
    pub fn add_file(&self, code: Arc<Code>) -> usize {
        let mut indices = self.indices.borrow_mut();
        *indices.entry(Arc::as_ptr(&code)).or_insert_with(|| {
            self.script.note_loaded(&code);
            let mut files = self.files.borrow_mut();
            files.push(code);
            files.len() - 1
        })
    }

    /// Returns the text of this index.
    pub fn file(&self, file: usize) -> Arc<Code> {
        self.files.borrow()[file].clone()
    }

    /// Returns the first thing that `find` gives for a text of the user's, from the latest.
    pub fn find_in_files<R>(&self, find: impl Fn(&Code) -> Option<R>) -> Option<R> {
        let files = self.files.borrow();
        let users = files.iter().filter(|code| code.is_users);
        users.rev().find_map(|code| find(code))
    }

    /// Calls `read` with the text of this index.
    pub fn with_file<R>(&self, file: usize, read: impl FnOnce(&Code) -> R) -> R {
        read(&self.files.borrow()[file])
    }

    /// Returns the last statement or call of the user's.
    pub fn position(&self) -> Position {
        self.position.get()
    }

    /// Notes where the program is, and shows the tool the step. The tools know only the main file's text.
    pub fn move_to(&self, position: Position, step: fn(Span) -> Step) {
        self.position.set(position);
        watchdog::note_progress();
        if position.file == 0 {
            watchdog::note_place(self.host.own_span(position.span));
            self.budget.move_to(position.span);
            self.host.show_step(step(position.span));
        }
    }

    /// Counts steps that only JavaScript takes. A scenario has the same steps on the engine as without it.
    pub fn spend_more(&self, steps: u64) {
        if !self.script.is_scenario && !self.is_over.get() {
            self.budget.spend(steps);
        }
    }

    /// Returns a seeded number from 0 up to 1, and has the run say that it used one.
    pub fn random(&self) -> f64 {
        self.host.note_randomness();
        self.random.borrow_mut().f64()
    }

    /// Returns whether calls through native functions have used up their part of the thread's stack.
    pub fn is_stack_full(&self) -> bool {
        self.budget.is_stack_full()
    }

    /// Notes that the loop is gone. The engine's own modules may still run, to format an error.
    pub fn mark_over(&self) {
        self.is_over.set(true);
    }

    /// Throws if the run has ended.
    ///
    /// A program can catch that, but its next statement throws again, so nothing more of it runs. Boa's own
    /// uncatchable errors cannot serve: they panic inside an async generator.
    pub fn check_running(&self) -> JsResult<()> {
        if self.is_over.get() || process::has_ended() {
            return Err(run_has_ended());
        }
        Ok(())
    }

    /// Stops the run with exit code 2, and points at the user's code that is running.
    pub fn refuse(&self, mistake: Mistake, context: &Context) -> JsError {
        let mut statement = self.position();
        // A built-in function that runs as a callback has no statement, so it points at where it was queued.
        if statement.file == 0 {
            statement.span = self.budget.place();
        }
        // Outside a call, Boa may know only where the function begins.
        let is_stale = |running: &Position| {
            let start = running.span.start;
            let is_call =
                |code: &Code| code.source.text().as_bytes().get(start as usize) == Some(&b'(');
            running.file == statement.file
                && start < statement.span.start
                && (start == 0 || !self.with_file(running.file, is_call))
        };
        let running = code::running_position(self, context).filter(|running| !is_stale(running));
        let position = running.map_or(statement, |running| self.name_at(running));
        self.refuse_at(self.blame_package(mistake, position.file), position)
    }

    /// Returns the place of the name that is called or read at `position`.
    fn name_at(&self, position: Position) -> Position {
        self.with_file(position.file, |code| {
            let start = code.outline().position(position.span.start);
            let rest = &code.source.text()[start as usize..];
            let name = rest
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next();
            let end = start + name.map_or(0, str::len) as u32;
            Position {
                span: Span { start, end },
                ..position
            }
        })
    }

    /// If `file` is a package's, which the user cannot change, has the help name the user's line that led there.
    fn blame_package(&self, mistake: Mistake, file: usize) -> Mistake {
        if file == 0 || !self.file(file).source.name().contains("node_modules/") {
            return mistake;
        }
        let main = &self.file(0).source;
        let line = main.line(self.budget.place());
        mistake.help(format!(
            "a package uses it, after line {line} of {}",
            main.name()
        ))
    }

    /// Stops the run with exit code 2, and points at `position`.
    pub fn refuse_at(&self, mistake: Mistake, position: Position) -> JsError {
        let source = self.file(position.file).source.clone();
        self.refuse_in(source, mistake.at(position.span))
    }

    /// Stops the run with exit code 2, for a mistake in `source`.
    pub fn refuse_in(&self, source: Source, mistake: Mistake) -> JsError {
        if !self.is_over.get() {
            self.host.refuse_in(source, mistake);
        }
        run_has_ended()
    }
}

fn run_has_ended() -> JsError {
    JsError::from_opaque(JsValue::undefined())
}

/// Calls `work` with the engine of the present run.
pub fn with<R>(work: impl FnOnce(&Engine) -> R) -> R {
    ENGINE.with(work)
}

/// Calls `work`, which uses `node`, from a native function. It throws instead if the run has ended.
///
/// Every use of `node` that makes or settles something goes through here: it may call a hook or a listener at
/// once, and those need the context. It also brings the clock and the trace's line up to date.
pub fn lend<R>(context: &mut Context, work: impl FnOnce() -> R) -> JsResult<R> {
    with(|engine| {
        engine.check_running()?;
        if engine.host.is_watched()
            && let Some(position) = code::running_position(engine, context)
        {
            engine.move_to(position, Step::Action);
        }
        if engine.follower.is_some() {
            follow::before_effect(engine, context);
        }
        engine.clock.settle();
        Ok(lend_quietly(context, work))
    })
}

/// Lets the callbacks inside `work` use `context`, and does nothing else.
pub fn lend_quietly<R>(context: &mut Context, work: impl FnOnce() -> R) -> R {
    CONTEXT.set(context, work)
}

/// Calls `work` with the context that has been lent.
pub fn with_context<R>(work: impl FnOnce(&mut Context) -> R) -> R {
    CONTEXT.with(work)
}

/// Calls `code`, which runs JavaScript, from a callback of `node`. What it throws becomes the callback's error.
pub fn enter<T>(code: impl FnOnce(&mut Context) -> JsResult<T>) -> node::Result<T> {
    watchdog::note_progress();
    CONTEXT.with(|context| {
        let result = code(context).map_err(|error| thrown::from_js(error, context));
        follow::after_callback(context);
        with(|engine| engine.clock.settle());
        result
    })
}
