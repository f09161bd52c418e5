//! System calls that neither the standard library nor mio offers, and all that differs by platform.

pub(super) mod datagram;
pub(super) mod level;
pub(super) mod resolver;
pub(super) mod signal;
pub(super) mod spawn;
pub(super) mod stream;
pub(super) mod terminal;

use std::io;
use std::net::SocketAddr;

use socket2::{SockAddr, SockAddrStorage};

/// The result of a call that gives -1 and sets `errno` when it fails.
#[inline]
fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Gives `None` for anything but an IP address.
///
/// # Safety
/// `address` points to `len` readable bytes.
unsafe fn read_address(address: *const libc::sockaddr, len: libc::socklen_t) -> Option<SocketAddr> {
    let mut storage = SockAddrStorage::zeroed();
    let len = len.min(storage.size_of());
    // SAFETY: the caller's promise, and the storage has room for `len` bytes.
    unsafe {
        address.cast::<u8>().copy_to_nonoverlapping((&raw mut storage).cast(), len as usize);
        SockAddr::new(storage, len).as_socket()
    }
}

/// The monotonic clock. Called directly, since `Instant` arithmetic would add a third to each read.
#[inline]
pub(super) fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
