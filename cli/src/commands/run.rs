//! `phaseloop run`

use std::cell::Cell;
use std::io::{self, BufWriter, Stdout, Write};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::explore::{Explore as _, Finding};
use crate::program;
use crate::program::{Limits, Program, Stream};
use phaseloop::lab::explore::Explorer;
use phaseloop::node::{Event, Runtime, hooks};
use phaseloop::uv::{self, Clock};

use super::failure::Outcome;
use super::input::Input;
use super::schedule::ScheduleOption;

/// Enough to find the usual races.
const QUICK_LOOK: Explorer = Explorer {
    jitter_ms: 2,
    budget: 24,
};

/// The program's standard output. It is shared, so that the watchdog loses none of it.
static OUTPUT: LazyLock<Mutex<BufWriter<Stdout>>> =
    LazyLock::new(|| Mutex::new(BufWriter::new(io::stdout())));

/// Whether the last thing that the program has printed lacks a newline.
static IS_LINE_OPEN: AtomicBool = AtomicBool::new(false);

/// Run a program: print its output, and exit with Node's exit code
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  phaseloop run puzzle.js
  phaseloop run order.kdl
  echo 'timeout 0 { log "timeout" }; tick { log "tick" }' | phaseloop run -"#)]
pub struct Run {
    #[command(flatten)]
    input: Input,
    /// Use the real clock, on which waiting takes time and races can go either way
    #[arg(long, conflicts_with = "schedule")]
    real_time: bool,
    #[command(flatten)]
    replay: ScheduleOption,
}

impl Run {
    pub fn execute(self, limits: &Limits) -> Outcome {
        let program = self.input.program(limits)?;
        let run = program::Run::new(&*program).limits(limits);
        if self.real_time {
            return print(run.runtime(Runtime::new()), true);
        }
        let schedule = self.replay.schedule;
        if !schedule.is_canonical() {
            let replay = schedule.replay();
            let code = print(run.runtime(replay.runtime()), false)?;
            replay.check()?;
            return Ok(code);
        }
        let scheduled = Rc::new(Cell::new(0));
        let code = print(run.runtime(counting_runtime(scheduled.clone())), false)?;
        if let Some(note) = race_note(&*program, limits, scheduled.get()) {
            print_note(&note);
        }
        Ok(code)
    }
}

/// Returns a runtime on the virtual clock that counts what could race: timers, immediates, pool jobs and sockets.
fn counting_runtime(count: Rc<Cell<u64>>) -> Runtime {
    let runtime = Runtime::new().clock(Clock::Virtual);
    runtime.observe(move |event| match event {
        Event::TimerStarted { .. }
        | Event::Init {
            kind: hooks::IMMEDIATE,
            ..
        }
        | Event::Loop(uv::Event::WorkQueued(_) | uv::Event::Opened(..)) => {
            count.set(count.get() + 1)
        }
        _ => {}
    })
}

/// Says that the output may be another, for a program whose run has `scheduled` so many things that could race.
fn race_note(program: &dyn Program, limits: &Limits, scheduled: u64) -> Option<String> {
    if scheduled == 0 && !program.computes_with_time() {
        return None;
    }
    match QUICK_LOOK.find_race(program, limits) {
        Finding::Race { reason, difference } => Some(format!(
            "this output is one of several. On a real clock it differs if {reason}: then {difference}. \
             `phaseloop explore` lists them all."
        )),
        Finding::TooLong if scheduled > 1 => Some(
            "this program takes too many steps for `run` to look for races, so Node's order may differ. \
             `phaseloop explore` looks for longer."
                .into(),
        ),
        Finding::TooLong | Finding::Nothing => None,
    }
}

/// Does the run with its output on this process's. Lines are gathered into large writes unless `at_once`.
fn print(run: program::Run, at_once: bool) -> Outcome {
    let has_used_randomness = run.randomness_flag();
    let ending = run.unbuffered().print_with(move |line| {
        IS_LINE_OPEN.store(!line.has_newline, Ordering::Relaxed);
        let mut stdout = lock_output();
        match line.stream {
            Stream::Stdout if at_once => {
                write!(stdout, "{}{}", line.text, line.ending()).and_then(|()| stdout.flush())
            }
            Stream::Stdout => write!(stdout, "{}{}", line.text, line.ending()),
            Stream::Stderr => stdout
                .flush()
                .and_then(|()| write!(io::stderr(), "{}{}", line.text, line.ending())),
        }
    });
    lock_output().flush()?;
    let ending = ending.inspect_err(|_| end_line())?;
    if let Some(error) = ending.error {
        end_line();
        writeln!(io::stderr(), "{error}")?;
    }
    if has_used_randomness.get() {
        print_note(
            "this program takes random numbers, such as from Math.random. Here they are the same in every \
             run; in Node they are not, so its output may differ.",
        );
    }
    Ok(ExitCode::from(ending.code))
}

/// Prints a note on a line of its own. The exit code is the program's, whether or not anyone reads this.
fn print_note(note: &str) {
    end_line();
    _ = writeln!(io::stderr(), "note: {note}");
}

/// Ends the line that the program has left open, without adding to its standard output.
fn end_line() {
    if IS_LINE_OPEN.swap(false, Ordering::Relaxed) {
        _ = writeln!(io::stderr());
    }
}

fn lock_output() -> MutexGuard<'static, BufWriter<Stdout>> {
    OUTPUT.lock().expect("writing does not panic")
}

/// Writes out what the program has printed, unless it is stuck in printing.
pub fn flush_output() {
    if let Ok(mut output) = OUTPUT.try_lock() {
        _ = output.flush();
    }
}
