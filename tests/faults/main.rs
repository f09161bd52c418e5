//! Stress and fault cases. `docs/libuv.md` says which test covers which.

#[path = "../support/mod.rs"]
mod support;

mod children;
mod datagrams;
mod harness;
mod lookups;
mod signals;
mod streams;
