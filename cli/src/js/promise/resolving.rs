//! Resolving a promise: its two functions, thenables, and the promises of subclasses.

use std::cell::Cell;

use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, NativeFunction, js_string};
use boa_gc::{Finalize, Gc, GcRefCell, Trace};
use phaseloop::node::{Error, Resolution, Settle, Thenable};

use super::{OwnThen, Reaction, promise_of, type_error, watch};
use crate::js::contained_call;
use crate::js::errors::{has_proxy, inherited_property};
use crate::js::held::Held;
use crate::js::{callback, engine, native, thrown};
use crate::program::Work;

/// What a pair of resolving functions shares.
#[derive(Trace, Finalize)]
struct Shared {
    promise: JsObject,
    /// Absent once either has been called.
    #[unsafe_ignore_trace]
    settle: Cell<Option<Settle<Held>>>,
}

/// CreateResolvingFunctions: makes `resolve` and `reject` for `promise`.
pub fn resolving_functions(
    promise: &JsObject,
    settle: Settle<Held>,
    context: &Context,
) -> [JsObject; 2] {
    let shared = Gc::new(Shared {
        promise: promise.clone(),
        settle: Cell::new(Some(settle)),
    });
    [true, false].map(|is_resolve| {
        let code = NativeFunction::from_copy_closure_with_captures(
            move |_, arguments, shared: &Gc<Shared>, context| {
                if let Some(settle) = shared.settle.take() {
                    let value = arguments.get_or_undefined(0);
                    let resolution = if is_resolve {
                        resolution(&shared.promise, value, context)
                    } else {
                        rejection(&shared.promise, thrown::from_reason(value.clone(), context))
                    };
                    // Boa takes it that these never throw, and after the end there is nothing to settle.
                    _ = engine::lend(context, || settle(resolution));
                }
                Ok(JsValue::undefined())
            },
            shared.clone(),
        );
        native::function("", 1, code, context)
    })
}

/// Stands in for a new promise once the run has ended. Boa takes it that its own constructor never throws.
pub fn promise_after_the_end(executor: &JsObject, context: &mut Context) -> JsResult<JsValue> {
    let object = native::object(&[], context);
    let functions = resolving_functions(&object, Box::new(drop), context);
    executor.call(
        &JsValue::undefined(),
        &functions.map(JsValue::from),
        context,
    )?;
    Ok(object.into())
}

/// Decides what resolving `promise` with `value` means: the steps of a resolve function.
pub fn resolution(promise: &JsObject, value: &JsValue, context: &mut Context) -> Resolution<Held> {
    let Some(object) = value.as_object() else {
        return Resolution::Fulfill(Held::new(value.clone()));
    };
    let then = if object == *promise {
        Err(type_error(
            "Chaining cycle detected for promise #<Promise>".into(),
        ))
    } else {
        read_then(&object, context)
    };
    let then = match then {
        Ok(then) => then,
        Err(error) => return rejection(promise, thrown::from_js(error, context)),
    };
    if !then.is_callable() {
        return Resolution::Fulfill(Held::new(object));
    }
    match promise_of(value) {
        Some(leader) if is_plain_promise(&object, &then, context) => {
            watch(promise);
            let reaction = Reaction {
                waiter: None,
                result: promise_of(&promise.clone().into()).map(|follower| follower.async_id()),
            };
            engine::with(|engine| engine.promises.waiters.add(&leader, reaction));
            Resolution::Adopt(leader)
        }
        _ => Resolution::Follow(thenable(promise, object, then)),
    }
}

/// Returns the resolution that rejects `promise`.
pub fn rejection(promise: &JsObject, error: Error) -> Resolution<Held> {
    watch(promise);
    Resolution::Reject(error)
}

