//! File operations, on the thread pool.

use std::fs::Metadata;
use std::io;
use std::path::PathBuf;

use super::{AsyncResource, Outcome, with_loop};

/// Calls back, in the poll phase, with what the path names.
#[track_caller]
pub fn stat_cb<O: Outcome>(
    path: impl Into<PathBuf>,
    callback: impl FnOnce(io::Result<Metadata>) -> O + 'static,
) {
    let (path, resource) = (path.into(), AsyncResource::new("FSREQCALLBACK"));
    with_loop(|lp| {
        lp.queue_work(
            || std::fs::metadata(path),
            move |_, result| {
                resource.make_callback(|| callback(result.unwrap_or_else(|error| Err(error.into()))))
            },
        )
    });
}
