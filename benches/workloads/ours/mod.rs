//! The workloads on phaseloop, through the public API as a user would call it.

mod node_scheduling;
mod uv_io;
mod uv_scheduling;

use crate::measure::Round;

/// Through the layer that the row's goal is set for.
pub fn run(workload: &'static str) -> Option<Round> {
    uv_scheduling::run(workload).or_else(|| uv_io::run(workload)).or_else(|| run_on_node(workload))
}

/// Through `node`, also for the rows that `uv` has.
pub fn run_on_node(workload: &'static str) -> Option<Round> {
    node_scheduling::run(workload)
}
