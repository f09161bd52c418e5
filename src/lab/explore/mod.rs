//! Every order that a real clock allows, found by running the real loop through its choice points.
//!
//! A test calls [`check`]. `docs/races.md` says what may vary, and by how much.

mod closure;
mod counterexample;
mod coverage;
mod directed;
mod failure;
mod fork;
mod names;
mod quiet;
mod race;
mod reason;
mod recorder;
mod route;
mod sample;
mod schedule;
mod search;
mod shrink;
mod timeline;
mod trial;
mod widening;

pub use closure::check;
pub use counterexample::{Counterexample, Verdict};
pub use coverage::{Coverage, Unvaried};
pub use failure::{Failure, TestResult};
pub use fork::{Pruning, Rules};
pub use race::{Callback, Race, SourceLine};
pub use route::Route;
pub use schedule::{Replay, Schedule, ScheduleError};
pub use search::Search;
pub use trial::Trial;
pub use widening::WideningSearch;

/// The seed of a sample, unless another is given.
pub const DEFAULT_SEED: u64 = 1;

/// How much time slips even on a machine with nothing else to do.
const IDLE_JITTER_MS: u64 = 2;

/// How far a search goes. The default covers a loaded machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Explorer {
    /// How many milliseconds may slip in one run, and how late each pool job may be. The default is 500.
    pub jitter_ms: u64,
    /// How many runs it may make. A long run counts once more for each 1,000 steps. The default is 5,000.
    pub budget: u64,
}

impl Default for Explorer {
    fn default() -> Self {
        Self {
            // Enough for the stalls of a throttled or swapping process. A timeout of a second still counts as safe.
            jitter_ms: 500,
            budget: 5_000,
        }
    }
}

impl Explorer {
    /// The races that show even on a machine with nothing else to do: slips of up to 2 ms.
    pub const IDLE_MACHINE: Explorer = Explorer {
        jitter_ms: IDLE_JITTER_MS,
        budget: 50_000,
    };

    /// Starts a search for every schedule within these bounds, with the fewest deviations first.
    pub fn search(&self, pruning: Pruning) -> Search {
        Search::new(
            Rules {
                slack_ms: self.jitter_ms,
                pruning,
            },
            self.budget,
        )
    }
}
