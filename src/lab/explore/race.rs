//! The two callbacks whose order decides a failure, from the traces of a run that fails and one that does not.

use std::collections::HashSet;
use std::fmt;

use crate::lab::trace::{Event, Id, Kind, Place, Record, Trace, printable};

/// How many of the lines that a callback goes on to are shown.
const MOST_RESUMED: usize = 3;
const LONGEST_CODE: usize = 100;

/// Two callbacks that must not run in this order.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Race {
    /// The one that runs first in the run that fails.
    pub first: Callback,
    /// The one that runs first in the run that passes.
    pub second: Callback,
}

/// A callback of the loop, with the code that it leads to.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Callback {
    /// What it is, such as "the 10 ms timer".
    pub what: String,
    /// The line that made it, and then the lines of its function, and of the listeners and `await`s that it calls or resumes.
    pub lines: Vec<SourceLine>,
}

/// A line of a program.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct SourceLine {
    /// The name of its file.
    pub file: String,
    /// Its number, from 1.
    pub line: u32,
    /// Its text, or nothing if the file could not be read.
    pub code: String,
}

/// What the loop gives a turn. Two traces have the same ids up to where their turns differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Callback(Id),
    Socket(u32),
}

/// One turn, which lasts until the next or the end of its phase.
struct Turn<'a> {
    subject: Subject,
    records: &'a [Record],
}

impl Race {
    /// Finds the first place where the two runs give different callbacks their turn.
    pub(super) fn between(passed: &Trace, failed: &Trace) -> Option<Race> {
        let mut pairs = turns(failed).into_iter().zip(turns(passed));
        let (first, second) = pairs.find(|(ours, theirs)| ours.subject != theirs.subject)?;
        Some(Race {
            first: Callback::of_turn(failed, &first),
            second: Callback::of_turn(passed, &second),
        })
    }

    /// Pairs the work of the pool job with this number with its `rival`, or else with the code in which the runs begin to differ.
    pub(super) fn of_effect(
        passed: &Trace,
        failed: &Trace,
        job: usize,
        rival: Option<Callback>,
        is_job_first: bool,
    ) -> Option<Race> {
        let mut jobs = failed.records().iter().filter(|record| queues_job(record));
        let queued = jobs.nth(job.checked_sub(1)?)?;
        let work = Callback::new(
            format!("the work of {}", job_noun(queued, job)),
            failed,
            [&queued.place],
        );

        let pairs = failed.records().iter().zip(passed.records());
        let same = pairs
            .take_while(|(ours, theirs)| ours.event == theirs.event)
            .count();
        let up_to_difference = failed.records().iter().take(same + 1);
        let place = up_to_difference
            .map(|record| &record.place)
            .rfind(|place| place.line.is_some());
        let code =
            rival.unwrap_or_else(|| Callback::new("the code up to here".into(), failed, place));
        let (first, second) = if is_job_first {
            (work, code)
        } else {
            (code, work)
        };
        Some(Race { first, second })
    }
}

fn queues_job(record: &Record) -> bool {
    matches!(
        record.event,
        Event::Create {
            kind: Kind::Work,
            ..
        }
    )
}

/// Returns a noun for the pool job with this number, which `queued` has made.
fn job_noun(queued: &Record, number: usize) -> String {
    match &queued.event {
        Event::Create {
            name: Some(name), ..
        } => format!("the {}", printable(name, LONGEST_CODE)),
        _ => format!("pool job {number}"),
    }
}

fn turns(trace: &Trace) -> Vec<Turn<'_>> {
    let records = trace.records();
    let mut of_loop = HashSet::new();
    let mut starts = Vec::new();
    for (index, record) in records.iter().enumerate() {
        match record.event {
            Event::Create { id, .. } if name_of(record).is_some() => _ = of_loop.insert(id),
            Event::HandleReady { handle, .. } => starts.push((index, Subject::Socket(handle))),
            Event::Call { id, .. } if of_loop.contains(&id) => {
                starts.push((index, Subject::Callback(id)));
            }
            _ => {}
        }
    }
    let ends = starts.iter().skip(1).map(|&(index, _)| index);
    let turn = |(&(start, subject), end): (&(usize, Subject), usize)| {
        // Otherwise the listeners of `exit` would seem to belong to the last callback.
        let mut phases = records[start..end].split(|record| record.event == Event::Phase);
        let records = phases.next().unwrap_or_default();
        Turn { subject, records }
    };
    starts
        .iter()
        .zip(ends.chain([records.len()]))
        .map(turn)
        .collect()
}

