//! One run of a program: its settings, what it reports on the way, and how it ends.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use std::{error, fmt, io};

use phaseloop::lab::trace::Event;
use phaseloop::node::Runtime;
use phaseloop::uv::Clock;

use super::host::Follower;
use super::{Host, Limits, Mistakes, Program, Span};

/// Standard output or standard error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// The settings of one run of a program. A thread can do any number of runs in turn.
///
/// ```
/// use phaseloop_cli::program::{Limits, Run, Source};
/// use phaseloop_cli::scenario::Scenario;
///
/// let source = Source::new("order.kdl", r#"timeout 5 { log "at {now}" }; tick { log "tick" }"#);
/// let scenario = Scenario::read(source, &Limits::default())?;
/// let captured = Run::new(&scenario).capture();
/// assert_eq!(captured.stdout, "tick\nat 5\n");
/// assert_eq!(captured.ending?.code, 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Run<'a> {
    program: &'a dyn Program,
    limits: Limits,
    runtime: Runtime,
    time_mask: Option<Rc<str>>,
    watcher: Option<Box<dyn Fn(Step)>>,
    follower: Option<Follower>,
    has_used_randomness: Rc<Cell<bool>>,
    is_unbuffered: bool,
}

/// What the program is about to do. Each comes before the runtime's events that it causes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// A statement begins.
    Statement(Span),
    /// An action, link, call, `await`, `throw` or `return` has its operands, and now takes effect.
    Action(Span),
    /// A function is entered, from the runtime or by a call.
    Call(Span),
    /// The function that was entered last returns, throws, or reaches its first `await`.
    Leave,
    /// A function goes on after this `await`.
    Resume(Span),
    /// This word of the notation, such as `then`, `async` or `all`, is about to make a promise.
    Promise(&'static str),
    /// The next promise or listener is the engine's own, and not one that the program has asked for.
    Internal,
    /// The code that is about to use the loop is one of Node's modules, or else the program's.
    Caller {
        /// Whether it is one of Node's modules.
        is_built_in: bool,
    },
    /// `busy` blocks for so long.
    Busy(Span, Duration),
    /// The next pool job is for the operation of this name, such as `readFile`, which this code has started.
    Job(Span, &'static str),
    /// Code that has got this far is about to take a time that a schedule can vary.
    Slow(Span, Slowness),
    /// The schedule puts this file operation on the unusual side of a pool job's work.
    Raced(Span),
    /// A built-in function is about to do the work of so many steps.
    Bulk(u64),
    /// The program takes its first random number. It is seeded, so Node's output may differ.
    Random,
}

impl Step {
    pub(super) fn map_span(self, map: impl FnOnce(Span) -> Span) -> Step {
        match self {
            Self::Statement(span) => Self::Statement(map(span)),
            Self::Action(span) => Self::Action(map(span)),
            Self::Call(span) => Self::Call(map(span)),
            Self::Resume(span) => Self::Resume(map(span)),
            Self::Job(span, name) => Self::Job(map(span), name),
            Self::Slow(span, slowness) => Self::Slow(map(span), slowness),
            Self::Raced(span) => Self::Raced(map(span)),
            Self::Busy(span, duration) => Self::Busy(map(span), duration),
            other => other,
        }
    }
}

/// What makes a stretch of JavaScript take time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slowness {
    /// The program's own work, or the modules that it loads.
    #[default]
    Code,
    /// Node sets up its output.
    FirstPrint,
    /// Node goes from the script's end to the start of its loop.
    LoopStart,
}

/// One `log`, or one line of `hooks`.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Without the final newline. It may hold others.
    pub text: &'a str,
    /// Whether a newline follows. Only the last line of a stream can lack one, unless the run is [unbuffered](Run::unbuffered).
    pub has_newline: bool,
    /// Where it goes.
    pub stream: Stream,
    /// The statement that printed it.
    pub span: Span,
    /// Whether that is `hooks`.
    pub is_hook: bool,
}

impl Line<'_> {
    /// Returns the newline that follows the text, if one does.
    pub fn ending(&self) -> &'static str {
        if self.has_newline { "\n" } else { "" }
    }
}

