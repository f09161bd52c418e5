//! `await`, as a job in `node`'s microtask queue.
//!
//! Boa suspends a function, and hands the two closures that resume it to the promise that was awaited. That must be
//! a promise of Boa's own kind. So the rewritten text awaits a decoy, and notes the real promise on the way. The
//! closures pass through a host hook, where [`take_continuation`] hands them to the real promise. The job that Boa
//! queues for the decoy is never run.

use std::cell::{Cell, RefCell};

use boa_engine::builtins::iterable::create_iter_result_object;
use boa_engine::object::builtins::JsPromise;
use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, NativeFunction, js_string};
use phaseloop::node::{self, hooks::AsyncId};

use super::{Reaction, Waiter, intrinsic_constructor, promise_of, to_promise};
use crate::js::code::Position;
use crate::js::held::Held;
use crate::js::{callback, engine, errors, follow, modules, native, thrown};
use crate::program::{Step, Work};

/// The `await` that is under way.
#[derive(Default)]
pub struct State {
    promise: Option<node::Promise<Held>>,
    position: Option<Position>,
    /// The first closure, until the second has come.
    on_fulfilled: Option<Held>,
    /// Whether the engine itself will resume the function, and no promise.
    is_pause: bool,
    /// If `yield*` is passing on a `return`, the function that makes an iterator's result of the awaited value.
    to_result: Option<Held>,
}

/// The promise of each async function that is running. That of an async generator is its present request's.
#[derive(Default)]
pub struct Functions {
    by_depth: RefCell<Vec<Option<AsyncId>>>,
    /// Whether the next promise is that of a request, which is made before the generator has a frame.
    is_request_next: Cell<bool>,
}

impl Functions {
    /// Notes a promise that Boa has made for a function or a request, while `depth` frames were running.
    pub fn begin(&self, depth: usize, promise: AsyncId) {
        self.set(
            depth + usize::from(self.is_request_next.take()),
            Some(promise),
        );
    }

    /// Notes the promise of the function that begins or resumes at `depth`.
    fn set(&self, depth: usize, promise: Option<AsyncId>) {
        let mut promises = self.by_depth.borrow_mut();
        promises.resize(depth, None);
        promises.push(promise);
    }

    /// Returns the promise of the function at `depth`.
    pub fn get(&self, depth: usize) -> Option<AsyncId> {
        *self.by_depth.borrow().get(depth)?
    }
}

/// Returns how many frames are running.
pub fn depth(context: &Context) -> usize {
    // The hint is exact, and needs no walk.
    context.stack_trace().size_hint().0
}

/// The decoy of every `await` in the text.
struct Decoy(JsObject);

/// Makes the decoy, and has an async generator's `return` await its argument in the same way.
pub fn install(context: &mut Context) -> JsResult<()> {
    let decoy = new_decoy(context)?;
    let constructor = intrinsic_constructor(context);
    native::define(&decoy, js_string!("constructor"), constructor, false);
    context.insert_data(Decoy(decoy));

    let prototype = context.intrinsics().objects().async_generator();
    let wrapper =
        |boas: &JsObject, this: &JsValue, arguments: &[JsValue], context: &mut Context| {
            let decoy = late_decoy(arguments.get_or_undefined(0), context)?;
            request(boas, this, &[decoy.into()], context)
        };
    native::wrap_method(&prototype, "next", request, context)?;
    native::wrap_method(&prototype, "throw", request, context)?;
    native::wrap_method(&prototype, "return", wrapper, context)
}

/// Calls Boa's `next`, `throw` or `return` of an async generator.
fn request(
    boas: &JsObject,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    engine::with(|engine| engine.promises.functions.is_request_next.set(true));
    boas.call(this, arguments, context)
}

/// Makes a promise of Boa's that is fulfilled already, and so keeps no reaction.
fn new_decoy(context: &mut Context) -> JsResult<JsObject> {
    let (decoy, functions) = JsPromise::new_pending(context);
    functions
        .resolve
        .call(&JsValue::undefined(), &[], context)?;
    JsValue::from(decoy).to_object(context)
}

/// Makes a decoy for a value that Boa will await at some later time. It reads `constructor` just then.
fn late_decoy(value: &JsValue, context: &mut Context) -> JsResult<JsObject> {
    let getter = NativeFunction::from_copy_closure_with_captures(
        |_, _, value: &JsValue, context| {
            prepare_await(value, None, context)?;
            Ok(intrinsic_constructor(context).into())
        },
        value.clone(),
    );
    let decoy = new_decoy(context)?;
    let property = PropertyDescriptor::builder()
        .get(native::function("", 0, getter, context))
        .set(JsValue::undefined())
        .enumerable(false)
        .configurable(false);
    decoy.insert_property(js_string!("constructor"), property);
    Ok(decoy)
}

/// Notes that `value` is about to be awaited, and returns what Boa must await in its place.
pub fn prepare_await(
    value: &JsValue,
    position: Option<Position>,
    context: &mut Context,
) -> JsResult<JsValue> {
    engine::with(|engine| {
        engine.check_running()?;
        let promise = promise_of(&to_promise(value, context)?);
        engine.promises.awaiting.replace(State {
            promise,
            position,
            ..State::default()
        });
        Ok(decoy(context))
    })
}

