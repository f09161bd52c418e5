//! An event loop with libuv's phases and Node's callback order.

mod burst;
mod callback;
#[cfg(feature = "cli")]
pub mod lab;
mod lists;
pub mod node;
pub mod uv;
