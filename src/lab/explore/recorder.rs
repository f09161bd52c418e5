//! The answers of one run at its choice points, and the forks that it records there.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::mem;

use rustc_hash::FxBuildHasher;

use super::directed::{Arrival, Directed};
use super::fork::{Alternatives, Anchor, Fork, Pruning, Rules, lateness};
use super::reason::{Read, Reason};
use super::route::Step;
use super::schedule::{Deviation, Series};
use super::timeline::Timeline;
use super::trial::{Breadth, Checkpoint, Plan, Record};
use crate::node::{self, Event};
use crate::uv::{self, ClockRead, Delay, Delayable, Loop, PoolAnswer, PoolChoice, PoolJob, Work};

/// Bounds the memory of one run: its forks and their listed alternatives.
const MOST_STORED: usize = 500_000;

/// The steps that a new socket counts for. A closed one keeps its port for a minute, and ports are few.
const SOCKET_WORK: u64 = 500;

pub(super) struct Recorder {
    rules: Rules,
    breadth: Breadth,
    pub plan: Plan,
    allowed_work: u64,
    pub timeline: Timeline,
    pub record: Record,
    points: [u64; Series::COUNT],
    stored: usize,
    points_since_line: [u64; Anchor::KINDS],
    /// The fork of the latest read of the clock, and the time before that read.
    latest_read: Option<(usize, u64)>,
    /// The fork of the latest time that code took, and that time, while nothing has counted from its end.
    latest_duration: Option<(usize, u64)>,
    /// For a directed search: the sockets' events and the pool jobs that could have been late.
    events: Vec<Arrival>,
    jobs: HashMap<Work, Arrival>,
    /// For a directed search: the times at which callbacks ran.
    busy_ms: BTreeSet<u64>,
}

impl Recorder {
    pub fn new(rules: Rules, breadth: Breadth, plan: Plan, allowed_work: u64) -> Recorder {
        let mut timeline = Timeline::default();
        timeline.follows_callers = true;
        Recorder {
            rules,
            breadth,
            plan,
            allowed_work,
            timeline,
            record: Record::default(),
            points: Default::default(),
            stored: 0,
            points_since_line: Default::default(),
            latest_read: None,
            latest_duration: None,
            events: Vec::new(),
            jobs: HashMap::new(),
            busy_ms: BTreeSet::new(),
        }
    }

    /// Ends the record, with the forks that could not be listed before the whole run was known.
    pub fn take_record(&mut self) -> Record {
        self.busy_ms.extend(self.timeline.timers_due());
        let jobs = mem::take(&mut self.jobs).into_values();
        for arrival in mem::take(&mut self.events).into_iter().chain(jobs) {
            let directed = self.directed_at(arrival.fork);
            let alternatives = directed.delays(&arrival, &self.busy_ms);
            self.relist(arrival.fork, alternatives);
        }
        let mut record = mem::take(&mut self.record);
        record.route.slack_ms = record.slack.ms();
        record.route.order = self.timeline.order();
        record.route.iterations = self.timeline.iteration;
        record.unvaried = mem::take(&mut self.timeline.unvaried);
        record
    }

    /// Counts one unit of work, and returns whether the run is still within its bounds.
    pub fn is_recording(&mut self) -> bool {
        self.record.work += 1;
        self.record.is_cut_short =
            self.record.work > self.allowed_work || self.stored > MOST_STORED;
        !self.record.is_cut_short
    }

    pub fn see_line(&mut self, line: &str) {
        self.timeline.remember(line);
        self.record.lines += 1;
        self.record.work += line.len() as u64 / 4;
        self.points_since_line = Default::default();
    }

    pub fn name_next_job(&mut self, name: String) {
        let number = self.timeline.next_job_number();
        self.record.route.names.jobs.insert(number, name);
    }

    pub fn name_next_stretch(&mut self, name: String) {
        let number = self.points[Series::Duration as usize] + 1;
        self.record.route.names.stretches.insert(number, name);
    }