/// Names what `record` makes, if that is a callback which the loop itself calls.
fn name_of(record: &Record) -> Option<&'static str> {
    let Event::Create { kind, name, .. } = &record.event else {
        return None;
    };
    match kind {
        Kind::Timer => Some("the timer"),
        Kind::Immediate => Some("the immediate"),
        Kind::Work => Some("the end of"),
        Kind::Pending => Some("the pending result"),
        Kind::Close => Some("the close callback"),
        Kind::Resource if name.as_deref() == Some("MESSAGEPORT") => Some("the message to a port"),
        _ => None,
    }
}

impl Callback {
    fn of_turn(trace: &Trace, turn: &Turn<'_>) -> Callback {
        let mut what = String::new();
        let mut made_at = None;
        let mut jobs = 0;
        for record in trace.records() {
            jobs += usize::from(queues_job(record));
            match (&record.event, turn.subject) {
                (Event::Create { id, kind, .. }, Subject::Callback(ours)) if *id == ours => {
                    what = name_of(record).unwrap_or_default().into();
                    if *kind == Kind::Work {
                        what += &format!(" {}", job_noun(record, jobs));
                    }
                    made_at = Some(&record.place);
                }
                (
                    Event::Queue {
                        id,
                        timer: Some(timer),
                        ..
                    },
                    Subject::Callback(ours),
                ) if *id == ours => {
                    let word = if timer.repeats { "interval" } else { "timer" };
                    what = format!("the {} {word}", timer.delay);
                }
                (Event::Handle { handle, kind, .. }, Subject::Socket(ours)) if *handle == ours => {
                    what = format!("the event of the {kind} handle");
                    made_at = Some(&record.place);
                }
                _ => {}
            }
        }
        let is_function = |record: &&Record| matches!(record.event, Event::Enter(_));
        let is_call = |record: &&Record| matches!(record.event, Event::Call { .. });
        // After another call begins, a function belongs to that one.
        let own_records = turn.records.iter().skip(1).take_while(|it| !is_call(it));
        let function = own_records.filter(is_function).take(1);
        let calls = function.chain(turn.records.iter().filter(is_call));
        let places = made_at.into_iter().chain(calls.map(|call| &call.place));
        Callback::new(what, trace, places)
    }

    fn new<'a>(
        what: String,
        trace: &Trace,
        places: impl IntoIterator<Item = &'a Place>,
    ) -> Callback {
        let mut lines = Vec::new();
        for line in places
            .into_iter()
            .filter_map(|place| SourceLine::at(trace, place))
        {
            if !lines.contains(&line) {
                lines.push(line);
            }
            if lines.len() > MOST_RESUMED {
                break;
            }
        }
        Callback { what, lines }
    }
}

impl SourceLine {
    fn at(trace: &Trace, place: &Place) -> Option<SourceLine> {
        let line = place.line?;
        let file = place.file.as_deref().unwrap_or(trace.name());
        let mut sources = trace.sources();
        let source = sources.find(|source| source.name == file && !source.translation);
        let code = source.and_then(|source| source.text.lines().nth(line.checked_sub(1)? as usize));
        Some(SourceLine {
            file: printable(file, usize::MAX),
            line,
            code: printable(code.unwrap_or_default().trim(), LONGEST_CODE),
        })
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "It fails if this comes first: {}\nand passes if this does: {}",
            self.first, self.second
        )
    }
}

impl fmt::Display for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        self.lines
            .iter()
            .try_for_each(|SourceLine { file, line, code }| {
                write!(f, "\n    {file}:{line}: {code}")
            })
    }
}
