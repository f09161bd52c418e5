//! Makes a schedule as short, and its slips as small, as they can be with the same result.

use super::IDLE_JITTER_MS;
use super::fork::Rules;
use super::reason::Reason;
use super::route::{Route, Step};
use super::schedule::{Deviation, MOST_POLLS};
use super::search::Search;
use super::trial::{Breadth, Plan, Trial};
use super::widening::WideningSearch;
use crate::uv::{Delay, PoolAnswer};

/// Bounds the runs that take steps out of one schedule.
const MOST_REMOVALS: usize = 200;
/// The look for another schedule with fewer steps gets this fraction of the search's budget.
const SHARE_OF_BUDGET: u64 = 8;

struct Shrinker<'a> {
    rules: Rules,
    work_of_a_run: u64,
    /// Makes a run, and returns whether it has the result.
    has_result: &'a mut dyn FnMut(&Trial) -> bool,
    best: Route,
}

impl WideningSearch {
    /// Returns a route with no step to spare and the smallest slips, among those for which `has_result` holds.
    ///
    /// `has_result` makes the run that it is given, as `route` has made one.
    pub fn shrink(&self, route: Route, mut has_result: impl FnMut(&Trial) -> bool) -> Route {
        let mut shrinker = self.shrinker(route, &mut has_result);
        shrinker.remove_steps();
        shrinker.lessen_steps();
        shrinker.best
    }

    /// Like [`shrink`](Self::shrink), but also looks for other routes. Returns with the best the run that differs
    /// least from it, and lacks the result.
    pub(super) fn minimise(
        &self,
        route: Route,
        mut has_result: impl FnMut(&Trial) -> bool,
    ) -> (Route, Option<Route>) {
        let mut shrinker = self.shrinker(route, &mut has_result);
        shrinker.remove_steps();
        if !self.is_directed() {
            shrinker.look_for_fewer_steps(self.total_work / SHARE_OF_BUDGET);
        }
        let lessened = shrinker.lessen_steps();
        let nearest = shrinker.count_polls_of_last_step().or(lessened);
        (shrinker.best, nearest)
    }

    fn shrinker<'a>(
        &self,
        best: Route,
        has_result: &'a mut dyn FnMut(&Trial) -> bool,
    ) -> Shrinker<'a> {
        Shrinker {
            rules: self.rules,
            work_of_a_run: self.work_of_a_run(),
            has_result,
            best,
        }
    }
}

