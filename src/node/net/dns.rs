//! Looking up a host's addresses.

use std::net::IpAddr;

use crate::node::{AsyncResource, Result, SystemError, with_loop};
use crate::uv::{self, Hints};

pub(super) fn lookup_cb(host: &str, done: impl FnOnce(Result<IpAddr>) + 'static) {
    lookup_all_cb(host, |found| done(found.map(|found| found[0])));
}

pub(super) fn lookup_all_cb(host: &str, done: impl FnOnce(Result<Vec<IpAddr>>) + 'static) {
    let (host, resource) = (host.to_owned(), AsyncResource::new("GETADDRINFOREQWRAP"));
    let (name, hints) = (host.clone(), Hints { transport: Some(uv::Transport::Stream), ..Hints::default() });
    let on_answer = move |_: &_, found: Result<std::io::Result<Vec<uv::AddrInfo>>, uv::WorkError>| {
        let found = found.unwrap_or_else(|error| Err(error.into()));
        let found = found.map(|found| found.iter().map(|info| info.address.ip()).collect());
        resource.make_callback(|| {
            done(found.map_err(|error| SystemError::new("getaddrinfo", name, error).into()))
        });
    };
    with_loop(|lp| lp.queue_work(move || uv::getaddrinfo(Some(&host), None, hints), on_answer));
}