    pub fn see(&mut self, event: Event<'_>) {
        if !self.is_recording() {
            return;
        }
        // Before the timeline hears of a timer, so that it is not taken for its own rival.
        if let Event::TimerStarted { delay, .. } = event {
            self.see_timer_start(delay.as_millis() as u64);
        }
        self.timeline.see(event);
        match event {
            Event::Loop(uv::Event::Iteration) => self.checkpoint("iteration"),
            Event::Loop(uv::Event::WorkQueued(_)) => self.see_job_start(),
            Event::Loop(uv::Event::Sleep(Some(timeout))) => {
                self.see_sleep(timeout.as_millis() as u64);
            }
            Event::Loop(uv::Event::Opened(..)) => self.record.work += SOCKET_WORK,
            Event::Before(_) if self.breadth == Breadth::Directed => {
                let now = node::try_with_loop(Loop::elapsed);
                self.busy_ms.extend(now.map(|now| now.as_millis() as u64));
            }
            _ => {}
        }
    }

    fn see_timer_start(&mut self, delay_ms: u64) {
        self.latest_duration = None;
        if let Some(Reason::Slip { timer_delay_ms, .. }) = self.reason_just_given() {
            timer_delay_ms.get_or_insert(delay_ms.into());
        }
        if self.breadth == Breadth::Directed
            && let Some((fork, now_ms)) = self.latest_read.take()
            && self.record.forks[fork].anchor.kind == Read::TimerStart as usize
        {
            self.list_timer_slips(fork, now_ms, delay_ms);
        }
    }

    fn list_timer_slips(&mut self, fork: usize, now_ms: u64, delay_ms: u64) {
        let alternatives = self.directed_at(fork).timer_slips(now_ms, delay_ms);
        self.relist(fork, alternatives);
        // One helper may start all of a program's timers.
        let site = &mut self.record.forks[fork].site;
        *site = FxBuildHasher.hash_one((*site, delay_ms));
    }

    /// A job counts from the latest read as a timer would, so now the exact time of that read matters.
    fn see_job_start(&mut self) {
        self.latest_duration = None;
        if (self.breadth, self.rules.pruning) == (Breadth::Exhaustive, Pruning::Exact)
            && let Some((fork, now_ms)) = self.latest_read.take()
        {
            let fork = &mut self.record.forks[fork];
            let left_ms = self.rules.slack_ms - fork.slack.slipped_ms;
            fork.alternatives = Alternatives::every_slip(now_ms, left_ms, &self.timeline);
        }
    }

    /// A sleep makes up for the time that the code before it took, unless something has counted from there.
    fn see_sleep(&mut self, timeout_ms: u64) {
        if let Some((fork, usual_ms)) = self.latest_duration.take()
            && self.rules.pruning != Pruning::Off
        {
            let alternatives = &mut self.record.forks[fork].alternatives;
            alternatives.drop_durations_below(usual_ms, usual_ms.saturating_add(timeout_ms));
        }
    }

    fn checkpoint(&mut self, place: &str) {
        let may_prune = self.rules.pruning != Pruning::Off || self.breadth == Breadth::Directed;
        if may_prune && self.plan.is_empty() {
            let (fingerprint, size) = self
                .timeline
                .fingerprint(place, self.rules.slack_ms < u64::MAX);
            self.record.checkpoints.push(Checkpoint {
                fingerprint,
                forks_before: self.record.forks.len(),
            });
            self.record.work += size;
        }
    }

    pub fn slip(&mut self, read: ClockRead, now_ms: u64) -> u64 {
        if !self.is_recording() {
            return 0;
        }
        let read = self.timeline.purpose(read);
        if read == Read::TimersPhase {
            self.checkpoint("timers");
        }
        let left_ms = self.left_ms();
        let alternatives = match self.breadth {
            Breadth::Exhaustive => {
                Alternatives::of_clock(read, now_ms, left_ms, self.rules.pruning, &self.timeline)
            }
            Breadth::Directed => self.directed(left_ms).slips(read, now_ms),
        };
        let fork = self.record.forks.len();
        self.latest_read = Some((fork, now_ms));
        let ms = match self.fork(read as usize, alternatives) {
            Some(deviation @ Deviation::Slip(ms)) if ms <= left_ms => {
                let reason = Reason::Slip {
                    ms,
                    read,
                    iteration: self.timeline.iteration,
                    timer_delay_ms: None,
                    interval_ms: self.timeline.next_interval_ms(),
                };
                self.step(deviation, 0, reason);
                ms
            }
            _ => 0,
        };
        if let Some(delay_ms) = self.timeline.next_interval_ms() {
            self.latest_duration = None;
            if self.breadth == Breadth::Directed {
                self.latest_read = None;
                self.list_timer_slips(fork, now_ms, delay_ms);
            }
        }
        self.timeline.clock_was_read(now_ms.saturating_add(ms));
        ms
    }

