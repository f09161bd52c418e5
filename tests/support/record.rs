//! Noting what callbacks saw. Both types are `Copy`, so any number of `move` closures can share one.

use std::cell::{Cell, RefCell};
use std::sync::Mutex;

use phaseloop::uv::Loop;

#[derive(Clone, Copy)]
pub struct Count(&'static Cell<usize>);

impl Count {
    pub fn new() -> Count {
        Count(keep(Box::default()))
    }

    /// Adds one, and returns the new count.
    pub fn bump(self) -> usize {
        self.add(1)
    }

    pub fn add(self, amount: usize) -> usize {
        self.0.set(self.get() + amount);
        self.get()
    }

    pub fn get(self) -> usize {
        self.0.get()
    }

    /// A timer, watcher or close callback that counts its calls.
    pub fn callback(self) -> impl Fn(&Loop) + Copy {
        move |_| _ = self.bump()
    }
}

pub struct Log<T: 'static = &'static str>(&'static RefCell<Vec<T>>);

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Log<T> {}

impl<T> Log<T> {
    pub fn new() -> Log<T> {
        Log(keep(Box::default()))
    }

    pub fn push(self, entry: T) {
        self.0.borrow_mut().push(entry);
    }

    pub fn len(self) -> usize {
        self.0.borrow().len()
    }

    /// Empties the log.
    pub fn take(self) -> Vec<T> {
        self.0.take()
    }

    /// A timer, watcher or close callback that logs `entry` at each call.
    pub fn callback(self, entry: T) -> impl Fn(&Loop) + Clone
    where
        T: Clone,
    {
        move |_| self.push(entry.clone())
    }
}

/// Keeps `value` until the process ends. It stays reachable, so a leak checker reports only real leaks.
pub fn keep<T: ?Sized + 'static>(value: Box<T>) -> &'static T {
    static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let value = Box::leak(value);
    KEPT.lock().unwrap().push(std::ptr::from_ref(value).addr());
    value
}
