//! The search for a schedule that makes a program fail.

use super::Schedule;
use super::coverage::Unvaried;
use super::race::{Callback, Race};
use super::reason::Reason;
use super::route::Route;
use super::trial::{Breadth, Trial};
use super::widening::WideningSearch;
use crate::lab::trace::Trace;

/// If the canonical run fails, so many more are made to find one that does not.
const RUNS_FOR_A_PASS: u64 = 200;

/// How one run of a check has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing went wrong.
    Passed,
    /// It ended in this error.
    Failed(String),
    /// It passed a limit.
    Stopped,
}

/// A run that fails, with as few and as small deviations as the search could find.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// What went wrong.
    pub error: String,
    /// How the run went.
    pub route: Route,
    /// If it is the canonical run that fails: a run that passes, if one was found.
    pub passing: Option<Route>,
    /// A run that passes and one that fails, which differ as little as they can.
    neighbours: Option<(Route, Route)>,
}

impl Counterexample {
    /// Finds the two callbacks whose order decides the failure. `trace` records the run of a schedule.
    ///
    /// If it is a pool job's work that decides, `rival` may tell which operation meets that work under a schedule.
    /// There are none if every schedule fails, or if only the time decides.
    pub fn race(
        &self,
        mut trace: impl FnMut(&Schedule) -> Option<Trace>,
        rival: impl FnOnce(&Schedule) -> Option<Callback>,
    ) -> Option<Race> {
        let (passing, failing) = self.neighbours.as_ref()?;
        let passed = trace(&passing.schedule())?;
        let failed = trace(&failing.schedule())?;
        let fails_by_deviating = failing.steps.len() >= passing.steps.len();
        let deviating = if fails_by_deviating { failing } else { passing };
        match deviating.steps.last()?.reason {
            Reason::HasRun { job, has_run } => {
                let rival = rival(&deviating.schedule());
                Race::of_effect(&passed, &failed, job, rival, has_run == fails_by_deviating)
            }
            _ => Race::between(&passed, &failed),
        }
    }
}

impl WideningSearch {
    /// Has `run` make each run of the search, until one fails.
    ///
    /// If the canonical run is stopped, it makes no other.
    pub fn find_failure(
        &mut self,
        mut run: impl FnMut(&Trial) -> Verdict,
    ) -> Option<Counterexample> {
        let (route, verdict) = self.find(u64::MAX, &mut run, has_failed)?;
        let Verdict::Failed(error) = verdict else {
            return None;
        };
        if route.steps.is_empty() {
            return Some(self.contrast_with_a_pass(error, route, run));
        }
        let (shortest, passing) = self.minimise(route.clone(), |trial| has_failed(&run(trial)));
        let again = Trial::new(
            self.rules,
            Breadth::Directed,
            shortest.plan(),
            self.work_of_a_run(),
        );
        Some(match run(&again) {
            Verdict::Failed(error) => Counterexample {
                error,
                neighbours: passing.map(|passing| (passing, shortest.clone())),
                route: shortest,
                passing: None,
            },
            _ => {
                self.coverage.not_varied.insert(Unvaried::Unrepeatable);
                Counterexample {
                    error,
                    route,
                    passing: None,
                    neighbours: None,
                }
            }
        })
    }

    fn contrast_with_a_pass(
        &mut self,
        error: String,
        route: Route,
        mut run: impl FnMut(&Trial) -> Verdict,
    ) -> Counterexample {
        let has_passed = |verdict: &Verdict| *verdict == Verdict::Passed;
        let shrunk = self
            .find(RUNS_FOR_A_PASS, &mut run, has_passed)
            .map(|(passing, _)| self.minimise(passing, |trial| has_passed(&run(trial))));
        Counterexample {
            error,
            route,
            passing: shrunk.as_ref().map(|(passing, _)| passing.clone()),
            neighbours: shrunk.and_then(|(passing, failing)| Some((passing, failing?))),
        }
    }

    /// Makes up to `most_runs` more runs, until one has a verdict that `is_wanted`.
    fn find(
        &mut self,
        most_runs: u64,
        run: &mut impl FnMut(&Trial) -> Verdict,
        is_wanted: impl Fn(&Verdict) -> bool,
    ) -> Option<(Route, Verdict)> {
        for _ in 0..most_runs {
            let trial = self.next_trial()?;
            let verdict = run(&trial);
            if verdict == Verdict::Stopped {
                self.give_up(trial);
                if self.coverage.runs == 1 {
                    break;
                }
                continue;
            }
            let route = self.finish(trial);
            if is_wanted(&verdict) {
                return Some((route, verdict));
            }
        }
        None
    }
}

fn has_failed(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Failed(_))
}