    pub fn duration(&mut self, usual_ms: u64, now_ms: u64) -> u64 {
        if !self.is_recording() {
            return usual_ms;
        }
        let alternatives = match self.breadth {
            Breadth::Exhaustive => {
                Alternatives::of_duration(usual_ms, now_ms, self.rules.pruning, &self.timeline)
            }
            Breadth::Directed => self.directed(self.left_ms()).durations(usual_ms, now_ms),
        };
        let fork = self.record.forks.len();
        self.latest_duration = (!self.timeline.has_jobs()).then_some((fork, usual_ms));
        let Some(deviation @ Deviation::Took(ms)) = self.fork(Anchor::DURATION, alternatives)
        else {
            return usual_ms;
        };
        let stretch = self.points[Series::Duration as usize];
        self.step(
            deviation,
            0,
            Reason::Took {
                ms,
                usual_ms,
                stretch,
            },
        );
        ms
    }

    pub fn finish(&mut self, choice: PoolChoice<'_>) -> PoolAnswer {
        if !self.is_recording() {
            return PoolAnswer::Finish(0);
        }
        let has_waited = matches!(self.reason_just_given(), Some(Reason::Waited { .. }));
        let alternatives = match self.breadth {
            Breadth::Exhaustive => {
                Alternatives::of_pool(choice, has_waited, self.rules, &self.timeline)
            }
            Breadth::Directed => {
                let is_unopposed = choice.timeout_ms.is_none() && self.timeline.has_lone_job();
                if is_unopposed && let Some(job) = self.jobs.get_mut(&choice.candidates[0].work) {
                    job.has_rivals = false;
                }
                self.directed(self.rules.slack_ms).pool_answers(choice)
            }
        };
        let Some(Deviation::Pool(answer)) = self.fork(Anchor::POOL, alternatives) else {
            return PoolAnswer::Finish(0);
        };
        let Some(late_ms) =
            lateness(choice, answer).filter(|&late_ms| late_ms <= self.rules.slack_ms)
        else {
            return PoolAnswer::Finish(0);
        };
        let job = |index: usize| self.timeline.job_number(choice.candidates[index].work);
        let reason = match answer {
            PoolAnswer::Finish(index) => Reason::Overtook {
                job: job(index),
                overtaken: job(0),
            },
            PoolAnswer::Wait(ms) => Reason::Waited { job: job(0), ms },
            PoolAnswer::Miss => Reason::Missed {
                job: job(0),
                iteration: self.timeline.iteration,
            },
        };
        self.step(Deviation::Pool(answer), late_ms, reason);
        answer
    }

    pub fn delay(&mut self, what: Delayable, due_ms: u64) -> Option<Delay> {
        if !self.is_recording() {
            return None;
        }
        self.latest_duration = None;
        let left_ms = self.left_ms();
        let arrival = Arrival {
            what,
            fork: self.record.forks.len(),
            due_ms,
            iteration: self.timeline.iteration,
            has_rivals: true,
        };
        // An exhaustive search needs no delay of a job, since the pool's answers give the same orders.
        let mut alternatives = Alternatives::default();
        match (self.breadth, what) {
            (Breadth::Directed, Delayable::Job(work)) => _ = self.jobs.insert(work, arrival),
            (Breadth::Directed, Delayable::Socket(_)) => self.events.push(arrival),
            (_, Delayable::Socket(_)) => alternatives = Alternatives::of_socket(left_ms),
            (_, Delayable::Job(_)) => {}
        }
        let kind = match what {
            Delayable::Job(_) => Anchor::JOB,
            Delayable::Socket(_) => Anchor::SOCKET,
        };
        let deviation = self.fork(kind, alternatives)?;
        let delay = deviation.delay().filter(|delay| delay.ms <= left_ms)?;
        let reason = match what {
            Delayable::Job(_) => Reason::JobDelayed {
                job: self.timeline.next_job_number(),
                delay,
            },
            Delayable::Socket(handle) => {
                self.timeline.add_deadline(due_ms.saturating_add(delay.ms));
                let socket = self.timeline.socket_number(handle);
                Reason::SocketDelayed { socket, delay }
            }
        };
        self.timeline.remember((kind, self.points, delay));
        self.step(deviation, 0, reason);
        Some(delay)
    }

