//! The points where a real run could go more than one way.

use super::{Loop, Work};

/// Why the loop reads the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClockRead {
    /// A run begins.
    LoopStart,
    /// Poll works out how long it may sleep.
    BeforePoll,
    /// Poll has returned.
    AfterPoll,
    /// An iteration reaches its timers.
    BeforeTimers,
    /// Code called [`Loop::update_time`], as Node does to start a timer.
    Requested,
}

/// The pool jobs that could finish next, as one poll sees them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PoolChoice<'a> {
    /// Never empty, and oldest first.
    pub candidates: &'a [Work],
    /// Whether the poll goes on waiting if none finishes. A millisecond then passes, and it asks again.
    pub waits: bool,
    /// The virtual time, in milliseconds.
    pub now_ms: u64,
}

/// Decides, on a virtual clock, what chance decides on a real one.
///
/// The default answers give the canonical run: no time slips, and pool work is finished by the next
/// poll, in order.
///
/// ```
/// use phaseloop::uv::{Choices, Clock, ClockRead, Loop, RunMode};
///
/// struct SlowStart;
/// impl Choices for SlowStart {
///     fn slip(&mut self, read: ClockRead, _now_ms: u64) -> u64 {
///         if read == ClockRead::LoopStart { 3 } else { 0 }
///     }
/// }
///
/// let lp = Loop::with_clock(Clock::Virtual)?;
/// lp.set_choices(SlowStart);
/// lp.run(RunMode::Default)?;
/// assert_eq!(lp.now_ms(), 3);
/// # Ok::<(), std::io::Error>(())
/// ```
pub trait Choices {
    /// How many milliseconds pass just before this read of the clock.
    fn slip(&mut self, read: ClockRead, now_ms: u64) -> u64 {
        let _ = (read, now_ms);
        0
    }

    /// The index of the candidate that finishes next, or `None` if no more do for now.
    fn finish(&mut self, choice: PoolChoice<'_>) -> Option<usize> {
        let _ = choice;
        Some(0)
    }
}

impl Loop {
    /// Hands the loop's choice points to `choices`. A loop on the real clock never asks.
    pub fn set_choices(&self, choices: impl Choices + 'static) {
        self.time.choices.replace(Some(Box::new(choices)));
    }
}