fn decoy(context: &Context) -> JsValue {
    let decoy = context.get_data::<Decoy>().expect("it is installed");
    decoy.0.clone().into()
}

/// Returns what a function must await to pause, as a module does at its start.
///
/// [`take_paused`] then gives the way to resume it.
pub fn prepare_pause(context: &Context) -> JsValue {
    engine::with(|engine| engine.promises.awaiting.borrow_mut().is_pause = true);
    decoy(context)
}

/// Returns the function that resumes the one which has just paused.
pub fn take_paused() -> JsResult<Held> {
    engine::with(|engine| {
        engine.check_running()?;
        engine
            .promises
            .paused
            .take()
            .ok_or_else(errors::stack_overflow)
    })
}

/// Wraps an iterable of `for await` or `yield*`, so that what Boa awaits of it goes through [`prepare_await`].
pub fn prepare_iteration(
    iterable: &JsValue,
    position: Option<Position>,
    is_delegation: bool,
    context: &mut Context,
) -> JsResult<JsValue> {
    let prepare = NativeFunction::from_copy_closure(move |_, arguments, context| {
        let decoy = prepare_await(arguments.get_or_undefined(0), position, context)?;
        let to_result = arguments.get_or_undefined(1).as_callable().map(Held::new);
        engine::with(|engine| engine.promises.awaiting.borrow_mut().to_result = to_result);
        Ok(decoy)
    });
    let prepare = native::function("", 1, prepare, context);
    let arguments = [iterable.clone(), prepare.into(), is_delegation.into()];
    modules::call("async_iteration", "wrapIterable", &arguments, context)
}

/// Takes one of the two closures that resume a function. With the second, the function waits for the real promise.
pub fn take_continuation(closure: &JsObject, context: &mut Context) {
    let state = engine::with(|engine| engine.promises.awaiting.take());
    if state.is_pause {
        return engine::with(|engine| engine.promises.paused.set(Some(Held::new(closure.clone()))));
    }
    let Some(promise) = state.promise else {
        return;
    };
    let position = state.position;
    let closure = Held::new(closure.clone());
    let Some(on_fulfilled) = state.on_fulfilled else {
        let state = State {
            promise: Some(promise),
            on_fulfilled: Some(closure),
            ..state
        };
        engine::with(|engine| engine.promises.awaiting.replace(state));
        return;
    };
    let to_result = state.to_result;
    let move_to_await = move |step| {
        if let Some(position) = position {
            engine::with(|engine| engine.move_to(position, step));
        }
    };
    move_to_await(Step::Action);
    let paused = follow::before_await(context);
    let ticket = callback::ticket(Work::PromiseJob);
    let function = engine::with(|engine| engine.promises.functions.get(depth(context)));
    let reaction = Reaction {
        waiter: position.map(Waiter::Await),
        result: function,
    };
    engine::with(|engine| engine.promises.waiters.add(&promise, reaction));
    let awaited = promise.async_id();
    engine::lend_quietly(context, || {
        promise.resume_with(move |outcome| {
            ticket.redeem();
            engine::with(|engine| engine.promises.waiters.begin_reaction(awaited, function));
            move_to_await(Step::Resume);
            // What the function throws rejects its promise, so nothing is left to throw.
            _ = engine::enter(|context| {
                // An iterator's result comes with its `done`.
                let outcome = match (outcome, to_result) {
                    (Ok(value), None) => Ok((None, value.get())),
                    (Ok(value), Some(to_result)) => read_result(&to_result, value.get(), context)
                        .map(|(is_done, value)| (Some(is_done), value))
                        .map_err(|error| thrown::value_of_js(error, context)),
                    (Err(error), _) => Err(thrown::value_of(&error, context)),
                };
                engine::with(|engine| engine.promises.functions.set(depth(context) + 1, function));
                follow::before_resuming(paused, context);
                match outcome {
                    Ok((None, value)) => call(&on_fulfilled, value, context),
                    Ok((Some(is_done), value)) => {
                        resume_returning(&on_fulfilled, is_done, value, context)
                    }
                    Err(reason) => call(&closure, reason, context),
                }
            });
        });
    });
    follow::pause(paused);
}

fn call(function: &Held, argument: JsValue, context: &mut Context) -> JsResult<JsValue> {
    let function = function.get().to_object(context)?;
    function.call(&JsValue::undefined(), &[argument], context)
}

/// Returns the `done` and the `value` of what `to_result` makes of `awaited`.
fn read_result(
    to_result: &Held,
    awaited: JsValue,
    context: &mut Context,
) -> JsResult<(bool, JsValue)> {
    let result = call(to_result, awaited, context)?.to_object(context)?;
    let is_done = result.get(js_string!("done"), context)?.to_boolean();
    Ok((is_done, result.get(js_string!("value"), context)?))
}

/// Resumes a `yield*` with the result of the inner `return`.
///
/// Boa awaits a final value once more, and V8 does not. So that `await` is a pause, which ends at once.
fn resume_returning(
    resume: &Held,
    is_done: bool,
    value: JsValue,
    context: &mut Context,
) -> JsResult<JsValue> {
    if !is_done {
        return call(
            resume,
            create_iter_result_object(value, false, context),
            context,
        );
    }
    let result = create_iter_result_object(prepare_pause(context), true, context);
    call(resume, result, context)?;
    call(&take_paused()?, value, context)
}
