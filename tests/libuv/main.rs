//! libuv's own tests, under their own names, one module for each area. `docs/libuv.md` lists those left out.

#[path = "../support/mod.rs"]
mod support;

mod dns;
mod errors;
mod ipc;
mod pipe;
mod poll;
mod process;
mod signal;
mod stream;
mod stream_refs;
mod tcp;
mod tty;
mod udp;
