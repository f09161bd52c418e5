//! A refused connection beside a timer: `cargo run --example connect_refused`.
//!
//! The failure reaches its listener from a tick. The listener queues another tick, which exits with code 1
//! before the loop turns again, so the timer never fires.

use std::net::TcpListener;
use std::process::ExitCode;
use std::time::Duration;

use phaseloop::node::{self, net, next_tick, process, set_timeout};

fn main() -> ExitCode {
    node::run(|| -> node::Result {
        // A port that was free a moment ago, and that nobody listens on now.
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;

        set_timeout(Duration::from_secs(5), || println!("timer: not reached"));
        net::connect(address).on_error(|_, error| {
            println!("error: {error}");
            next_tick(|| {
                println!("tick: exiting with code 1");
                process::exit(1)
            });
            println!("error: the listener returns");
        });
        println!("script: connecting");
        Ok(())
    })
}
