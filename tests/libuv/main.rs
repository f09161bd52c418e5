//! libuv's own tests, under their own names, one module for each area. `docs/libuv.md` lists those left out.

#[path = "../support/mod.rs"]
mod support;

mod clock;
mod dns;
mod errors;
mod event_loop;
mod fs;
mod fs_event;
mod fs_poll;
mod ipc;
mod metrics;
mod phases;
mod pipe;
mod poll;
mod process;
mod refs;
mod signal;
mod stream;
mod stream_refs;
mod tcp;
mod threadpool;
mod timer;
mod tty;
mod udp;
mod wake;
mod watchers;
