//! System calls that neither the standard library nor mio offers, and all that differs by platform.

pub(super) mod backlog;
pub(super) mod stream;
pub(super) mod terminal;

/// The monotonic clock. Called directly, since `Instant` arithmetic would add a third to each read.
#[inline]
pub(super) fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
