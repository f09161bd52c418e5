//! One run of a search: it follows a plan, and records where else it could have gone.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::coverage::Unvaried;
use super::fork::{Anchor, Fork, Rules, Slack};
use super::recorder::Recorder;
use super::route::Route;
use super::schedule::Deviation;
use super::search::WORK_PER_RUN;
use crate::node::{Runtime, process};
use crate::uv::{Choices, ClockRead, Delay, Delayable, PoolAnswer, PoolChoice, PoolJob};

/// The exit code of a run that is stopped for taking too long.
const STOPPED: i32 = 2;

/// The deviations that a run is to make.
pub(super) type Plan = BTreeMap<Anchor, Deviation>;

/// Which deviations a run lists at its choice points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Breadth {
    /// All that the rules allow.
    Exhaustive,
    /// The few that are just large enough to move one callback past another: see [`directed`](super::directed).
    Directed,
}

/// The state of a run at a place where it can be compared with another's.
pub(super) struct Checkpoint {
    pub fingerprint: u64,
    pub forks_before: usize,
}

/// What a run has done, and what else it could have done.
#[derive(Default)]
pub(super) struct Record {
    pub route: Route,
    pub unvaried: BTreeSet<Unvaried>,
    pub slack: Slack,
    pub forks: Vec<Fork>,
    /// The forks from here on come after the last step, so no earlier run has passed them.
    pub first_new_fork: usize,
    /// Up to here a fork comes before some decision of the loop. A slip after the last one changes nothing.
    pub deciding_forks: usize,
    /// The checkpoints after the last step.
    pub checkpoints: Vec<Checkpoint>,
    pub lines: usize,
    pub work: u64,
    /// The run took more work or memory than it was allowed, so not all its forks are here.
    pub is_cut_short: bool,
}

impl Record {
    /// Returns what the run counts for against the budget.
    pub fn cost(&self) -> u64 {
        WORK_PER_RUN.saturating_add(self.work)
    }
}

/// One run of a [`Search`](super::Search). Clones share it.
#[derive(Clone)]
pub struct Trial(Rc<RefCell<Recorder>>);

impl Trial {
    pub(super) fn new(rules: Rules, breadth: Breadth, plan: Plan, allowed_work: u64) -> Trial {
        let recorder = Recorder::new(rules, breadth, plan, allowed_work);
        Trial(Rc::new(RefCell::new(recorder)))
    }

    /// Returns the runtime that the program must run on.
    pub fn runtime(&self) -> Runtime {
        let observer = self.clone();
        Runtime::new()
            .choices(self.clone())
            .observe(move |event| observer.0.borrow_mut().see(event))
    }

    /// Returns a runtime that also ends the run once it is [cut short](Trial::is_cut_short), unless it is canonical.
    pub(super) fn bounded_runtime(&self) -> Runtime {
        let observer = self.clone();
        let must_end = self.planned_steps() == 0;
        self.runtime().observe(move |event| {
            observer.0.borrow_mut().see(event);
            if !must_end && observer.is_cut_short() {
                process::abort_run(STOPPED);
            }
        })
    }

    /// Tells the search that the program has printed `line`, which counts as progress.
    pub fn printed(&self, line: &str) {
        self.0.borrow_mut().see_line(line);
    }

    /// Tells the search where an interpreted program is, as any number that stands for that place.
    ///
    /// A sample then gives code that runs once as many tries as code that runs all the time.
    pub fn move_to(&self, place: u64) {
        let timeline = &mut self.0.borrow_mut().timeline;
        timeline.follows_callers = false;
        timeline.place = place;
    }

    /// Names the next pool job for a [reason](Route::reason), with no article, as in "readFile from line 3".
    pub fn name_next_job(&self, name: String) {
        self.0.borrow_mut().name_next_job(name);
    }

    /// Names the code that the next [`block_for_about`](crate::uv::Loop::block_for_about) stands for, as in "the first print".
    pub fn name_next_stretch(&self, name: String) {
        self.0.borrow_mut().name_next_stretch(name);
    }

    /// Tells the search that the run depends on something that it does not vary.
    pub fn note_unvaried(&self, unvaried: Unvaried) {
        self.0.borrow_mut().timeline.unvaried.insert(unvaried);
    }

    /// Counts work that no event shows, and returns whether the budget has room for it.
    pub fn count_step(&self) -> bool {
        self.0.borrow_mut().is_recording()
    }

    /// Counts a finished run as so many more against the budget.
    pub(super) fn count_runs(&self, runs: u64) {
        self.0.borrow_mut().record.work += runs * WORK_PER_RUN;
    }

    /// Returns whether the budget ran out, so that the run no longer follows its plan.
    pub fn is_cut_short(&self) -> bool {
        self.0.borrow().record.is_cut_short
    }

    /// Returns how many deviations the run has yet to make.
    pub(super) fn planned_steps(&self) -> usize {
        self.0.borrow().plan.len()
    }

    pub(super) fn into_record(self) -> Record {
        self.0.borrow_mut().take_record()
    }
}

impl Choices for Trial {
    fn slip(&mut self, read: ClockRead, now_ms: u64) -> u64 {
        self.0.borrow_mut().slip(read, now_ms)
    }

    fn duration(&mut self, usual_ms: u64, now_ms: u64) -> u64 {
        self.0.borrow_mut().duration(usual_ms, now_ms)
    }

    fn finish(&mut self, choice: PoolChoice<'_>) -> PoolAnswer {
        self.0.borrow_mut().finish(choice)
    }

    fn delay(&mut self, what: Delayable, due_ms: u64) -> Option<Delay> {
        self.0.borrow_mut().delay(what, due_ms)
    }

    fn has_run(&mut self, job: PoolJob, usually: bool, now_ms: u64) -> bool {
        self.0.borrow_mut().has_run(job, usually, now_ms)
    }

    fn note_wait_outside(&mut self) {
        self.note_unvaried(Unvaried::Outside);
    }
}
