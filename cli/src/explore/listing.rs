//! Gathers the distinct outputs of a search, each with its simplest schedule.

use std::collections::{HashMap, HashSet};

use phaseloop::lab::explore::{Explorer, Route, Unvaried, WideningSearch};

use super::printed::Key;
use super::trial::{self, Ended};
use super::{Exploration, Output};
use crate::program::{Limits, Program, Stopped, Stream};

/// How many of the outputs that only a sample gave get their schedules shrunk.
const MOST_SHRUNK: usize = 8;

struct Found {
    key: Key,
    ended: Ended,
    route: Route,
    is_sampled: bool,
}

pub(super) fn list(
    program: &dyn Program,
    limits: &Limits,
    mut search: WideningSearch,
    on_run: &mut dyn FnMut(),
) -> Result<Exploration, Stopped> {
    let mut all = gather(program, limits, &mut search, on_run)?;
    let coverage = search.coverage().clone();
    let is_proven = |found: &Found| Some(found.route.slack_ms) <= coverage.complete_within_ms;
    let idle_ms = Explorer::IDLE_MACHINE.jitter_ms;
    all.sort_by_key(|found| found.route.slack_ms.max(idle_ms));
    if program.computes_with_time() {
        // A program that prints the time has an output for every length of a slip.
        let mut seen = HashSet::new();
        let mut seen_stdout = HashSet::new();
        all.retain(|found| {
            let order = found.route.order();
            let is_new = seen.insert((found.key.without_times(), order));
            let has_new_stdout = seen_stdout.insert((found.key.without_times_on_stderr(), order));
            is_new || (has_new_stdout && is_proven(found))
        });
    }
    let usual_exit = all[0].key.exit;
    for found in all
        .iter_mut()
        .filter(|found| found.is_sampled)
        .take(MOST_SHRUNK)
    {
        found.route = search.shrink(found.route.clone(), |trial| {
            let ended = trial::run_within_limits(program, limits, trial);
            ended.is_some_and(|ended| ended.key(usual_exit) == found.key)
        });
    }
    all.sort_by_key(|found| found.route.slack_ms.max(idle_ms));

    let canonical = all[0].key.clone();
    let canonical_terminal = all[0].ended.printed.terminal.clone();
    let outputs = all.into_iter().enumerate().map(|(index, found)| {
        let Found { key, ended, .. } = found;
        let differs =
            (&key.stdout, key.exit, key.fails) != (&canonical.stdout, usual_exit, canonical.fails);
        Output {
            parts_at_line: differs.then(|| parting_line(&canonical.stdout, &key.stdout)),
            terminal_parts_at_line: (index > 0)
                .then(|| parting_line(&canonical_terminal, &ended.printed.terminal)),
            stdout: key.stdout,
            exit: key.exit,
            error: ended.failure(usual_exit),
            stderr: ended.printed.of_stream(Stream::Stderr),
            terminal: ended.printed.terminal,
            uncaught: ended.uncaught,
            reason: found.route.reason(),
            schedule: found.route.schedule(),
            slack_ms: found.route.slack_ms,
        }
    });
    Ok(Exploration {
        complete: coverage.has_every_schedule() && !coverage.not_varied.contains(&Unvaried::Random),
        jitter_ms: coverage.jitter_ms,
        runs: coverage.runs,
        outputs: outputs.collect(),
        coverage,
    })
}

/// Returns the number of the first line that two texts do not share.
fn parting_line(ours: &str, theirs: &str) -> usize {
    let pairs = ours.lines().zip(theirs.lines());
    pairs.take_while(|(ours, theirs)| ours == theirs).count() + 1
}

/// Makes the runs of the search. The canonical output is first.
fn gather(
    program: &dyn Program,
    limits: &Limits,
    search: &mut WideningSearch,
    on_run: &mut dyn FnMut(),
) -> Result<Vec<Found>, Stopped> {
    let mut all = Vec::<Found>::new();
    let mut indices = HashMap::new();
    while let Some(trial) = search.next_trial() {
        on_run();
        let ended = if all.is_empty() {
            Some(trial::run(program, limits, &trial, true)?)
        } else {
            trial::run_within_limits(program, limits, &trial)
        };
        let Some(ended) = ended else {
            search.give_up(trial);
            continue;
        };
        let usual_exit = all
            .first()
            .map_or(ended.exit, |canonical| canonical.key.exit);
        let key = ended.key(usual_exit);
        let index = *indices.entry(key.clone()).or_insert(all.len());
        let found = Found {
            key,
            ended,
            route: search.finish(trial),
            is_sampled: search.coverage().seed.is_some(),
        };
        match all.get_mut(index) {
            Some(known) if found.route.is_simpler_than(&known.route) => *known = found,
            Some(_) => {}
            None => all.push(found),
        }
    }
    Ok(all)
}
