//! The deviations that a finished run has made.

use super::fork::Anchor;
use super::names::Names;
use super::reason::{self, Reason};
use super::schedule::{Deviation, Schedule};
use super::trial::Plan;

/// A deviation that a run has made.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub anchor: Anchor,
    pub point: u64,
    pub deviation: Deviation,
    pub reason: Reason,
}

/// How a finished run went.
#[derive(Clone, Debug, Default)]
pub struct Route {
    pub(super) steps: Vec<Step>,
    /// The jitter that the run needed.
    pub slack_ms: u64,
    pub(super) names: Names,
    pub(super) order: u64,
    pub(super) iterations: u64,
}

impl Route {
    /// Returns the schedule that replays the run.
    pub fn schedule(&self) -> Schedule {
        let steps = self.steps.iter().map(|step| (step.point, step.deviation));
        Schedule {
            steps: steps.collect(),
        }
    }

    /// Says in plain words how the run left the canonical one.
    pub fn reason(&self) -> String {
        reason::sentence(self.steps.iter().map(|step| step.reason), &self.names)
    }

    /// Returns a number that is the same for two runs with the same order of callbacks.
    pub fn order(&self) -> u64 {
        self.order
    }

    /// Returns whether it asks less of the machine than `other`.
    ///
    /// Among the slips of an idle machine fewer steps are simpler. Past those, less lost time is.
    pub fn is_simpler_than(&self, other: &Route) -> bool {
        self.rank() < other.rank()
    }

    fn rank(&self) -> (u64, usize, u64) {
        let slowness_ms = self.steps.iter().map(|step| match step.reason {
            Reason::Took { ms, usual_ms, .. } => ms.saturating_sub(usual_ms),
            _ => 0,
        });
        let lost_ms = if self.slack_ms > super::IDLE_JITTER_MS {
            slowness_ms.fold(self.slack_ms, u64::saturating_add)
        } else {
            0
        };
        (lost_ms, self.steps.len(), self.slack_ms)
    }

    /// Returns the plan that makes the same deviations.
    pub(super) fn plan(&self) -> Plan {
        let steps = self.steps.iter();
        steps.map(|step| (step.anchor, step.deviation)).collect()
    }
}