/// Returns whether calling `then` on `promise` would run none of the program's code.
fn is_plain_promise(promise: &JsObject, then: &JsValue, context: &Context) -> bool {
    let intrinsic = context.intrinsics().constructors().promise();
    let key = js_string!("constructor").into();
    let inherited = intrinsic.prototype().borrow().properties().get(&key);
    let constructor = JsValue::from(intrinsic.constructor());
    context
        .get_data::<OwnThen>()
        .is_some_and(|own| own.0 == *then)
        && promise.prototype() == Some(intrinsic.prototype())
        && !promise.borrow().properties().contains_key(&key)
        && inherited.is_some_and(|property| property.value() == Some(&constructor))
}

/// NewPromiseResolveThenableJob
fn thenable(promise: &JsObject, object: JsObject, then: JsValue) -> Thenable<Held> {
    let held = [promise.clone().into(), object.into(), then].map(|value: JsValue| Held::new(value));
    let ticket = callback::ticket(Work::PromiseJob);
    Thenable::new(move |settle| {
        ticket.redeem();
        let [promise, object, then] = held.map(|value| value.get());
        // What `then` throws goes to `reject`, so nothing is left to throw.
        _ = engine::enter(|context| {
            let promise = promise.to_object(context)?;
            let [resolve, reject] = resolving_functions(&promise, settle, context);
            let arguments = [resolve.into(), reject.clone().into()];
            if let Err(error) = then.to_object(context)?.call(&object, &arguments, context) {
                let reason = thrown::value_of_js(error, context);
                reject.call(&JsValue::undefined(), &[reason], context)?;
            }
            Ok(())
        });
    })
}

/// A PromiseCapability Record, for a constructor of the program's own.
pub struct Capability {
    pub promise: JsObject,
    pub resolve: JsObject,
    pub reject: JsObject,
}

impl Capability {
    /// NewPromiseCapability
    pub fn new(constructor: &JsObject, context: &mut Context) -> JsResult<Capability> {
        if !constructor.is_constructor() {
            return Err(type_error("#<Object> is not a constructor".into()));
        }
        type Functions = Gc<GcRefCell<[JsValue; 2]>>;
        let functions = Functions::default();
        let executor = NativeFunction::from_copy_closure_with_captures(
            |_, arguments, functions: &Functions, _| {
                if !functions.borrow().iter().all(JsValue::is_undefined) {
                    let message =
                        "Promise executor has already been invoked with non-undefined arguments";
                    return Err(type_error(message.into()));
                }
                *functions.borrow_mut() =
                    [0, 1].map(|index| arguments.get_or_undefined(index).clone());
                Ok(JsValue::undefined())
            },
            functions.clone(),
        );
        let executor = native::function("", 2, executor, context);
        let promise = constructor.construct(&[executor.into()], None, context)?;
        let functions = functions.borrow().each_ref().map(JsValue::as_callable);
        let [Some(resolve), Some(reject)] = functions else {
            return Err(type_error(
                "Promise resolve or reject function is not callable".into(),
            ));
        };
        Ok(Capability {
            promise,
            resolve,
            reject,
        })
    }

    /// Calls `resolve` with a value, or `reject` with a reason.
    pub fn settle(&self, outcome: Result<JsValue, JsValue>, context: &mut Context) -> JsResult<()> {
        let (function, argument) = match outcome {
            Ok(value) => (&self.resolve, value),
            Err(reason) => (&self.reject, reason),
        };
        function
            .call(&JsValue::undefined(), &[argument], context)
            .map(drop)
    }
}

/// Returns `object.then`, for a caller that takes in what a getter throws.
fn read_then(object: &JsObject, context: &mut Context) -> JsResult<JsValue> {
    // Each object that resolves a promise comes here, and only a getter or a proxy can throw.
    let key = js_string!("then").into();
    let has_getter =
        inherited_property(object, &key).is_some_and(|property| property.is_accessor_descriptor());
    if !has_getter && !has_proxy(object) {
        return object.get(key, context);
    }
    let read = NativeFunction::from_fn_ptr(|this, _, context| {
        this.to_object(context)?.get(js_string!("then"), context)
    });
    let read = native::function("", 0, read, context);
    contained_call::call(&read, &object.clone().into(), &[], context)
}
