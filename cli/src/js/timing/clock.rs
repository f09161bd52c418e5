//! The time that code takes.
//!
//! The loop's virtual clock stands still while code runs, and moves in whole milliseconds. So the engine adds up
//! what Node would have spent, and hands it over whenever the loop may look at its clock. docs/javascript.md says
//! how the costs were measured.

use std::cell::Cell;
use std::time::Duration;

use boa_engine::Context;
use phaseloop::{node, uv};

use super::loading::Loading;
use crate::js::code::{self, Position};
use crate::js::engine;
use crate::program::{Slowness, Step};

/// A program may read the clock so often in one turn of the loop before it counts as waiting for it. From then on,
/// each reading takes this fraction of the wait so far.
const READINGS_AT_FULL_DETAIL: u32 = 1000;
/// No reading takes longer, so a wait ends in the millisecond that it waits for.
const LONGEST_READING: Duration = Duration::from_micros(500);

/// What things cost in Node.
pub mod cost {
    use std::time::Duration;

    use super::{Cost, Slowness};

    /// A statement, a call or a turn of a loop, in code that V8 has optimised.
    pub const STEP: Duration = Duration::from_nanos(1);
    /// A turn of an empty loop, in nanoseconds.
    pub const EMPTY_TURN_NS: f64 = 0.5;
    /// A call of a small function of numbers, in nanoseconds.
    pub const CALL_NS: f64 = 4.0;
    /// Making an object, an array or a string.
    pub const ALLOCATION: Duration = Duration::from_nanos(80);
    /// Calling a built-in method.
    pub const METHOD: Duration = Duration::from_nanos(30);
    /// Queueing and running a tick or a microtask.
    pub const JOB: Duration = Duration::from_nanos(70);
    /// A callback that takes a turn of the loop.
    pub const TURN: Duration = Duration::from_micros(3);
    /// The first print, which opens standard output. Loading `net` for that comes on top.
    pub const FIRST_PRINT: Cost = Cost(Duration::from_millis(1), Slowness::FirstPrint);
    /// The second, for which V8 still compiles.
    pub const SECOND_PRINT: Duration = Duration::from_micros(60);
    /// The first print of anything but one string, which loads Node's formatting.
    pub const FIRST_FORMAT: Duration = Duration::from_millis(1);
    /// From the end of the script to the loop's first look at the clock, which is 0.45 ms, and half a millisecond
    /// more. Node's clock is on average that much nearer to its next tick than ours, which starts on one.
    pub const LOOP_START: Cost = Cost(Duration::from_micros(950), Slowness::LoopStart);
    /// Each later print.
    pub const PRINT: Duration = Duration::from_micros(12);
    /// Reading the clock.
    pub const CLOCK_READ: Duration = Duration::from_nanos(50);
}

/// A time that Node takes, and what the reason for a race calls it.
pub struct Cost(Duration, Slowness);

impl From<Duration> for Cost {
    fn from(time: Duration) -> Cost {
        Cost(time, Slowness::Code)
    }
}

/// The time of one run, as its program sees it.
#[derive(Default)]
pub struct Clock {
    /// Whether code takes no time, as in a scenario.
    is_free: bool,
    /// What has been charged, but not handed to the loop yet.
    owed: Cell<Duration>,
    /// What was charged last.
    slowness: Cell<Slowness>,
    /// The part of what is owed that the program has seen pass, so that no search may vary it.
    seen: Cell<Duration>,
    /// The loop's time when it was last handed some.
    settled_at: Cell<Duration>,
    /// What was left over then, being less than a millisecond.
    fraction: Cell<Duration>,
    /// The part of a millisecond in the program's last reading of the clock.
    last_seen_fraction: Cell<Duration>,
    /// The time that has gone into waiting for the clock, in this turn of the loop.
    waited: Cell<Duration>,
    /// When the last code before the loop's first phase ended.
    loop_start: Cell<Duration>,
    pub(super) loading: Loading,
}

impl Clock {
    /// Makes the clock of a run that has not begun.
    pub fn new(code_takes_time: bool) -> Clock {
        Clock {
            is_free: !code_takes_time,
            ..Clock::default()
        }
    }

    /// Notes that Node would have taken so long.
    pub fn charge(&self, cost: impl Into<Cost>) {
        if !self.is_free {
            let Cost(time, slowness) = cost.into();
            self.owed.update(|owed| owed.saturating_add(time));
            self.slowness.set(slowness);
        }
    }

