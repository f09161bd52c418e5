//! What the programs that are compared with Node print.

use std::cell::RefCell;

use phaseloop::node::net::Socket;
use phaseloop::node::{AsyncLocalStorage, runtime_local, set_immediate};

thread_local! {
    pub static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

struct Storage(AsyncLocalStorage<&'static str>);

impl Default for Storage {
    fn default() -> Self {
        Storage(AsyncLocalStorage::new())
    }
}

pub fn within<R>(context: &'static str, code: impl FnOnce() -> R) -> R {
    runtime_local::<Storage>().0.run(context, code)
}

pub fn log(text: impl std::fmt::Display) {
    let context = runtime_local::<Storage>().0.get().unwrap_or("-");
    LINES.with_borrow_mut(|lines| lines.push(format!("{text} [{context}]")));
}

pub fn later(turns: u32, socket: &Socket, callback: impl FnOnce(&Socket) + 'static) {
    let socket = socket.clone();
    if turns == 0 {
        callback(&socket)
    } else {
        _ = set_immediate(move || later(turns - 1, &socket, callback))
    }
}