impl Shrinker<'_> {
    /// Makes the run of `plan`. It becomes the best if it has the result, and is the error if not.
    fn attempt(&mut self, plan: Plan) -> Result<(), Route> {
        let trial = Trial::new(self.rules, Breadth::Directed, plan, self.work_of_a_run);
        let has_result = (self.has_result)(&trial);
        let route = trial.into_record().route;
        if !has_result {
            return Err(route);
        }
        self.best = route;
        Ok(())
    }

    /// Takes out half of the steps at a time, then a quarter, and so on, as delta debugging does.
    fn remove_steps(&mut self) {
        let mut size = self.best.steps.len() / 2;
        let mut runs = 0;
        while size > 0 {
            let count_before = self.best.steps.len();
            // From the end, since taking out a step can move the choice points after it.
            let mut end = count_before;
            while end > 0 && runs < MOST_REMOVALS {
                let start = end.saturating_sub(size);
                let mut plan = self.best.plan();
                for step in &self.best.steps[start..end] {
                    plan.remove(&step.anchor);
                }
                runs += 1;
                _ = self.attempt(plan);
                end = start.min(self.best.steps.len());
            }
            if size > 1 || self.best.steps.len() == count_before {
                size /= 2;
            }
        }
    }

    /// Searches afresh for a schedule with fewer steps and no more jitter.
    fn look_for_fewer_steps(&mut self, work: u64) {
        if self.best.steps.len() < 2 {
            return;
        }
        let slack_ms = self.best.slack_ms.max(IDLE_JITTER_MS);
        let rules = Rules {
            slack_ms: slack_ms.min(self.rules.slack_ms),
            ..self.rules
        };
        let mut search = Search::stage(rules, Breadth::Directed, work, self.work_of_a_run);
        while let Some(trial) = search.next_trial()
            && trial.planned_steps() < self.best.steps.len()
        {
            let has_result = (self.has_result)(&trial);
            let route = search.finish(trial);
            if has_result {
                self.best = route;
            }
        }
    }

    /// Makes each step as small as it can be. Returns the run in which the last is just too small.
    fn lessen_steps(&mut self) -> Option<Route> {
        let mut nearest = None;
        let mut index = 0;
        while let Some(&step) = self.best.steps.get(index) {
            let (usual, amount) = amounts(step);
            nearest = self.bisect(step, usual, amount, |ms| with_amount(step.deviation, ms));
            // Without a run that lacks the result, the step was not needed and is gone.
            index += usize::from(nearest.is_some());
        }
        nearest
    }

    /// If the last step is a delay, ends it after as few polls as it can. Returns the run with one poll less.
    ///
    /// Many callbacks can run within one millisecond, and this finds the one that the late one must come after.
    fn count_polls_of_last_step(&mut self) -> Option<Route> {
        let step = *self.best.steps.last()?;
        let delay = step.deviation.delay()?;
        let timed = self.best.clone();
        let most = delay.polls.min(timed.iterations + 1);
        let limited = |polls| with_delay(step.deviation, Delay { polls, ..delay });
        let nearest = self.bisect(step, 0, most, limited);
        if self.best.order == timed.order && delay.polls == MOST_POLLS {
            self.best = timed;
        }
        nearest
    }

    /// Moves the amount of `step` from `enough` towards `none`, which stands for no step, while the result stays.
    /// Returns the run with the next amount after that, if there is one.
    fn bisect(
        &mut self,
        step: Step,
        none: u64,
        mut enough: u64,
        deviation: impl Fn(u64) -> Deviation,
    ) -> Option<Route> {
        let others = self.best.plan();
        let plan = |amount| {
            let mut plan = others.clone();
            if amount == none {
                plan.remove(&step.anchor);
            } else {
                plan.insert(step.anchor, deviation(amount));
            }
            plan
        };
        let mut too_little = none;
        let mut nearest = None;
        // A search finds most amounts exactly, so the neighbour is tried first.
        let mut amount = if enough > none {
            enough - 1
        } else {
            enough + 1
        };
        loop {
            match self.attempt(plan(amount)) {
                Ok(()) if amount == none => return None,
                Ok(()) => enough = amount,
                Err(route) => {
                    too_little = amount;
                    nearest = Some(route);
                }
            }
            amount = match enough.abs_diff(too_little) {
                2.. => enough.midpoint(too_little),
                _ if nearest.is_some() => return nearest,
                _ => none,
            };
        }
    }
}

/// Returns the amount that would be no deviation, and that of `step`. One without a length counts as 1.
fn amounts(step: Step) -> (u64, u64) {
    match (step.reason, step.deviation) {
        (Reason::Took { ms, usual_ms, .. }, _) if ms != usual_ms => (usual_ms, ms),
        (Reason::Waited { ms, .. }, _) => (0, ms),
        (_, deviation) => (0, deviation.jitter_ms().max(1)),
    }
}

fn with_amount(deviation: Deviation, ms: u64) -> Deviation {
    match deviation {
        Deviation::Slip(_) => Deviation::Slip(ms),
        Deviation::Took(_) => Deviation::Took(ms),
        Deviation::Pool(PoolAnswer::Wait(_)) => Deviation::Pool(PoolAnswer::Wait(ms)),
        Deviation::JobDelay(delay) | Deviation::SocketDelay(delay) => {
            with_delay(deviation, Delay { ms, ..delay })
        }
        Deviation::Pool(_) | Deviation::HasRun(_) => deviation,
    }
}

fn with_delay(deviation: Deviation, delay: Delay) -> Deviation {
    match deviation {
        Deviation::SocketDelay(_) => Deviation::SocketDelay(delay),
        _ => Deviation::JobDelay(delay),
    }
}
