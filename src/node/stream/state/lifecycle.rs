//! Opening, failing and closing.

use super::Flag::{
    CloseEmitted, Constructing, Destroyed, EndEmitted, ErrorEmitted, Failed, Finished, Released,
    StaysOpen, Unreadable, Unwritable, Writing,
};
use super::{Host, Step};

/// Calls `open` in a tick. Reads, writes and a destroy wait until that has led to [`constructed`].
#[track_caller]
pub fn construct<H: Host>(host: &H, open: impl FnOnce(&H) -> Step<H> + 'static) {
    // A stream whose signal had aborted is being released already, and nothing waits.
    let state = host.state();
    state.set(Constructing, !state.is(Destroyed));
    host.in_tick(open);
}

/// Says that the opening is over. What has waited for it goes on in a tick.
pub fn constructed<H: Host>(host: &H, error: Option<H::Error>) {
    host.in_tick(|host| {
        let has_waited = host.state().set(Constructing, false);
        match error {
            _ if !has_waited && host.state().is(Destroyed) => Ok(()),
            _ if host.state().is(Destroyed) => host.release(error),
            Some(error) => fail(host, error, true),
            None => host.start(),
        }
    });
}

/// Records a failure, unless there was an earlier one.
pub fn set_errored<H: Host>(host: &H, error: &H::Error) -> Step<H> {
    if host.state().set(Failed, true) {
        return Ok(());
    }
    host.keep_error(error)
}

/// Destroys the stream for `error`. One that stays open only emits it, in a tick if `must_wait`.
pub fn fail<H: Host>(host: &H, error: H::Error, must_wait: bool) -> Step<H> {
    if host.state().is(Destroyed) {
        return Ok(());
    }
    if !host.state().is(StaysOpen) {
        return host.call_destroy(Some(error));
    }
    set_errored(host, &error)?;
    if must_wait {
        host.in_tick(|host| emit_error(host, error));
        return Ok(());
    }
    emit_error(host, error)
}

/// Destroys the stream, unless that has been done. It is released as soon as it is open.
pub fn destroy<H: Host>(host: &H, error: Option<&H::Error>) -> Step<H> {
    if host.state().set(Destroyed, true) {
        return Ok(());
    }
    if let Some(error) = error {
        set_errored(host, error)?;
    }
    if host.has_waiting_writes()? {
        host.in_tick(fail_waiting_writes);
    }
    if host.state().is(Constructing) {
        return Ok(());
    }
    host.release(None)
}

/// Says that [`Host::release`] is over, and calls `report`. Any `error` and `close` follow in a tick.
pub fn released<H: Host>(
    host: &H,
    error: Option<H::Error>,
    report: impl FnOnce() -> Step<H>,
) -> Step<H> {
    if let Some(error) = &error {
        set_errored(host, error)?;
    }
    host.state().set(Released, true);
    report()?;
    host.in_tick(|host| {
        if let Some(error) = error {
            emit_error(host, error)?;
        }
        host.state().set(CloseEmitted, true);
        host.report_close()
    });
    Ok(())
}

/// Destroys a stream that has ended in each of its directions.
pub(super) fn destroy_if_over<H: Host>(host: &H) -> Step<H> {
    let state = host.state();
    let is_read = state.is(EndEmitted) || state.is(Unreadable);
    let is_written = state.is(Finished) || state.is(Unwritable);
    if is_read && is_written && !state.is(StaysOpen) {
        host.call_destroy(None)?;
    }
    Ok(())
}

/// Fails the writes that will never reach the sink: Node's `errorBuffer`.
pub(super) fn fail_waiting_writes<H: Host>(host: &H) -> Step<H> {
    // A write that the sink has is reported first, and then calls this again.
    if host.state().is(Writing) {
        return Ok(());
    }
    host.fail_waiting_writes()
}

fn emit_error<H: Host>(host: &H, error: H::Error) -> Step<H> {
    if host.state().set(ErrorEmitted, true) {
        return Ok(());
    }
    host.report_error(error)
}
