//! One program as the page gets it: its text, and a story for each order that it can run in.

use serde::Serialize;

use crate::explore::Explore as _;
use crate::explore::Output;
use crate::program::Program;
use crate::story::{Level, Race, Step, Story};
use crate::trace::{Tracer, Unfinished};
use phaseloop::lab::explore::Explorer;
use phaseloop::lab::trace::{Event, Language, Source, Trace};

/// Enough for the races of any puzzle, and a small part of a second.
const SEARCH: Explorer = Explorer {
    jitter_ms: 2,
    budget: 1_000,
};
/// Each run of JavaScript starts an engine and loads Node's modules, which a budget does not count.
const JAVASCRIPT_SEARCH: Explorer = Explorer {
    budget: 100,
    ..SEARCH
};
const MOST_ORDERS: usize = 12;
/// The steps of all the orders of one program, beyond which no further order is added.
const MOST_STEPS: usize = 20_000;

/// A recorded program, ready for a [`Page`](super::Page).
#[derive(Serialize)]
pub struct RecordedProgram {
    pub(super) title: String,
    module: bool,
    sources: Vec<Source>,
    /// The canonical one is first.
    orders: Vec<Order>,
    /// The order that the page opens at.
    shown: usize,
    /// Whether these are known to be all the orders.
    complete: bool,
}

#[derive(Serialize)]
struct Order {
    /// What has to happen for it, to follow an "if".
    reason: String,
    /// Empty for the canonical order.
    schedule: String,
    /// Its output on both streams with the time masked, for comparing orders.
    lines: Vec<String>,
    exit: i32,
    story: Story,
    /// The first step at which it differs from the canonical order, or that one from any other.
    parts: usize,
}

impl RecordedProgram {
    /// The one run that `trace` holds.
    pub fn of_trace(trace: &Trace) -> RecordedProgram {
        let sources = trace.sources().cloned().collect();
        let orders = vec![Order::of(trace)];
        RecordedProgram {
            title: trace.name().into(),
            module: trace.is_module(),
            sources,
            orders,
            shown: 0,
            complete: false,
        }
    }

    /// Returns the exception that ends the canonical order, as the page prints it.
    pub(crate) fn fatal_error(&self) -> Option<&str> {
        Some(&self.orders[0].story.fatal.as_ref()?.text)
    }

    /// The run that `tracer` asks for, and the others that a real clock allows.
    ///
    /// # Errors
    /// If that run cannot be traced.
    pub fn of_program(
        program: &dyn Program,
        tracer: &Tracer,
    ) -> Result<RecordedProgram, Unfinished> {
        let trace = tracer.trace(program)?;
        Ok(RecordedProgram::with_other_orders(&trace, program, tracer))
    }

    /// The run in `trace`, which `tracer` has made of `program`, and the others that a real clock allows.
    pub fn with_other_orders(
        trace: &Trace,
        program: &dyn Program,
        tracer: &Tracer,
    ) -> RecordedProgram {
        let mut recorded = RecordedProgram::of_trace(trace);
        let room = (MOST_STEPS / recorded.orders[0].story.steps.len()).min(MOST_ORDERS);
        if room <= 1 {
            return recorded;
        }
        let search = match program.language() {
            Language::JavaScript => JAVASCRIPT_SEARCH,
            _ => SEARCH,
        };
        let Ok(found) = search.explore(program, &tracer.limits) else {
            return recorded;
        };
        let orders: Vec<_> = found
            .outputs
            .iter()
            .take(room)
            .map_while(|output| Order::replay(program, tracer, output))
            .collect();
        recorded.complete = found.complete && orders.len() == found.outputs.len();
        let position = found.outputs[..orders.len()]
            .iter()
            .position(|output| output.schedule == tracer.schedule);
        let mut asked_for = std::mem::replace(&mut recorded.orders, orders);
        recorded.shown = position.unwrap_or(recorded.orders.len());
        // The search did not come to the schedule that was asked for, so that goes last.
        if position.is_none() {
            asked_for[0].schedule = tracer.schedule.to_string();
            recorded.orders.append(&mut asked_for);
        }
        recorded.find_partings();
        recorded
    }

    /// Returns where the run that was asked for parts from the others.
    pub fn races(&self) -> Vec<Race> {
        let race = |step, other: &Order| Race {
            step,
            reason: other.reason.clone(),
            schedule: other.schedule.clone(),
        };
        match self.shown {
            0 => self.orders[1..]
                .iter()
                .map(|it| race(it.parts, it))
                .collect(),
            shown => {
                let [ours, canonical] = [shown, 0].map(|index| &self.orders[index]);
                // A schedule that the user gave may change nothing that is printed.
                let differs = ours.exit != canonical.exit
                    || printed_lines(&ours.story).ne(printed_lines(&canonical.story));
                Vec::from_iter(differs.then(|| race(ours.parts, canonical)))
            }
        }
    }

    fn find_partings(&mut self) {
        let Some((canonical, others)) = self.orders.split_first_mut() else {
            return;
        };
        let gist = |story: &Story, step: &Step| (step.time, story.text(step.title));
        for other in others.iter_mut() {
            let pairs = canonical.story.steps.iter().zip(&other.story.steps);
            let same = pairs.take_while(|(ours, theirs)| {
                gist(&canonical.story, ours) == gist(&other.story, theirs)
            });
            other.parts = same.count();
            // The page mentions a race at its step, so nobody may step past that.
            for story in [&mut canonical.story, &mut other.story] {
                if let Some(step) = story.steps.get_mut(other.parts) {
                    step.level = Level::Key;
                }
            }
        }
        canonical.parts = others.iter().map(|other| other.parts).min().unwrap_or(0);
    }
}

/// Returns the lines of both streams, and of the uncaught error.
fn printed_lines(story: &Story) -> impl Iterator<Item = &str> {
    let prints = story.output.iter().chain(&story.fatal);
    prints.flat_map(|line| line.text.split('\n'))
}

impl Order {
    fn of(trace: &Trace) -> Order {
        let story = Story::of(trace);
        let exit = match trace.records().last().map(|record| &record.event) {
            Some(&Event::End { code }) => code,
            _ => 0,
        };
        let lines = printed_lines(&story)
            .take(MOST_STEPS)
            .map(str::to_owned)
            .collect();
        Order {
            reason: "it follows this schedule".into(),
            schedule: String::new(),
            lines,
            exit,
            story,
            parts: 0,
        }
    }

    fn replay(program: &dyn Program, tracer: &Tracer, output: &Output) -> Option<Order> {
        let trace = Tracer {
            schedule: output.schedule.clone(),
            ..*tracer
        }
        .trace(program)
        .ok()?;
        Some(Order {
            reason: if output.schedule.is_canonical() {
                "nothing is delayed".into()
            } else {
                output.reason.clone()
            },
            schedule: if output.schedule.is_canonical() {
                String::new()
            } else {
                output.schedule.to_string()
            },
            lines: (output.terminal.lines())
                .chain(output.uncaught.iter().flat_map(|error| error.lines()))
                .map(str::to_owned)
                .collect(),
            ..Order::of(&trace)
        })
    }
}
