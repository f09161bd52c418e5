//! `then` and `finally`.

use std::cell::OnceCell;
use std::rc::Rc;

use boa_engine::{
    Context, JsArgs, JsError, JsObject, JsResult, JsSymbol, JsValue, NativeFunction, js_string,
};
use phaseloop::node::{self, Resolution, hooks::AsyncId};

use super::resolving::{Capability, rejection, resolution};
use super::{
    INTERNAL, describe, intrinsic_constructor, make_named, new_object, promise_of, promise_resolve,
    type_error, with_name,
};
use crate::js::callback::{self, Ticket};
use crate::js::held::Held;
use crate::js::{engine, native, thrown};
use crate::program::Work;

/// The two arguments of one call of `then`, as far as they are functions.
struct Handlers {
    on_fulfilled: Option<Held>,
    on_rejected: Option<Held>,
    ticket: Ticket,
    /// The promise whose `then` it is.
    promise: AsyncId,
}

impl Handlers {
    fn new(promise: &node::Promise<Held>, arguments: &[JsValue]) -> Handlers {
        let handler = |index| {
            arguments
                .get_or_undefined(index)
                .as_callable()
                .map(Held::new)
        };
        Handlers {
            on_fulfilled: handler(0),
            on_rejected: handler(1),
            ticket: callback::ticket(Work::PromiseJob),
            promise: promise.async_id(),
        }
    }

    /// Returns what a trace calls the derived promise.
    fn name(&self) -> &'static str {
        match (&self.on_fulfilled, &self.on_rejected) {
            (Some(_), Some(_)) => "then-or-catch",
            (None, Some(_)) => "catch",
            _ => "then",
        }
    }

    /// Calls the handler for `outcome`. Without one, the outcome passes through.
    fn call(
        &self,
        outcome: node::Result<Held>,
        derived: &JsObject,
        context: &mut Context,
    ) -> node::Result<JsValue> {
        self.ticket.redeem();
        let derived = promise_of(&derived.clone().into()).map(|derived| derived.async_id());
        engine::with(|engine| {
            engine
                .promises
                .waiters
                .begin_reaction(self.promise, derived)
        });
        let (handler, argument) = match (outcome, &self.on_fulfilled, &self.on_rejected) {
            (Ok(value), Some(handler), _) => (handler, value.get()),
            (Err(error), _, Some(handler)) => (handler, thrown::value_of(&error, context)),
            (unhandled, ..) => return unhandled.map(|value| value.get()),
        };
        let handler = handler.get().as_object().expect("checked in `new`");
        handler
            .call(&JsValue::undefined(), &[argument], context)
            .map_err(|error| thrown::from_reason(thrown::value_of_js(error, context), context))
    }
}

/// `Promise.prototype.then`
pub fn then(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let Some(promise) = promise_of(this) else {
        let receiver = describe(this);
        return Err(type_error(format!(
            "Method Promise.prototype.then called on incompatible receiver {receiver}"
        )));
    };
    let constructor = species_constructor(&this.to_object(context)?, context)?;
    if constructor == intrinsic_constructor(context) {
        return perform_then(&promise, arguments, context);
    }

    let handlers = Handlers::new(&promise, arguments);
    let capability = with_name(handlers.name(), || Capability::new(&constructor, context))?;
    let derived = capability.promise.clone();
    if let Some(derived) = promise_of(&derived.clone().into()) {
        engine::with(|engine| engine.promises.note_then(&promise, derived.async_id()));
    }
    let held = [capability.promise, capability.resolve, capability.reject].map(Held::new);
    make_named(handlers.name(), context, || {
        promise.on_settled(move |outcome| {
            let settled = engine::enter(|context| {
                let [promise, resolve, reject] =
                    held.map(|object| object.get().as_object().expect("it was one"));
                let result = handlers.call(outcome, &promise, context);
                let result = result.map_err(|error| thrown::value_of(&error, context));
                Capability {
                    promise,
                    resolve,
                    reject,
                }
                .settle(result, context)
            });
            if let Err(error) = settled {
                node::throw_uncaught(error);
            }
            Resolution::Fulfill(())
        })
    })?;
    Ok(derived.into())
}

