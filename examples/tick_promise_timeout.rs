//! A tick runs before a promise handler, and both before a timeout, whatever order they were set in.

use std::process::ExitCode;
use std::time::Duration;

use phaseloop::node::{self, Promise, next_tick, set_timeout};

fn main() -> ExitCode {
    node::run(|| {
        set_timeout(Duration::ZERO, || println!("timeout"));
        Promise::resolve(3).then(|n| println!("promise {n}"));
        next_tick(|| println!("tick"));
        println!("script");
    })
}
