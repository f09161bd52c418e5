//! The two pieces of code whose order decides a failure, with the lines that the program's author would name.

use std::cell::Cell;
use std::collections::HashSet;
use std::rc::Rc;

use phaseloop::lab::explore::{Callback, Counterexample, Race, Schedule, SourceLine};
use phaseloop::lab::trace::{Event, Place, Trace, printable};

use crate::program::{Limits, Program, Run, Step};
use crate::trace::Tracer;

const LONGEST_CODE: usize = 100;

/// Returns the race behind `found`, if an order decides it.
pub(super) fn race(program: &dyn Program, limits: &Limits, found: &Counterexample) -> Option<Race> {
    found.race(
        |schedule| trace(program, limits, schedule),
        |schedule| raced_operation(program, limits, schedule),
    )
}

/// Records a run. The runtime's own promises lose their lines, which are only where the program was by chance.
fn trace(program: &dyn Program, limits: &Limits, schedule: &Schedule) -> Option<Trace> {
    let tracer = Tracer {
        limits: *limits,
        schedule: schedule.clone(),
        ..Tracer::default()
    };
    let trace = tracer
        .trace(program)
        .unwrap_or_else(|unfinished| unfinished.beginning);
    let mut records = trace.records().to_vec();
    let mut internal_ids = HashSet::new();
    for record in &mut records {
        match record.event {
            Event::Create { id, internal, .. } if internal => _ = internal_ids.insert(id),
            Event::Call { id } if internal_ids.contains(&id) => record.place = Place::default(),
            _ => {}
        }
    }
    Trace::from_records(records).ok()
}

/// Returns the last file operation that `schedule` puts on the other side of a pool job's work.
fn raced_operation(
    program: &dyn Program,
    limits: &Limits,
    schedule: &Schedule,
) -> Option<Callback> {
    let last = Rc::new(Cell::new(None));
    let shared = last.clone();
    let run = Run::new(program)
        .limits(limits)
        .runtime(schedule.replay().runtime())
        .watch(move |step| {
            if let Step::Raced(span) = step {
                shared.set(Some(span));
            }
        });
    _ = run.print_with(|_| Ok(()));
    let (span, source) = (last.get()?, program.source());
    let (before, marked, after) = source.around(span);
    let line = SourceLine {
        file: printable(source.name(), usize::MAX),
        line: source.line(span),
        code: printable([before, marked, after].concat().trim(), LONGEST_CODE),
    };
    Some(Callback {
        what: "this file operation".into(),
        lines: vec![line],
    })
}
