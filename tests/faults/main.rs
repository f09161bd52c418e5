//! Stress and fault cases. `docs/libuv.md` says which test covers which.

#[path = "../support/mod.rs"]
mod support;

mod harness;
