//! Tasks: Rust's `async` blocks as JavaScript's async functions.
//!
//! A suspended task belongs to whatever can resume it: the promise that it awaits, a [`TaskWaker`], or
//! the runtime on behalf of a standard [`Waker`]. When the last of those is gone, so is the task.

mod waker;

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};

pub use self::waker::TaskWaker;
use self::waker::{Parking, WakerSlot};
use super::context::Scope;
use super::hooks::{AsyncId, PROMISE};
use super::observer::{Event, Job};
use super::promise::{Abandon, Reaction, Registration, Settler};
use super::queues::PromiseJob;
use super::state::{self, State};
use super::tracking::Caller;
use super::{Promise, Resolution, Result};
use crate::uv;

/// Finished tasks are kept for reuse, up to this many, so a spawn allocates only its future and its promise.
const MOST_SPARES: usize = 32;

/// Calls an async function: runs `future` up to its first `.await` at once, and gives a promise of its result.
///
/// Any future works. One that another task or thread wakes resumes as a microtask, and keeps the loop
/// alive until then. One that wakes itself waits for the next iteration.
///
/// ```
/// use phaseloop::node::{self, sleep, spawn};
/// use std::time::Duration;
///
/// async fn double(n: u32) -> node::Result<u32> {
///     sleep(Duration::from_millis(1)).await?;
///     Ok(n * 2)
/// }
///
/// node::run(|| {
///     spawn(async {
///         // JavaScript's `await double(21)`.
///         assert_eq!(spawn(double(21)).await?, 42);
///         Ok(())
///     });
/// });
/// ```
#[inline]
#[track_caller]
pub fn spawn<T: Clone>(future: impl Future<Output = Result<T>> + 'static) -> Promise<T> {
    start(future, true, Location::caller())
}

/// Like [`spawn`], for a background task: a waker that it has handed out does not keep the loop alive.
#[track_caller]
pub fn spawn_unref<T: Clone>(future: impl Future<Output = Result<T>> + 'static) -> Promise<T> {
    start(future, false, Location::caller())
}

/// Like [`spawn`], for an async function that may return a promise without awaiting it.
#[track_caller]
pub fn spawn_resolving<T: Clone>(future: impl Future<Output = Resolution<T>> + 'static) -> Promise<T> {
    start(future, true, Location::caller())
}

#[inline]
fn start<T: Clone>(
    future: impl Future<Output: Into<Resolution<T>>> + 'static,
    is_referenced: bool,
    caller: Caller,
) -> Promise<T> {
    state::with(|rt| {
        let (promise, settler) = Settler::new(rt, caller);
        let body = Box::pin(async move {
            let resolution = future.await.into();
            state::with(|rt| settler.resolve(rt, resolution));
        });
        rt.start_task(body, Origin { promise: promise.async_id(), caller, is_referenced });
        promise
    })
}

type Body = Pin<Box<dyn Future<Output = ()>>>;

#[derive(Clone, Copy)]
struct Origin {
    promise: AsyncId,
    caller: Caller,
    is_referenced: bool,
}

pub(super) struct Task {
    /// Absent while it is polled, and once it has finished.
    body: Cell<Option<Body>>,
    /// The scope that it will resume in.
    scope: RefCell<Scope>,
    origin: Cell<Origin>,
    waker: WakerSlot,
    registration: Cell<Option<Registration>>,
}

pub(super) struct Tasks {
    /// The task that is being polled.
    running: RefCell<Option<Rc<Task>>>,
    spares: RefCell<Vec<Rc<Task>>>,
    parking: Parking,
}

impl State {
    fn start_task(&self, body: Body, origin: Origin) {
        let spare = self.tasks.spares.borrow_mut().pop();
        let task = spare.unwrap_or_else(|| self.new_task(origin));
        task.origin.set(origin);
        if let Some(task) = self.poll_task(task, body) {
            task.suspend(self, self.current_context());
        }
    }

    fn new_task(&self, origin: Origin) -> Rc<Task> {
        let task = Rc::new(Task {
            body: Cell::new(None),
            scope: RefCell::default(),
            origin: Cell::new(origin),
            waker: WakerSlot::default(),
            registration: Cell::new(None),
        });
        task.registration.set(Some(Registration::new(self, &task)));
        task
    }

