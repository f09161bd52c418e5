//! Rust code as a [`Program`].

use std::fmt::{self, Display};
use std::panic::Location;
use std::rc::Rc;

use phaseloop::lab::trace::Language;
use phaseloop::node::{self, Runtime};

use super::{Ending, Host, Line, Program, Source, Span, Step, Stream};

/// A program that is a Rust closure. It must end by itself: of the limits, only that on output applies.
///
/// ```
/// use std::time::Duration;
///
/// use phaseloop::lab::explore::Explorer;
/// use phaseloop::node::{set_immediate, set_timeout};
/// use phaseloop_cli::explore::Explore;
/// use phaseloop_cli::program::{Closure, Limits, Source};
///
/// let race = Closure::new(Source::new(file!(), ""), |console| {
///     let other = console.clone();
///     set_timeout(Duration::ZERO, move || console.log("timeout"));
///     set_immediate(move || other.log("immediate"));
///     Ok(())
/// });
/// let exploration = Explorer::default().explore(&race, &Limits::default())?;
/// assert_eq!(exploration.outputs.len(), 2);
/// # Ok::<(), phaseloop_cli::program::Stopped>(())
/// ```
pub struct Closure<F> {
    source: Source,
    script: F,
}

impl<F: Fn(Console) -> node::Result + Send + Sync> Closure<F> {
    /// Makes a program whose script is `script`.
    ///
    /// For a trace to point at lines, `source` must be the file that holds the closure, named by `file!()`.
    pub fn new(source: Source, script: F) -> Self {
        Closure { source, script }
    }
}

impl<F: Fn(Console) -> node::Result + Send + Sync> Program for Closure<F> {
    fn source(&self) -> &Source {
        &self.source
    }

    fn language(&self) -> Language {
        Language::Rust
    }

    fn run(&self, runtime: Runtime, host: Rc<Host>) -> Ending {
        let console = Console {
            source: self.source.clone(),
            host,
        };
        let exit = runtime.run(|| (self.script)(console));
        let error = exit.error.map(|error| error.to_string());
        Ending {
            code: exit.code as u8,
            summary: error.clone(),
            error,
        }
    }
}

impl<F> fmt::Debug for Closure<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Closure").field(&self.source.name()).finish()
    }
}

/// Prints the output of a [`Closure`], so that the tools see it. Clones are cheap.
#[derive(Clone)]
pub struct Console {
    source: Source,
    host: Rc<Host>,
}

impl Console {
    /// Prints a line to standard output.
    #[track_caller]
    pub fn log(&self, text: impl Display) {
        self.print(Stream::Stdout, &text.to_string(), Location::caller());
    }

    /// Prints a line to standard error.
    #[track_caller]
    pub fn error(&self, text: impl Display) {
        self.print(Stream::Stderr, &text.to_string(), Location::caller());
    }

    fn print(&self, stream: Stream, text: &str, caller: &Location<'_>) {
        let mut span = Span::default();
        if caller.file() == self.source.name()
            && let Some(line) = self.source.start_of_line(caller.line())
        {
            span = line;
            self.host.show_step(Step::Statement(span));
        }
        self.host.print(Line {
            text,
            stream,
            span,
            has_newline: true,
            is_hook: false,
        });
    }
}
