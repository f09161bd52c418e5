//! An event loop with libuv's phases and Node's callback order.

mod burst;
mod callback;
mod lists;
pub mod node;
pub mod uv;