/// How a program ended by itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    /// The exit status of Node's process.
    pub code: u8,
    /// For standard error: the uncaught exception, or why a module never finished.
    pub error: Option<String>,
    /// That error without its place and stack, such as `Uncaught Error: no`.
    pub summary: Option<String>,
}

/// Why a program was not run to its end.
#[derive(Debug)]
pub enum Stopped {
    /// It passed a limit, or did something whose JavaScript result the notation does not model.
    Refused(Mistakes),
    /// Its output could not be written.
    Output(io::Error),
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(mistakes) => mistakes.fmt(f),
            Self::Output(error) => write!(f, "cannot write the output: {error}"),
        }
    }
}

impl error::Error for Stopped {}

/// All that a run printed, and how it ended.
#[derive(Debug)]
pub struct Captured {
    /// Standard output.
    pub stdout: String,
    /// What `log-error` printed.
    pub stderr: String,
    /// How it ended.
    pub ending: Result<Ending, Stopped>,
}

impl<'a> Run<'a> {
    /// The canonical run: on the virtual clock, within the default limits.
    pub fn new(program: &'a dyn Program) -> Self {
        let runtime = Runtime::new().clock(Clock::Virtual);
        Self {
            program,
            limits: Limits::default(),
            runtime,
            time_mask: None,
            watcher: None,
            follower: None,
            has_used_randomness: Rc::default(),
            is_unbuffered: false,
        }
    }

    /// Sets the limits. To reach the one on call depth, the run needs [`Limits::with_stack`].
    pub fn limits(self, limits: &Limits) -> Self {
        Self {
            limits: *limits,
            ..self
        }
    }

    /// Runs on `runtime`, with its clock, observer and choices.
    pub fn runtime(self, runtime: Runtime) -> Self {
        Self { runtime, ..self }
    }

    /// Prints `mask` for each `{now}`.
    pub fn mask_time(self, mask: &str) -> Self {
        Self {
            time_mask: Some(mask.into()),
            ..self
        }
    }

    /// Prints the beginning of a line without waiting for its end, so that the two streams keep their order.
    pub fn unbuffered(self) -> Self {
        Self {
            is_unbuffered: true,
            ..self
        }
    }

    /// Shows every [`Step`] to `watcher`.
    pub fn watch(self, watcher: impl Fn(Step) + 'static) -> Self {
        Self {
            watcher: Some(Box::new(watcher)),
            ..self
        }
    }

    /// Shows a JavaScript program's calls, statements and variables to `follower`. The run is the same as without.
    pub fn follow_code(self, follower: impl Fn(Event, Span) + 'static) -> Self {
        Self {
            follower: Some(Box::new(follower)),
            ..self
        }
    }

    /// Returns a flag that is set once the program takes a random number. Unlike a watcher, it slows nothing.
    pub(crate) fn randomness_flag(&self) -> Rc<Cell<bool>> {
        self.has_used_randomness.clone()
    }

    /// Runs the program, and hands each line to `print` at once. An error from `print` stops the run.
    pub fn print_with(
        self,
        print: impl FnMut(Line) -> io::Result<()> + 'static,
    ) -> Result<Ending, Stopped> {
        let mut host = Host::new(
            self.program.source().clone(),
            self.limits,
            self.time_mask,
            self.watcher,
            self.follower,
            self.has_used_randomness,
            Box::new(print),
        );
        host.is_unbuffered = self.is_unbuffered;
        let host = Rc::new(host);
        let ending = self.program.run(self.runtime, host.clone());
        host.take_stopped().map_or(Ok(ending), Err)
    }

    /// Runs the program, and keeps what it prints.
    pub fn capture(self) -> Captured {
        let streams = Rc::new(RefCell::new([String::new(), String::new()]));
        let shared = streams.clone();
        let ending = self.print_with(move |line| {
            shared.borrow_mut()[line.stream as usize].extend([line.text, line.ending()]);
            Ok(())
        });
        let [stdout, stderr] = streams.take();
        Captured {
            stdout,
            stderr,
            ending,
        }
    }
}
