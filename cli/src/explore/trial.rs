//! One run of a search, and whether it counts as failing.

use std::cell::RefCell;
use std::rc::Rc;

use phaseloop::lab::explore::{Trial, Unvaried};
use phaseloop::lab::trace::Language;
use phaseloop::node::process;

use super::TIME_MASK;
use super::printed::{Key, Printed};
use crate::program::{Limits, Program, Run, Slowness, Step, Stopped, Stream};

/// How `console.assert` begins its line on standard error.
const FAILED_ASSERTION: &str = "Assertion failed";
/// Node's exit code for an uncaught error, and that of a program which catches one only to report it.
const FAILURE: u8 = 1;
/// How many of the last lines of standard error explain an exit code.
const EXPLAINING_LINES: usize = 10;

/// What a run has printed, and how it has ended.
#[derive(Default)]
pub(super) struct Ended {
    pub printed: Printed,
    pub exit: u8,
    /// The uncaught error, without its place and stack.
    pub uncaught: Option<String>,
    /// The uncaught error, or else the first failed `console.assert`.
    error: Option<String>,
}

impl Ended {
    /// Returns what tells this output from another. The canonical run has the `usual_exit`.
    pub fn key(&self, usual_exit: u8) -> Key {
        let prints = self.printed.prints().map(|(text, _)| text);
        Key {
            stdout: self.printed.of_stream(Stream::Stdout),
            messages: prints.chain(self.uncaught.clone()).collect(),
            exit: self.exit,
            fails: self.failure(usual_exit).is_some(),
        }
    }

    /// Returns what went wrong, if the run counts as failing. The canonical run has the `usual_exit`.
    ///
    /// A program that always exits with a code of its own is taken to mean something else by it.
    pub fn failure(&self, usual_exit: u8) -> Option<String> {
        let is_bad_exit = self.exit == FAILURE || (self.exit != 0 && usual_exit == 0);
        self.error.clone().or_else(|| {
            is_bad_exit.then(|| {
                let heading = format!("The program exited with code {}.", self.exit);
                let stderr = self.printed.of_stream(Stream::Stderr);
                let mut lines: Vec<_> = stderr.lines().collect();
                lines.splice(..lines.len().saturating_sub(EXPLAINING_LINES), [&*heading]);
                lines.join("\n")
            })
        })
    }
}

/// The run of `program` that `trial` steers. Unless it `must_end`, it ends when the budget runs out.
pub(crate) fn steered_run<'a>(
    program: &'a dyn Program,
    limits: &Limits,
    trial: &Trial,
    must_end: bool,
) -> Run<'a> {
    let told = trial.clone();
    let source = program.source().clone();
    Run::new(program)
        .limits(limits)
        .mask_time(TIME_MASK)
        .runtime(trial.runtime())
        .watch(move |step| {
            match step {
                Step::Action(span) => told.move_to(span.start as u64),
                // A name is no work of the program's.
                Step::Job(span, name) => {
                    return told.name_next_job(format!("{name} from line {}", source.line(span)));
                }
                Step::Slow(span, slowness) => {
                    return told.name_next_stretch(slow_code(slowness, source.line(span)));
                }
                Step::Random => told.note_unvaried(Unvaried::Random),
                Step::Bulk(steps) => _ = (0..steps).all(|_| told.count_step()),
                _ => {}
            }
            if !told.count_step() && !must_end {
                process::abort_run(2);
            }
        })
}

fn slow_code(slowness: Slowness, line: u32) -> String {
    match slowness {
        Slowness::Code => format!("the code up to line {line}"),
        Slowness::FirstPrint => format!("the first print (line {line})"),
        Slowness::LoopStart => "starting the loop".to_owned(),
    }
}

/// Makes the run that `trial` steers, and keeps what it prints.
pub(super) fn run(
    program: &dyn Program,
    limits: &Limits,
    trial: &Trial,
    must_end: bool,
) -> Result<Ended, Stopped> {
    match program.language() {
        Language::Rust => trial.note_unvaried(Unvaried::NativeCode),
        Language::JavaScript if program.computes_with_time() => {
            trial.note_unvaried(Unvaried::Clock)
        }
        _ => {}
    }
    let ended = Rc::new(RefCell::new(Ended::default()));
    let shared = ended.clone();
    let told = trial.clone();
    let source = program.source().clone();
    let run = steered_run(program, limits, trial, must_end).unbuffered();
    let ending = run.print_with(move |line| {
        let ended = &mut *shared.borrow_mut();
        told.printed(line.text);
        ended.printed.push(line);
        if line.stream == Stream::Stderr
            && ended.error.is_none()
            && line.text.trim_start().starts_with(FAILED_ASSERTION)
        {
            let number = source.line(line.span);
            ended.error = Some(format!("{}:{number}\n{}", source.name(), line.text));
        }
        Ok(())
    })?;
    let ended = ended.take();
    Ok(Ended {
        exit: ending.code,
        uncaught: ending.summary,
        error: ending.error.or(ended.error),
        ..ended
    })
}

/// Makes a run other than the canonical one. Gives `None` if it passes a limit.
pub(super) fn run_within_limits(
    program: &dyn Program,
    limits: &Limits,
    trial: &Trial,
) -> Option<Ended> {
    let ended = run(program, limits, trial, false).ok();
    ended.filter(|_| !trial.is_cut_short())
}
