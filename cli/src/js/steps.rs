//! How many more steps the slow kinds of work count as, so that the step limit stops any endless program in seconds.
//!
//! Work that a program with an end may well do a million times stays cheap, whatever it takes.

use crate::program::Work;

/// A turn of a loop with no exit, which is seldom meant to be long.
pub const TURN_WITHOUT_EXIT: u64 = 4;
/// An entry of a `Map` or a `Set` that was added during its iteration, which may never end.
pub const LATE_ENTRY: u64 = 8;
/// A line of the console that has an object or a format in it.
pub const FORMATTED_LINE: u64 = 80;
/// Making the text of an error's `stack`.
pub const STACK_TEXT: u64 = 200;

/// Returns how many more steps a callback counts as than in a scenario.
pub fn of_callback(work: Work) -> u64 {
    match work {
        Work::PromiseJob | Work::Microtask | Work::Tick => 3,
        Work::Interval => 45,
        Work::Io => 50,
        _ => 0,
    }
}

/// Returns how many steps it takes to find and load a file of so many bytes.
pub fn of_loading(bytes: usize) -> u64 {
    150 + bytes as u64 / 16
}
