//! The time that Node takes to load a module or a file, which is often enough for a short timer to expire.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use super::Clock;

/// Each module that Node has not loaded at its start and that takes a millisecond or more: its name, the
/// milliseconds, and the module that it loads as well.
#[rustfmt::skip]
const MODULES: &[(&str, u64, &str)] = &[
    ("assert", 8, ""), ("assert/strict", 0, "assert"), ("child_process", 3, "net"), ("crypto", 6, "stream"),
    ("fs/promises", 5, ""), ("http", 4, "net"), ("https", 10, "http"), ("net", 3, "stream"), ("perf_hooks", 3, ""),
    ("readline", 3, ""), ("readline/promises", 0, "readline"), ("stream", 4, ""), ("stream/promises", 0, "stream"),
    ("worker_threads", 1, "stream"), ("zlib", 4, "stream"),
];

/// Finding, reading and compiling a file, and what each of its bytes adds.
const FILE: Duration = Duration::from_micros(200);
const BYTE: Duration = Duration::from_nanos(20);

/// The modules that a run has been charged for.
#[derive(Default)]
pub struct Loading(RefCell<HashSet<&'static str>>);

impl Clock {
    /// Charges for one of Node's modules, unless it has been loaded.
    pub fn charge_module(&self, name: &str) {
        let module = MODULES.iter().find(|module| module.0 == name);
        if let Some(&(name, ms, dependency)) = module
            && self.loading.0.borrow_mut().insert(name)
        {
            self.charge(Duration::from_millis(ms));
            self.charge_module(dependency);
        }
    }

    /// Charges for one of the program's files, of this many bytes.
    pub fn charge_file(&self, bytes: usize) {
        self.charge(FILE + BYTE * bytes as u32);
    }
}
