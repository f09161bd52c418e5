//! Runs JavaScript on the real loop.
//!
//! Boa evaluates synchronous code only. Promises, `await`, the queues, timers and context are those of
//! [`node`](phaseloop::node), so all order comes from there.
//!
//! ```
//! use phaseloop_cli::js::{Options, Script};
//! use phaseloop_cli::program::{Limits, Run, Source};
//!
//! let source = Source::new("order.js", "setImmediate(console.log, 2); process.nextTick(console.log, 1);");
//! let script = Script::read(source, Options::default(), &Limits::default())?;
//! assert_eq!(Run::new(&script).capture().stdout, "1\n2\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bindings;
mod callback;
mod code;
mod collections;
mod collector;
mod compiled;
mod console;
mod contained_call;
mod dates;
mod digits;
mod engine;
mod errors;
pub mod files;
mod follow;
mod globals;
mod held;
mod lazy;
mod loader;
mod math;
mod missing;
mod modules;
mod native;
mod polyfills;
mod promise;
mod regexp;
mod regexp_source;
mod resources;
pub mod rewrite;
mod run;
mod sort;
mod steps;
mod stores;
mod strings;
mod thrown;
mod ticks;
mod timers;
mod timing;
pub mod watchdog;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use phaseloop::lab::trace::Language;
use phaseloop::node::Runtime;

use crate::program::{
    Ending, Host, Limits, Mistakes, Mode, Printing, Program, Source, Translation,
};
use code::Code;
use files::Files;
pub(crate) use thrown::place_of_uncaught;

/// The names through which a program can learn the time. A name with `_` in it counts as its parts.
#[rustfmt::skip]
const CLOCK_WORDS: &[&str] = &[
    "Date", "performance", "perf", "hrtime", "uptime", "timeEnd", "timeLog", "timeStamp", "cpuUsage", "mtime",
    "mtimeMs", "ctime", "ctimeMs", "atime", "atimeMs", "birthtime", "birthtimeMs",
];

/// How to read and run a [`Script`].
#[derive(Clone)]
pub struct Options {
    /// With no mode, it is a module if it has module syntax or a top-level `await`.
    pub mode: Option<Mode>,
    /// Whether it may have types.
    pub is_typescript: bool,
    /// Where its file is. Without a path, it is in the working directory under the name of its source.
    pub path: Option<PathBuf>,
    /// The files that it sees. By default there are none, and the disk is never read.
    pub files: Files,
    /// The time of day at the start of each run, in milliseconds since 1970. By default it is the present.
    pub start_time_ms: i64,
    /// Whether code takes the time that it would in Node, which is the default. If not, it has a scenario's clock.
    pub code_takes_time: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            mode: None,
            is_typescript: false,
            path: None,
            files: Files::in_memory([]),
            start_time_ms: crate::platform::time_of_day_ms(),
            code_takes_time: true,
        }
    }
}

/// A JavaScript or TypeScript program: a CommonJS script or an ES module. Clones are cheap.
#[derive(Clone)]
pub struct Script {
    main: Arc<Code>,
    options: Options,
    /// Whether it is the translation of a scenario, and runs in its place.
    is_scenario: bool,
    /// Whether any of its files that a run has loaded may read the clock.
    reads_clock: Arc<AtomicBool>,
    loaded: Arc<loader::CodeCache>,
}

impl Script {
    /// Parses a program. Text that others wrote needs the stack of [`Limits::with_stack`].
    ///
    /// # Errors
    /// If it has a syntax error, or passes a limit.
    pub fn read(source: Source, options: Options, limits: &Limits) -> Result<Script, Mistakes> {
        let goal = loader::main_goal(&source, &options);
        let main = Code::read(source, goal, options.is_typescript, limits)?;
        // Unoptimised, Boa's parser fills a thread's usual stack on a short program. WebAssembly has no other thread.
        let check = || main.check_syntax();
        let parser_limits = Limits {
            call_depth: 0,
            ..*limits
        };
        parser_limits
            .with_stack(check)
            .unwrap_or_else(|_| check())?;
        let script = Script {
            main,
            options,
            is_scenario: false,
            reads_clock: Arc::default(),
            loaded: Arc::default(),
        };
        script.note_loaded(&script.main);
        Ok(script)
    }

    /// Parses the translation of a scenario. It gets the globals of `modules/scenario.js`, and sees no file.
    pub(crate) fn of_scenario(
        source: Source,
        mode: Mode,
        limits: &Limits,
    ) -> Result<Script, Mistakes> {
        let options = Options {
            mode: Some(mode),
            code_takes_time: false,
            ..Options::default()
        };
        // The scenario has been held to the limit on its own size.
        let limits = &Limits {
            file_size: u64::MAX,
            ..*limits
        };
        Ok(Script {
            is_scenario: true,
            ..Script::read(source, options, limits)?
        })
    }

    /// Notes whether `code` names any way to read the clock.
    fn note_loaded(&self, code: &Code) {
        let mut words = code.source.text().split(|c: char| !c.is_alphanumeric());
        if code.is_users
            && !self.reads_clock.load(Ordering::Relaxed)
            && words.any(|word| CLOCK_WORDS.contains(&word))
        {
            self.reads_clock.store(true, Ordering::Relaxed);
        }
    }
}

impl Program for Script {
    fn source(&self) -> &Source {
        &self.main.source
    }

    fn language(&self) -> Language {
        Language::JavaScript
    }

    fn run(&self, runtime: Runtime, host: Rc<Host>) -> Ending {
        if !host.follows_code() {
            return run::run(self, runtime, host);
        }
        let probed = Script {
            main: self.main.with_probes(),
            ..self.clone()
        };
        run::run(&probed, runtime, host)
    }

    fn mode(&self) -> Mode {
        if self.main.rewritten.is_module {
            Mode::Module
        } else {
            Mode::Script
        }
    }

    fn javascript(&self, _printing: Printing) -> Option<Translation> {
        Some(Translation::new(
            self.source().text().into(),
            HashMap::new(),
        ))
    }

    fn path(&self) -> Option<&Path> {
        self.options.path.as_deref()
    }

    fn has_types(&self) -> bool {
        self.options.is_typescript
    }

    fn computes_with_time(&self) -> bool {
        self.reads_clock.load(Ordering::Relaxed)
    }

    fn uses_hooks(&self) -> bool {
        self.source().text().contains("createHook")
    }

    fn context_reader(&self) -> fn() -> Option<Arc<str>> {
        stores::summary
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Script")
            .field(&self.source().name())
            .finish()
    }
}
