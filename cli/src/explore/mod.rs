//! Every output of a program, and whether one of its schedules breaks it.
//!
//! ```
//! use phaseloop::lab::explore::Explorer;
//! use phaseloop_cli::explore::Explore;
//! use phaseloop_cli::scenario::{Limits, Scenario, Source};
//!
//! let source = Source::new("race.kdl", r#"timeout 0 { log "timeout" }; immediate { log "immediate" }"#);
//! let scenario = Scenario::read(source, &Limits::default())?;
//! let exploration = Explorer::default().explore(&scenario, &Limits::default())?;
//! let [canonical, other] = &exploration.outputs[..] else { panic!("this is a race") };
//! assert_eq!(canonical.stdout, "immediate\ntimeout\n");
//! assert_eq!(other.reason, "1 ms passed before the loop started");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod culprits;
mod difference;
mod listing;
mod printed;
mod quick_look;
mod trial;

use phaseloop::lab::explore::{Coverage, DEFAULT_SEED, Explorer, Pruning, Schedule};

use crate::program::{Limits, Program, Stopped};
pub use check::{Check, FailingRun};
pub use difference::Difference;
pub use quick_look::Finding;
#[cfg(unix)]
pub(crate) use trial::steered_run;

/// What an explored program prints for `{now}`.
pub const TIME_MASK: &str = "{now}";

/// What a search has found.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Exploration {
    /// Whether these are all the outputs. If not, the schedules were too many, some run passed a limit, or the
    /// program takes random numbers.
    pub complete: bool,
    /// The jitter that it allowed.
    pub jitter_ms: u64,
    /// How many runs it made.
    pub runs: u64,
    /// Which schedules it tried, and what it did not vary.
    pub coverage: Coverage,
    /// Each distinct output. The canonical one is first, and those that need the largest slips are last.
    pub outputs: Vec<Output>,
}

/// One thing that a program can do.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Output {
    /// What it prints to standard output, with [`TIME_MASK`] for each `{now}`.
    pub stdout: String,
    /// What it prints to standard error, without the report of an uncaught error.
    pub stderr: String,
    /// Both of those, as a terminal shows them.
    pub terminal: String,
    /// The uncaught error that ends it, without its place and stack.
    pub uncaught: Option<String>,
    /// Its exit code.
    pub exit: u8,
    /// The uncaught error or the failed assertion, if the run counts as failing.
    pub error: Option<String>,
    /// What has to happen, such as "1 ms passed before the loop started".
    pub reason: String,
    /// A simplest schedule that gives it.
    pub schedule: Schedule,
    /// The jitter that this schedule needs.
    pub slack_ms: u64,
    /// The line of `stdout`, from 1, at which it leaves the canonical output. The exit code counts as a last line.
    pub parts_at_line: Option<usize>,
    /// The same for `terminal`. Only the canonical output has none.
    pub terminal_parts_at_line: Option<usize>,
}

/// The search over the schedules of a program.
pub trait Explore {
    /// Lists the outputs of `program`, from small slips to large ones. If the schedules are too many, it samples them.
    ///
    /// # Errors
    /// If its canonical run is refused.
    fn explore(&self, program: &dyn Program, limits: &Limits) -> Result<Exploration, Stopped> {
        self.explore_from_seed(program, limits, DEFAULT_SEED, &mut || {})
    }

    /// Like [`explore`](Explore::explore), with the seed of the sample. It calls `on_run` before each run.
    ///
    /// # Errors
    /// If its canonical run is refused.
    fn explore_from_seed(
        &self,
        program: &dyn Program,
        limits: &Limits,
        seed: u64,
        on_run: &mut dyn FnMut(),
    ) -> Result<Exploration, Stopped>;

    /// Like [`explore`](Explore::explore), but spends the whole budget on trying every schedule, and takes no sample.
    ///
    /// # Errors
    /// If its canonical run is refused.
    fn explore_exhaustively(
        &self,
        program: &dyn Program,
        limits: &Limits,
    ) -> Result<Exploration, Stopped>;

    /// Looks for a schedule in which `program` ends in an uncaught error or a failed assertion. It calls `on_run`
    /// before each run.
    ///
    /// # Errors
    /// If its canonical run is refused.
    fn check_program(
        &self,
        program: &dyn Program,
        limits: &Limits,
        seed: u64,
        on_run: &mut dyn FnMut(),
    ) -> Result<Check, Stopped>;

    /// Looks for one output of `program` other than its canonical one. The budget counts runs, and is meant to be
    /// small. All of them together may take 10,000 steps for each that it allows.
    fn find_race(&self, program: &dyn Program, limits: &Limits) -> Finding;
}

impl Explore for Explorer {
    fn explore_from_seed(
        &self,
        program: &dyn Program,
        limits: &Limits,
        seed: u64,
        on_run: &mut dyn FnMut(),
    ) -> Result<Exploration, Stopped> {
        with_pruning(program, |pruning| {
            listing::list(program, limits, self.widening_search(pruning, seed), on_run)
        })
    }

    fn explore_exhaustively(
        &self,
        program: &dyn Program,
        limits: &Limits,
    ) -> Result<Exploration, Stopped> {
        with_pruning(program, |pruning| {
            listing::list(program, limits, self.exhaustive_search(pruning), &mut || {})
        })
    }

    fn check_program(
        &self,
        program: &dyn Program,
        limits: &Limits,
        seed: u64,
        on_run: &mut dyn FnMut(),
    ) -> Result<Check, Stopped> {
        with_pruning(program, |pruning| {
            check::check(program, limits, self.widening_search(pruning, seed), on_run)
        })
    }

    fn find_race(&self, program: &dyn Program, limits: &Limits) -> Finding {
        quick_look::find_race(*self, program, limits)
    }
}

/// Makes a search with as much pruning as the program allows.
fn with_pruning<T>(
    program: &dyn Program,
    mut search: impl FnMut(Pruning) -> Result<T, Stopped>,
) -> Result<T, Stopped> {
    let pruning = pruning_for(program, Pruning::Exact);
    let found = search(pruning)?;
    // A file that it has loaded on the way may read the clock.
    match pruning_for(program, Pruning::Exact) {
        same if same == pruning => Ok(found),
        less => search(less),
    }
}

/// Pruning assumes that only the order of its callbacks can change what a program does.
pub(crate) fn pruning_for(program: &dyn Program, pruning: Pruning) -> Pruning {
    if program.computes_with_time() {
        Pruning::Off
    } else {
        pruning
    }
}
