//! The search, for Rust tests.

use std::cell::RefCell;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use rustc_hash::FxBuildHasher;

use super::failure::{Failure, TestResult};
use super::fork::Pruning;
use super::{Coverage, DEFAULT_SEED, Explorer, Schedule, Trial, Unvaried, Verdict, quiet};
use crate::lab::trace::{MOST_EVENTS, Recorder, Trace};
use crate::node::{Event, Runtime};
use crate::uv::{Clock, Loop, hrtime};

/// Fewer runs than this are no sample.
const FEWEST_RUNS: u64 = 20;
/// A test whose every run takes longer in real time counts once more for each millisecond past this.
const QUICK_RUN: Duration = Duration::from_millis(20);

/// Runs `test` under the schedules that a loaded machine can cause, and panics if one of them breaks it.
///
/// The panic has the error, the shortest schedule, and the two callbacks whose order decides it. This is
/// [`Explorer::check`] with the default settings, which says what `test` must keep to.
///
/// ```should_panic
/// use phaseloop::lab::explore::check;
/// use phaseloop::node::{set_timeout, sleep};
/// use std::time::Duration;
///
/// check(|runtime| {
///     runtime.run_async_module(async {
///         let deadline = set_timeout(Duration::from_millis(50), || -> () { panic!("too slow") });
///         sleep(Duration::from_millis(10)).await?;
///         deadline.clear();
///         Ok(())
///     })
/// });
/// ```
#[track_caller]
pub fn check<R: TestResult>(test: impl FnMut(Runtime) -> R) -> Coverage {
    match Explorer::default().check_from_seed(DEFAULT_SEED, test) {
        Ok(coverage) => coverage,
        Err(failure) => panic!("{failure}"),
    }
}

impl Explorer {
    /// Calls `test` once for each schedule, until it panics or returns an error. Returns how many it tried.
    ///
    /// It goes from small slips to large ones, and samples the schedules if they are too many. What it covered goes to
    /// standard error.
    ///
    /// `test` must run the runtime that it is given, with its choices and its observer left in place. It must do the
    /// same each time that it gets the same schedule, so it makes its own files and has both ends of its sockets.
    ///
    /// ```
    /// use phaseloop::lab::explore::{Explorer, Failure};
    /// use phaseloop::node::{Exit, Runtime, set_immediate, set_timeout};
    /// use std::time::Duration;
    ///
    /// fn immediate_comes_first(runtime: Runtime) -> Exit {
    ///     runtime.run(|| {
    ///         let timeout = set_timeout(Duration::ZERO, || -> () { panic!("too late to clear it") });
    ///         set_immediate(move || timeout.clear());
    ///     })
    /// }
    ///
    /// let Err(Failure::Panicked { reason, .. }) = Explorer::default().check(immediate_comes_first) else {
    ///     panic!("this is a race");
    /// };
    /// assert_eq!(reason, "1 ms passed before the loop started");
    /// ```
    pub fn check<R: TestResult>(&self, test: impl FnMut(Runtime) -> R) -> Result<u64, Failure> {
        Ok(self.check_from_seed(DEFAULT_SEED, test)?.runs)
    }

    /// Like [`check`](Explorer::check), but draws its sample from `seed`, and returns all that it covered.
    pub fn check_from_seed<R: TestResult>(
        &self,
        seed: u64,
        mut test: impl FnMut(Runtime) -> R,
    ) -> Result<Coverage, Failure> {
        self.check_with(Pruning::Off, seed, &mut |runtime| test(runtime).error())
    }

    /// Like [`check`](Explorer::check), but leaves out schedules that run the same callbacks in the same order
    /// as another. That is far fewer runs, and misses nothing if `test` neither reads the clock nor uses
    /// handles of [`uv`](crate::uv) itself.
    pub fn check_orders<R: TestResult>(
        &self,
        mut test: impl FnMut(Runtime) -> R,
    ) -> Result<u64, Failure> {
        let mut test = |runtime| test(runtime).error();
        Ok(self
            .check_with(Pruning::Exact, DEFAULT_SEED, &mut test)?
            .runs)
    }

