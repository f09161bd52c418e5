//! Watching a listening socket, level-triggered.
//!
//! With mio's edge-triggered events, a listener would have to end each burst with an `accept` that
//! fails, and that call costs nearly as much as one that succeeds.

use std::io;
use std::os::fd::{AsRawFd, RawFd};

use mio::event::Source;
use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};

/// A source that is readable in every poll for as long as a connection waits.
pub(in crate::uv) struct Backlog(pub(in crate::uv) RawFd);

impl Source for Backlog {
    #[cfg(target_os = "linux")]
    fn register(&mut self, registry: &Registry, token: Token, _: Interest) -> io::Result<()> {
        let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: token.0 as u64 };
        // SAFETY: `event` is valid for reading.
        let result =
            unsafe { libc::epoll_ctl(registry.as_raw_fd(), libc::EPOLL_CTL_ADD, self.0, &mut event) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    #[cfg(not(target_os = "linux"))]
    fn register(&mut self, registry: &Registry, token: Token, _: Interest) -> io::Result<()> {
        // SAFETY: all zeroes is a valid `kevent`, and the call reads one change and writes no event.
        let result = unsafe {
            let mut change: libc::kevent = std::mem::zeroed();
            (change.ident, change.udata) = (self.0 as _, token.0 as _);
            (change.filter, change.flags) = (libc::EVFILT_READ, libc::EV_ADD);
            libc::kevent(registry.as_raw_fd(), &change, 1, std::ptr::null_mut(), 0, std::ptr::null())
        };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    fn reregister(&mut self, registry: &Registry, token: Token, interest: Interest) -> io::Result<()> {
        self.deregister(registry)?;
        self.register(registry, token, interest)
    }

    fn deregister(&mut self, registry: &Registry) -> io::Result<()> {
        SourceFd(&self.0).deregister(registry)
    }
}