/// PerformPromiseThen, with a new promise of the built-in class for the result.
pub fn perform_then(
    promise: &node::Promise<Held>,
    handlers: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let handlers = Handlers::new(promise, handlers);
    // The reaction needs the derived promise's object, which exists only once the reaction does.
    let derived_object = Rc::new(OnceCell::<Held>::new());
    let later = derived_object.clone();
    let derived = make_named(handlers.name(), context, || {
        promise.on_settled(move |outcome| {
            let result = engine::enter(|context| {
                let derived = later
                    .get()
                    .expect("set before any job runs")
                    .get()
                    .to_object(context)?;
                Ok(match handlers.call(outcome, &derived, context) {
                    Ok(value) => resolution(&derived, &value, context),
                    Err(error) => rejection(&derived, error),
                })
            });
            result.unwrap_or_else(Resolution::Reject)
        })
    })?;
    engine::with(|engine| engine.promises.note_then(promise, derived.async_id()));
    let object = new_object(derived, context);
    derived_object.get_or_init(|| Held::new(object.clone()));
    Ok(object.into())
}

/// SpeciesConstructor: returns the class of the promises that are derived from `promise`.
fn species_constructor(promise: &JsObject, context: &mut Context) -> JsResult<JsObject> {
    let constructor = promise.get(js_string!("constructor"), context)?;
    if constructor.is_undefined() {
        return Ok(intrinsic_constructor(context));
    }
    let Some(constructor) = constructor.as_object() else {
        return Err(type_error(
            "The .constructor property is not an object".into(),
        ));
    };
    let species = constructor.get(JsSymbol::species(), context)?;
    if species.is_null_or_undefined() {
        return Ok(intrinsic_constructor(context));
    }
    species
        .as_constructor()
        .ok_or_else(|| type_error("object.constructor[Symbol.species] is not a constructor".into()))
}

/// `Promise.prototype.finally`
pub fn finally(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let Some(promise) = this.as_object() else {
        return Err(type_error(
            "Promise.prototype.finally called on non-object".into(),
        ));
    };
    let constructor = species_constructor(&promise, context)?;
    let on_finally = arguments.get_or_undefined(0);
    let handlers = [true, false].map(|is_fulfilled| match on_finally.as_callable() {
        Some(on_finally) => finally_handler(on_finally, &constructor, is_fulfilled, context),
        None => on_finally.clone(),
    });
    with_name("finally", || invoke_then(this, &handlers, context))
}

/// Makes a handler that calls `on_finally`, waits for its result, and then passes the first outcome on.
fn finally_handler(
    on_finally: JsObject,
    constructor: &JsObject,
    is_fulfilled: bool,
    context: &Context,
) -> JsValue {
    let code = NativeFunction::from_copy_closure_with_captures(
        move |_, arguments, (on_finally, constructor): &(JsObject, JsObject), context| {
            let result = on_finally.call(&JsValue::undefined(), &[], context)?;
            let pass_on = NativeFunction::from_copy_closure_with_captures(
                move |_, _, outcome: &JsValue, _| match is_fulfilled {
                    true => Ok(outcome.clone()),
                    false => Err(JsError::from_opaque(outcome.clone())),
                },
                arguments.get_or_undefined(0).clone(),
            );
            let pass_on = native::function("", 0, pass_on, context);
            with_name(INTERNAL, || {
                let cleanup = promise_resolve(constructor, &result, context)?;
                invoke_then(&cleanup, &[pass_on.into()], context)
            })
        },
        (on_finally, constructor.clone()),
    );
    native::function("", 1, code, context).into()
}

fn invoke_then(
    promise: &JsValue,
    handlers: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let then = promise
        .to_object(context)?
        .get(js_string!("then"), context)?;
    match then.as_callable() {
        Some(then) => then.call(promise, handlers, context),
        None => Err(type_error(format!("{} is not a function", describe(&then)))),
    }
}
