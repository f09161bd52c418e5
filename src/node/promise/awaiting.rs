//! `.await` on a promise. It always takes exactly one job, even if the promise has settled.

use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::Promise;
use super::settlement::{Core, Reaction};
use crate::node::Result;
use crate::node::queues::PromiseJob;
use crate::node::state::{self, State};
use crate::node::tracking::Caller;

/// The future that `.await` makes of a [`Promise`].
#[must_use = "a future does nothing until it is awaited"]
pub struct Await<T: 'static> {
    promise: Option<Promise<T>>,
    /// The address of the task or the waker that the promise will wake, or 0.
    subscriber: usize,
    caller: Caller,
}

impl<T: Clone> IntoFuture for Promise<T> {
    type Output = Result<T>;
    type IntoFuture = Await<T>;

    #[inline]
    #[track_caller]
    fn into_future(self) -> Await<T> {
        Await { promise: Some(self), subscriber: 0, caller: Location::caller() }
    }
}

/// JavaScript's `await value`: gives `value` back after one job, so that other microtasks get a turn.
///
/// ```
/// use phaseloop::node::{self, await_value, spawn};
///
/// node::run(|| {
///     spawn(async {
///         await_value(()).await?;
///         println!("second");
///         Ok(())
///     });
///     println!("first");
/// });
/// ```
#[track_caller]
pub fn await_value<T: Clone>(value: T) -> Await<T> {
    let caller = Location::caller();
    let wrapper = state::with(|rt| {
        let wrapper = Promise::pending(Core::new(rt, rt.tasks.running_promise(), caller));
        wrapper.settle(rt, Ok(value));
        wrapper
    });
    wrapper.into_future()
}

impl<T: Clone> Future for Await<T> {
    type Output = Result<T>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let has_waited = self.subscriber != 0;
        match self.promise.take_if(|promise| has_waited && !promise.is_pending()) {
            Some(promise) => Poll::Ready(promise.into_outcome()),
            None => {
                state::with(|rt| self.subscribe(rt, cx.waker()));
                Poll::Pending
            }
        }
    }
}

impl<T: Clone> Await<T> {
    /// The task itself is the reaction, so the promise's job polls it with no waker in between.
    #[inline]
    fn subscribe(&mut self, rt: &State, waker: &Waker) {
        let promise = self.promise.as_ref().expect("a promise was awaited again after it had answered");
        let Some(task) = rt.tasks.owner_of(waker) else { return self.subscribe_waker(rt, waker) };
        if std::mem::replace(&mut self.subscriber, Rc::as_ptr(&task).addr()) != self.subscriber {
            if !rt.is_plain() {
                task.resume_as_promise(rt, promise.0.core.resource().map(|awaited| awaited.id), self.caller);
            }
            promise.subscribe(rt, task);
        }
    }

    /// A combinator such as `FuturesUnordered` polls with wakers of its own.
    #[cold]
    fn subscribe_waker(&mut self, rt: &State, waker: &Waker) {
        rt.expect_running();
        let address = waker.data().addr() | 1;
        if let Some(promise) = self.promise.as_ref().filter(|_| address != self.subscriber) {
            promise.subscribe(rt, Rc::new(WakeOther(waker.clone())));
        }
        self.subscriber = address;
    }
}

struct WakeOther(Waker);

impl<T> Reaction<T> for WakeOther {
    fn trigger(self: Rc<Self>, rt: &State, _: &Promise<T>) {
        rt.queue_job(self);
    }
}

impl PromiseJob for WakeOther {
    fn run(self: Rc<Self>, _: &State) {
        self.0.wake_by_ref();
    }

    fn abandon(&self) {}
}
