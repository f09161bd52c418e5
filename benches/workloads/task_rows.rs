//! The task workloads, written once for every peer's executor.

/// Runs a row inside a task. `$spawn` turns `$future` into a join handle, and `$unwrap` opens its `$result`.
macro_rules! task_row {
    ($workload:expr, |$future:ident| $spawn:expr, |$result:ident| $unwrap:expr) => {{
        use $crate::measure::{MILLION, hit};
        match $workload {
            "await" => {
                for index in 0..MILLION {
                    futures_lite::future::yield_now().await;
                    hit(index);
                }
            }
            "spawn-join-seq" => {
                for index in 0..MILLION {
                    let $future = async move { index };
                    let $result = $spawn.await;
                    hit($unwrap);
                }
            }
            "spawn-join-batch" => {
                let spawn_one = |index| {
                    let $future = async move { index };
                    $spawn
                };
                for task in (0..MILLION).map(spawn_one).collect::<Vec<_>>() {
                    let $result = task.await;
                    hit($unwrap);
                }
            }
            // Each task awaits the one before.
            "then-chain" => {
                let $future = async { hit(0) };
                let mut last = $spawn;
                for _ in 1..MILLION {
                    let $future = async move {
                        let $result = last.await;
                        hit($unwrap)
                    };
                    last = $spawn;
                }
                let _ = last.await;
            }
            other => unreachable!("{other} is no task row"),
        }
    }};
}
pub(crate) use task_row;

pub const NAMES: [&str; 4] = ["await", "spawn-join-seq", "spawn-join-batch", "then-chain"];
