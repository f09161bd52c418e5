//! Inside an I/O callback an immediate always beats a timeout, since the check phase comes right after poll.

use std::process::ExitCode;
use std::time::Duration;

use phaseloop::node::{self, fs, set_immediate, set_timeout};

fn main() -> ExitCode {
    node::run(|| {
        fs::stat_cb(".", |_| {
            set_timeout(Duration::ZERO, || println!("timeout"));
            set_immediate(|| println!("immediate"));
            println!("I/O callback");
        });
    })
}
