//! What the tools work on: a [`Program`], and a [`Run`] of it.
//!
//! A [`Scenario`](crate::scenario::Scenario) and a [`Closure`] are programs.

mod budget;
mod closure;
mod host;
mod limits;
mod line_index;
mod mistake;
mod run;
mod source;
mod translation;

use std::fmt::Debug;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use phaseloop::lab::trace::Language;
use phaseloop::node::Runtime;

pub use budget::{Budget, Ticket, Work};
pub use closure::{Closure, Console};
pub use host::Host;
pub use limits::{Limit, Limits};
pub(crate) use line_index::LineIndex;
pub use mistake::{Mistake, Mistakes};
pub use run::{Captured, Ending, Line, Run, Slowness, Step, Stopped, Stream};
pub use source::{Source, Span};
pub use translation::{Printing, Translation};

/// Something that can be run again on a given runtime, and has source text.
///
/// The tools run a program many times, so it must do the same whenever it gets the same schedule.
pub trait Program: Debug + Send + Sync {
    /// Returns the text that its spans point into.
    fn source(&self) -> &Source;

    /// Returns the language of that text.
    fn language(&self) -> Language;

    /// Runs it once on `runtime`, with its output and steps going to `host`. Tools call this through [`Run`].
    fn run(&self, runtime: Runtime, host: Rc<Host>) -> Ending;

    /// Returns whether it is a script or a module.
    fn mode(&self) -> Mode {
        Mode::Script
    }

    /// Returns the JavaScript that another runtime can run in its place, if there is any.
    fn javascript(&self, _printing: Printing) -> Option<Translation> {
        None
    }

    /// Returns the JSON that a runtime with no JavaScript can run in its place, if there is any.
    fn json(&self) -> Option<serde_json::Value> {
        None
    }

    /// Returns the file that it was read from, if it can load others from there.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Returns whether its JavaScript has TypeScript's types in it.
    fn has_types(&self) -> bool {
        false
    }

    /// Returns whether it may take the time as a value. If not, a search can leave out many schedules.
    ///
    /// It can become true during a run, when the program loads another file.
    fn computes_with_time(&self) -> bool {
        true
    }

    /// Returns whether it runs on the JavaScript engine, which makes a run cost many times more.
    fn uses_engine(&self) -> bool {
        self.language() == Language::JavaScript
    }

    /// Returns whether it prints the events of async hooks.
    fn uses_hooks(&self) -> bool {
        false
    }

    /// Returns a function that reads the current context during a run, as text for a trace.
    fn context_reader(&self) -> fn() -> Option<Arc<str>> {
        || None
    }
}

/// How Node loads the program. A module runs inside a microtask, and may `await` at top level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A CommonJS script.
    Script,
    /// An ES module.
    Module,
}
