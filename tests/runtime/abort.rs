//! `AbortController` and `AbortSignal`.

use phaseloop::node::*;

use crate::support::ms;
use crate::{log, output, stamp};

#[test]
fn listeners_run_once_in_order_unless_they_were_dropped() {
    let script = || {
        let controller = AbortController::new();
        let signal = controller.signal();
        let _first = signal.on_abort(|reason| log(format!("first {reason}")));
        drop(signal.on_abort(|_| log("dropped")));
        let _last = signal.on_abort(|_| log("last"));
        controller.abort_with("enough");
        controller.abort();
        log(signal.check().unwrap_err());
    };
    assert_eq!(output(script), "first enough, last, enough");
}

#[test]
fn a_timeout_signal_ends_a_sleep_through_any() {
    let script = || {
        process::on_exit(|_| stamp("exit"));
        let signal = AbortSignal::any([AbortController::new().signal(), AbortSignal::timeout(ms(5))]);
        signal.sleep(ms(1)).then(|()| stamp("slept"));
        signal.sleep(ms(1000)).catch(|error| stamp(&error.to_string()));
    };
    assert_eq!(output(script), "slept@1, the operation timed out@5, exit@5");
}

#[test]
fn a_listeners_throw_is_uncaught_after_the_other_listeners() {
    let script = || {
        let controller = AbortController::new();
        let _listeners = (
            controller.signal().on_abort(|_| Err("boom".into())),
            controller.signal().on_abort(|_| log("second")),
        );
        controller.abort();
    };
    assert_eq!(output(script), "second, [exit 1]");
}
