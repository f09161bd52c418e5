//! JavaScript on the engine: what runs prints what Node 26 prints, and the rest is refused.

mod faults;
mod limits;
mod manual;
mod names;
mod nesting;
#[path = "../conformance/node_26.rs"]
mod node_26;
mod programs;
mod reruns;
mod sines;
mod support;
mod time;
mod uncaught;
mod work;
