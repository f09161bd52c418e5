//! A short search for a second output, and where that leaves the usual one.

use phaseloop::lab::explore::{Explorer, Pruning};

use super::trial::{self, Ended};
use super::{Difference, pruning_for};
use crate::program::{Limits, Program};

/// A search charges a run once more for each 1,000 steps. Long runs may take so many times the budget for that.
const ROOM_FOR_STEPS: u64 = 10;
/// A search that the budget ends after fewer runs has seen too little to count.
const FEWEST_RUNS: u64 = 6;

/// What a short search for a race has found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// The program can print something else.
    Race {
        /// What has to happen, such as "1 ms passed before the loop started".
        reason: String,
        /// Where that output leaves the canonical one.
        difference: Difference,
    },
    /// Each run that it made has the canonical output.
    Nothing,
    /// A run takes so many steps that it could try hardly any schedules.
    TooLong,
}

pub(super) fn find_race(explorer: Explorer, program: &dyn Program, limits: &Limits) -> Finding {
    let roomy = Explorer {
        budget: explorer.budget.saturating_mul(ROOM_FOR_STEPS),
        ..explorer
    };
    let mut search = roomy.search(pruning_for(program, Pruning::Exact));
    let mut canonical: Option<(Ended, u64)> = None;
    while search.runs() < explorer.budget
        && let Some(trial) = search.next_trial()
    {
        let Some(ended) = trial::run_within_limits(program, limits, &trial) else {
            let is_out_of_budget = trial.is_cut_short();
            search.give_up(trial);
            if is_out_of_budget {
                break;
            }
            // Another schedule may pass a limit, which says nothing of the length of this program.
            return Finding::Nothing;
        };
        let route = search.finish(trial);
        let Some((usual, usual_order)) = &canonical else {
            canonical = Some((ended, route.order()));
            continue;
        };
        let mut keys = [usual, &ended].map(|ended| ended.key(usual.exit));
        if program.computes_with_time() && route.order() == *usual_order {
            // Another time of day is no race.
            keys = keys.map(|key| key.without_times());
        }
        if keys[0] != keys[1] {
            let difference = Difference::between(usual, &ended, program.source());
            let reason = route.reason();
            return Finding::Race { reason, difference };
        }
    }
    if search.runs() < FEWEST_RUNS.min(explorer.budget) && !search.is_complete() {
        return Finding::TooLong;
    }
    Finding::Nothing
}
