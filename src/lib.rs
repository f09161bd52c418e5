//! An event loop with libuv's phases and Node's callback order.

mod burst;
mod callback;
#[allow(dead_code)]
mod lists;
pub mod uv;
