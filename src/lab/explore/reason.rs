//! A deviation from the canonical run, in plain words.

use super::names::Names;
use super::schedule::MOST_POLLS;
use crate::uv::Delay;

/// What a read of the clock is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Read {
    /// The loop starts, or starts again after `beforeExit`.
    LoopStart,
    /// Before or after a poll.
    Poll,
    /// An iteration reaches its timers phase.
    TimersPhase,
    /// The loop's timer has fired, and a pass over Node's timers begins.
    Pass,
    /// A timer starts counting.
    TimerStart,
}

/// Iterations, pool jobs and sockets are numbered from 1.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reason {
    Slip {
        ms: u64,
        read: Read,
        iteration: u64,
        timer_delay_ms: Option<u128>,
        /// Set if the read starts the next round of an interval, which is this long.
        interval_ms: Option<u64>,
    },
    Took {
        ms: u64,
        usual_ms: u64,
        /// Which of the run's stretches of code it is.
        stretch: u64,
    },
    Overtook {
        job: usize,
        overtaken: usize,
    },
    Waited {
        job: usize,
        ms: u64,
    },
    Missed {
        job: usize,
        iteration: u64,
    },
    JobDelayed {
        job: usize,
        delay: Delay,
    },
    SocketDelayed {
        socket: usize,
        delay: Delay,
    },
    HasRun {
        job: usize,
        has_run: bool,
    },
}

fn how_late(Delay { ms, polls }: Delay) -> String {
    match polls {
        MOST_POLLS => format!("was {ms} ms late"),
        1 => format!("was one iteration late (at most {ms} ms)"),
        _ => format!("was {polls} iterations late (at most {ms} ms)"),
    }
}

impl Reason {
    fn in_words(self, names: &Names) -> String {
        match self {
            Self::Slip {
                ms,
                read,
                iteration,
                timer_delay_ms,
                interval_ms,
            } => {
                let when = match (read, iteration) {
                    (Read::TimerStart, _) => match (interval_ms, timer_delay_ms) {
                        (Some(round), _) => {
                            format!("before an interval of {round} ms began its next round")
                        }
                        (_, Some(delay)) => format!("before a timer of {delay} ms was started"),
                        _ => "before a timer was started".to_owned(),
                    },
                    (Read::LoopStart | Read::Pass, 0) => "before the loop started".to_owned(),
                    (Read::LoopStart, _) => "before the loop started again".to_owned(),
                    (Read::Poll, _) => format!("in the poll phase of iteration {iteration}"),
                    (Read::TimersPhase | Read::Pass, _) => {
                        format!("before the timers of iteration {iteration}")
                    }
                };
                format!("{ms} ms passed {when}")
            }
            Self::Took {
                ms,
                usual_ms,
                stretch,
            } => {
                let took = match (ms, usual_ms) {
                    (0, 1) => "less than".to_owned(),
                    (0, _) => "under 1 ms instead of".to_owned(),
                    _ => format!("{ms} ms instead of"),
                };
                format!(
                    "{} took {took} its usual {usual_ms} ms",
                    names.stretch(stretch)
                )
            }
            Self::Overtook { job, overtaken } => {
                format!(
                    "{} finished before {}",
                    names.job(job),
                    names.job(overtaken)
                )
            }
            Self::Waited { job, ms } => format!("{} took {ms} ms longer", names.job(job)),
            Self::Missed { job, iteration } => format!(
                "{} finished too late for the poll phase of iteration {iteration}",
                names.job(job)
            ),
            Self::JobDelayed { job, delay } => format!("{} {}", names.job(job), how_late(delay)),
            Self::SocketDelayed { socket, delay } => {
                format!("an event of socket {socket} {}", how_late(delay))
            }
            Self::HasRun { job, has_run } => {
                let when = if has_run { "early" } else { "late" };
                format!("{} took effect {when}", names.job(job))
            }
        }
    }
}

/// All the reasons of one run, as a sentence without its full stop.
pub(super) fn sentence(reasons: impl Iterator<Item = Reason>, names: &Names) -> String {
    let parts: Vec<_> = reasons.map(|reason| reason.in_words(names)).collect();
    if parts.is_empty() {
        "nothing was delayed".to_owned()
    } else {
        parts.join(", then ")
    }
}