    pub fn has_run(&mut self, job: PoolJob, usually: bool, now_ms: u64) -> bool {
        if !self.is_recording() {
            return usually;
        }
        let other = Deviation::HasRun(!usually);
        let late_ms = if usually {
            now_ms.saturating_sub(job.due_ms)
        } else {
            0
        };
        let allowed = (late_ms <= self.rules.slack_ms).then_some((other, late_ms));
        let planned = self.fork(Anchor::EFFECT, Alternatives::of(allowed));
        let is_other = allowed.is_some() && planned == Some(other);
        let has_run = usually != is_other;
        let job = self.timeline.job_number(job.work);
        if is_other {
            self.step(other, late_ms, Reason::HasRun { job, has_run });
        }
        self.timeline.remember((job, has_run));
        has_run
    }

    /// Returns how much of the total jitter the run has not used.
    fn left_ms(&self) -> u64 {
        self.rules.slack_ms - self.record.slack.slipped_ms
    }

    fn directed(&self, left_ms: u64) -> Directed<'_> {
        Directed {
            timeline: &self.timeline,
            left_ms,
            may_read_clock: self.rules.pruning == Pruning::Off,
        }
    }

    fn directed_at(&self, fork: usize) -> Directed<'_> {
        self.directed(self.rules.slack_ms - self.record.forks[fork].slack.slipped_ms)
    }

    /// Replaces the alternatives of a fork, now that more is known.
    fn relist(&mut self, fork: usize, alternatives: Alternatives) {
        self.count_listed(&alternatives);
        self.record.forks[fork].alternatives = alternatives;
    }

    fn count_listed(&mut self, alternatives: &Alternatives) {
        self.stored += alternatives.listed_count();
        self.record.work += alternatives.listed_count() as u64;
    }

    /// Returns the reason of the step at the latest choice point, if there was one there.
    fn reason_just_given(&mut self) -> Option<&mut Reason> {
        let record = &mut self.record;
        let step = record.route.steps.last_mut()?;
        (record.first_new_fork == record.forks.len()).then_some(&mut step.reason)
    }

    /// Records a choice point, and returns what the plan has for it.
    fn fork(&mut self, kind: usize, alternatives: Alternatives) -> Option<Deviation> {
        let anchor = Anchor {
            lines: self.record.lines,
            kind,
            nth: self.points_since_line[kind],
        };
        self.points[anchor.series() as usize] += 1;
        self.points_since_line[kind] += 1;
        self.stored += 1;
        self.count_listed(&alternatives);
        let record = &mut self.record;
        record.forks.push(Fork {
            anchor,
            site: FxBuildHasher.hash_one((kind, self.timeline.place)),
            slack: record.slack,
            alternatives,
        });
        if kind != Read::TimerStart as usize || self.rules.pruning == Pruning::Off {
            record.deciding_forks = record.forks.len();
        }
        let planned = self.plan.remove(&anchor);
        // A plan that was taken over from another run may name points that this one never reaches.
        while self
            .plan
            .first_key_value()
            .is_some_and(|(first, _)| first.lines < anchor.lines)
        {
            self.plan.pop_first();
        }
        planned
    }

    /// Records a deviation at the latest choice point.
    fn step(&mut self, deviation: Deviation, late_ms: u64, reason: Reason) {
        self.latest_duration = None;
        let record = &mut self.record;
        let anchor = record.forks[record.forks.len() - 1].anchor;
        record.route.steps.push(Step {
            anchor,
            point: self.points[anchor.series() as usize],
            deviation,
            reason,
        });
        record.slack = record.slack.after(deviation, late_ms);
        record.first_new_fork = record.forks.len();
    }
}
