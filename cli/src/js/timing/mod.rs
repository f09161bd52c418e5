//! How long code takes in Node, and shortcuts through code that is only there to take time.
//!
//! The engine is some hundred times slower than V8 at arithmetic. A lesson on blocking counts to a billion or asks
//! for `fib(40)`, so those two shapes are worked out natively, with the same result. A loop that waits for the
//! clock gets a clock that runs ever faster.

pub mod bulk;
mod clock;
mod counter;
mod counting;
mod formula;
mod loading;
mod recursion;
mod shortcut;
mod survey;

pub use clock::{Clock, cost, read_clock, read_time_of_day};
pub use shortcut::{Attempts, Shortcut};
pub use survey::Survey;
