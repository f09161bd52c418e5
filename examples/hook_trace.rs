//! Async hooks, watching a timeout whose callback starts a promise chain.

use std::process::ExitCode;
use std::time::Duration;

use phaseloop::node::hooks::{self, AsyncId, Hooks};
use phaseloop::node::{self, Promise, set_timeout};

struct Print;

impl Hooks for Print {
    fn init(&self, id: AsyncId, kind: &'static str, trigger: AsyncId) {
        println!("init {id} {kind}, triggered by {trigger}");
    }

    fn before(&self, id: AsyncId) {
        println!("before {id}");
    }

    fn after(&self, id: AsyncId) {
        println!("after {id}");
    }

    fn destroy(&self, id: AsyncId) {
        println!("destroy {id}");
    }
}

fn main() -> ExitCode {
    node::run(|| {
        hooks::enable(Print);
        set_timeout(Duration::ZERO, || {
            Promise::resolve(())
                .then(|()| println!("    the handler runs as {}", hooks::execution_async_id()));
        });
    })
}