    /// Moves the loop's clock by the whole milliseconds that were charged.
    pub fn settle(&self) {
        node::try_with_loop(|lp| {
            let owed = self.owed.take();
            let seen = self.seen.take();
            if !has_started(lp) {
                lp.measure_idle_time();
                self.loop_start.set(lp.elapsed().saturating_add(owed));
            }
            if lp.clock() == uv::Clock::Real {
                return;
            }
            let total = owed.saturating_add(self.fraction_at(lp));
            let whole = whole_ms(total);
            let exact = whole_ms(seen + self.fraction_at(lp));
            self.fraction.set(total - whole);
            if !exact.is_zero() {
                lp.block_for(exact);
            }
            if whole > exact {
                engine::with(|engine| {
                    let step = Step::Slow(engine.budget.place(), self.slowness.get());
                    engine.host.show_step(step);
                });
                lp.block_for_about(whole - exact);
            }
            self.settled_at.set(lp.elapsed());
        });
    }

    /// Returns the part of a millisecond that has passed.
    ///
    /// A loop that has slept wakes at the part that the program last saw, so that no timer seems early to it.
    fn fraction_at(&self, lp: &uv::Loop) -> Duration {
        if lp.elapsed() == self.settled_at.get() {
            self.fraction.get()
        } else {
            self.last_seen_fraction.get()
        }
    }

    /// Returns the time since the run began.
    pub fn now(&self) -> Duration {
        if self.owed.get() - self.seen.get() >= Duration::from_millis(1) {
            self.settle();
        }
        self.seen.set(self.owed.get());
        let now = node::try_with_loop(|lp| match lp.clock() {
            uv::Clock::Real => lp.elapsed(),
            uv::Clock::Virtual => {
                // This keeps the part that the loop woke at, which the reading is about to change.
                self.fraction.set(self.fraction_at(lp));
                self.settled_at.set(lp.elapsed());
                (lp.elapsed() + self.fraction.get()).saturating_add(self.owed.get())
            }
        });
        let now = now.unwrap_or_default();
        self.last_seen_fraction.set(now - whole_ms(now));
        now
    }

    /// Returns how long the loop has waited, and how long it has worked, unless it has yet to start.
    pub fn loop_times(&self) -> Option<(Duration, Duration)> {
        let idle = node::try_with_loop(|lp| has_started(lp).then(|| lp.metrics().idle_time))??;
        Some((
            idle,
            self.now().saturating_sub(self.loop_start.get() + idle),
        ))
    }

    /// Notes that the program has asked for a turn of the loop, and so is done with waiting for the clock.
    pub fn note_turn(&self) {
        self.waited.take();
    }

    /// Lets more time pass for each reading of a program that waits, so that it needs few of them.
    fn hurry(&self) {
        let waited = self.waited.get();
        let extra = (waited / READINGS_AT_FULL_DETAIL).clamp(cost::CLOCK_READ, LONGEST_READING);
        self.waited.set(waited + extra);
        self.charge(extra - cost::CLOCK_READ);
    }
}

fn has_started(lp: &uv::Loop) -> bool {
    lp.phase().is_some() || lp.metrics().iterations > 0
}

fn whole_ms(duration: Duration) -> Duration {
    Duration::from_millis(duration.as_millis() as u64)
}

/// Returns the time since the run began, for the program, and charges for the reading.
///
/// Without a `context` to show the calls that are running, it goes by the last statement.
pub fn read_clock(context: Option<&Context>) -> Duration {
    engine::with(|engine| {
        engine.clock.charge(cost::CLOCK_READ);
        let is_deciding = |position: Position| {
            engine.with_file(position.file, |code| {
                code.rewritten.survey.is_deciding(position.span.start)
            })
        };
        let is_waiting = match context {
            // The reading may be in a function or two that the condition calls.
            Some(context) => code::running_positions(engine, context)
                .take(3)
                .any(is_deciding),
            None => is_deciding(engine.position()),
        };
        if is_waiting {
            engine.clock.hurry();
        }
        engine.clock.now()
    })
}

/// Returns the time of day for the program, in milliseconds since 1970.
pub fn read_time_of_day(context: Option<&Context>) -> i64 {
    let start = engine::with(|engine| engine.script.options.start_time_ms);
    start.saturating_add(read_clock(context).as_millis() as i64)
}