    /// Gives the task back if it has not finished.
    #[inline]
    fn poll_task(&self, task: Rc<Task>, mut body: Body) -> Option<Rc<Task>> {
        let waker = task.waker.lend(self);
        let outer = self.tasks.running.replace(Some(task));
        let is_finished = body.as_mut().poll(&mut Context::from_waker(waker.as_waker())).is_ready();
        let task = self.tasks.running.replace(outer).expect("nested polls put it back");
        if is_finished {
            drop(body);
            self.retire(task, waker);
            return None;
        }
        task.body.set(Some(body));
        task.wait_for_waker(self, waker);
        Some(task)
    }

    #[inline]
    fn retire(&self, task: Rc<Task>, waker: waker::Lent) {
        task.forget_waker(waker);
        task.scope.take();
        let mut spares = self.tasks.spares.borrow_mut();
        if Rc::strong_count(&task) == 1 && spares.len() < MOST_SPARES {
            spares.push(task);
        }
    }
}

impl Task {
    #[inline]
    fn suspend(&self, rt: &State, context: Scope) {
        if rt.is_plain() {
            self.scope.replace(context);
        } else {
            self.suspend_tracked(rt, &context);
        }
    }

    #[cold]
    fn suspend_tracked(&self, rt: &State, context: &Scope) {
        if self.scope.borrow().resource().is_none() {
            let Origin { promise, caller, .. } = self.origin.get();
            self.resume_as_promise(rt, Some(promise), caller);
        }
        let resource = self.scope.borrow().resource();
        self.scope.replace(context.with_resource(resource));
    }

    /// To hooks, the rest of an async function is one more promise, which the awaited one triggers.
    #[cold]
    pub(super) fn resume_as_promise(&self, rt: &State, awaited: Option<AsyncId>, caller: Caller) {
        // A task that waits for several things at once still resumes only once.
        if self.scope.borrow().resource().is_none() {
            let scope = rt.new_tracked_scope(PROMISE, awaited, caller);
            // Without a promise to await, the task's own stands in as the trigger.
            let awaited = awaited.filter(|&promise| promise != self.origin.get().promise);
            self.scope.replace(rt.waiting(scope, awaited, Job::Resume));
        }
    }

    #[inline]
    fn queue(self: Rc<Self>, rt: &State) {
        rt.emit(|| Event::JobQueued(self.scope.borrow().resource().unwrap_or_default().id, Job::Resume));
        rt.queue_job(self);
    }
}

impl<T> Reaction<T> for Task {
    #[inline]
    fn trigger(self: Rc<Self>, rt: &State, _: &Promise<T>) {
        self.queue(rt);
    }
}

impl PromiseJob for Task {
    fn run(self: Rc<Self>, rt: &State) {
        let Some(body) = self.body.take() else { return };
        let outer = rt.enter(self.scope.take());
        let unfinished = rt.ending(PROMISE, rt.poll_task(self, body));
        let context = rt.leave(outer);
        if let Some(task) = unfinished {
            task.suspend(rt, context);
        }
    }

    /// It may be waiting for something else as well. If not, it drops with its last reference.
    fn abandon(&self) {}
}

impl Abandon for Task {
    fn abandon_for_good(&self) {
        self.registration.take();
        self.body.take();
        self.scope.take();
    }
}

impl Tasks {
    pub(super) const fn new() -> Tasks {
        Tasks { running: RefCell::new(None), spares: RefCell::new(Vec::new()), parking: Parking::new() }
    }

    /// The running task, if this is its own waker and not a combinator's.
    #[inline]
    pub(super) fn owner_of(&self, waker: &Waker) -> Option<Rc<Task>> {
        self.running.borrow().as_ref().filter(|task| task.waker.is(waker)).cloned()
    }

    pub(super) fn running_promise(&self) -> Option<AsyncId> {
        self.running.borrow().as_ref().map(|task| task.origin.get().promise).filter(|&id| id != AsyncId::NONE)
    }

    pub(super) fn attach(&self, lp: &uv::Loop) {
        self.parking.attach(lp);
    }

    pub(super) fn detach(&self) {
        self.parking.detach();
    }

    /// Returns whether there were any.
    pub(super) fn clear(&self) -> bool {
        self.running.take();
        self.spares.take();
        self.parking.clear()
    }
}