    fn check_with(
        &self,
        pruning: Pruning,
        seed: u64,
        test: &mut Test<'_>,
    ) -> Result<Coverage, Failure> {
        // Virtual loops do not wait for each other's threads. This one marks the thread between runs too, so that
        // the checks of other tests do not take it for one of their own at work.
        let _mark = Loop::with_clock(Clock::Virtual);
        let mut search = self.widening_search(pruning, seed);
        let mut real_time = RealTime::default();
        let found = search.find_failure(|trial| judge(test, trial, &mut real_time));
        let coverage = search.coverage().clone();
        report(&coverage);
        match found {
            Some(found) => {
                let schedule = found.route.schedule();
                Err(Failure::Panicked {
                    race: found
                        .race(|schedule| record(test, schedule), |_| None)
                        .map(Box::new),
                    trace: record(test, &schedule).and_then(|trace| save(&trace).ok()),
                    schedule,
                    reason: found.route.reason(),
                    message: found.error,
                })
            }
            None if coverage.has_every_schedule() || coverage.runs >= FEWEST_RUNS => Ok(coverage),
            None => Err(Failure::Incomplete(coverage.runs)),
        }
    }
}

/// A test that returns its error.
type Test<'a> = dyn FnMut(Runtime) -> Option<String> + 'a;

/// The real time that a test takes, as the least of any run, which a busy machine hardly changes.
#[derive(Default)]
struct RealTime {
    runs: u64,
    least: Option<Duration>,
}

impl RealTime {
    /// Takes the time of a run, and returns how many more runs it counts for.
    fn count(&mut self, took: Duration) -> u64 {
        let least = self.least.map_or(took, |least| least.min(took));
        self.least = Some(least);
        self.runs += 1;
        // A few runs can all be slow by chance.
        if self.runs <= FEWEST_RUNS {
            return 0;
        }
        least.saturating_sub(QUICK_RUN).as_millis() as u64
    }
}

fn judge(test: &mut Test<'_>, trial: &Trial, real_time: &mut RealTime) -> Verdict {
    let must_end = trial.planned_steps() == 0;
    let began = hrtime();
    let error = quiet::catch(|| test(trial.bounded_runtime())).unwrap_or_else(Some);
    trial.count_runs(real_time.count(hrtime() - began));
    trial.note_unvaried(Unvaried::NativeCode);
    match error {
        _ if trial.is_cut_short() && !must_end => Verdict::Stopped,
        Some(error) => Verdict::Failed(error),
        None => Verdict::Passed,
    }
}

/// Says what was covered: where the test harness keeps it, or past the harness if it is a warning.
fn report(coverage: &Coverage) {
    let is_usual = |what: &Unvaried| matches!(what, Unvaried::NativeCode | Unvaried::Chunks);
    if coverage.unfinished.is_none() && coverage.not_varied.iter().all(is_usual) {
        eprintln!("{coverage}");
    } else {
        let thread = std::thread::current();
        let name = thread.name().unwrap_or("a test");
        _ = writeln!(io::stderr(), "warning: in {name}, {coverage}");
    }
}

/// Traces the run of `schedule`, up to its panic if it has one.
fn record(test: &mut Test<'_>, schedule: &Schedule) -> Option<Trace> {
    let records = Rc::new(RefCell::new(Vec::new()));
    let kept = records.clone();
    let thread = std::thread::current();
    let name = thread.name().unwrap_or("test");
    let recorder = RefCell::new(Recorder::new(name, false, move |record| {
        kept.borrow_mut().push(record);
    }));
    let seen = records.clone();
    let runtime = schedule.replay().runtime().observe(move |event| {
        if seen.borrow().len() as u64 >= MOST_EVENTS {
            crate::node::process::abort_run(1);
        } else if !matches!(event, Event::Destroy(_)) {
            // Those come while values are dropped, which can be in the middle of recording.
            recorder.borrow_mut().observe_rust(event);
        }
    });
    _ = quiet::catch(|| test(runtime));
    Trace::from_records(records.take()).ok()
}

/// Saves a trace in the folder for temporary files, under a name that only the same trace has.
fn save(trace: &Trace) -> io::Result<PathBuf> {
    if !cfg!(unix) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut json = Vec::new();
    trace.write_json(&mut json)?;
    let name = format!("phaseloop-{:016x}.jsonl", FxBuildHasher.hash_one(&json));
    let path = std::env::temp_dir().join(name);
    match File::create_new(&path) {
        Ok(mut file) => file.write_all(&json)?,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    Ok(path)
}
