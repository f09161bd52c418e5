//! The phased loop and its handles: libuv, in Rust.
//!
//! A [`Loop`] owns its handles. You hold small `Copy` ids such as [`Timer`], and pass the loop to
//! their methods. Callbacks get the loop too, and may do anything to any handle. A handle lives until
//! it is [closed](Handle::close) or the loop is dropped.
//!
//! ```
//! use phaseloop::uv::{Loop, RunMode};
//! use std::time::Duration;
//!
//! let lp = Loop::new()?;
//! let timer = lp.timer();
//! timer.start(&lp, Duration::from_millis(10), None, move |lp| timer.close(lp, |_| println!("closed")))?;
//! lp.run(RunMode::Default)?;
//! # Ok::<(), std::io::Error>(())
//! ```

// Until the I/O handles use the whole of `Driver`.
#![allow(dead_code)]

mod bell;
mod choices;
mod clock;
mod close;
mod error;
mod event_loop;
mod handle;
mod handle_fd;
mod listener;
mod observer;
mod pending;
mod poll_phase;
mod poller;
mod pool;
mod stream;
mod sys;
mod table;
mod timer;
mod wake;
mod watcher;

pub use choices::{Choices, ClockRead, PoolChoice};
pub use clock::Clock;
pub use error::{ErrorCode, error_message, error_name};
pub use event_loop::{Loop, RunMode};
pub use handle::{Handle, Kind};
pub use observer::{Event, Phase};
pub use pool::{Work, WorkError};
pub use stream::{
    FdKind, Incoming, IpFamily, KeepAlive, Pipe, SocketAccess, Stream, Tcp, TcpBindOptions, Tty, TtyMode,
    WindowSize,
};
pub use timer::Timer;
pub use wake::{Wake, WakeSender};
pub use watcher::Watcher;

/// The error that libuv reports with this `errno`.
#[cold]
fn os_error(errno: i32) -> std::io::Error {
    std::io::Error::from_raw_os_error(errno)
}
