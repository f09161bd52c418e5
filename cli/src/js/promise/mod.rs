//! JavaScript's `Promise`, on [`node::Promise`].
//!
//! Boa makes the promise of an async function by calling its own `%Promise%`. So the code of that constructor is
//! exchanged for ours, and every promise that a program sees is `node`'s. `catch`, `all`, `any` and the other
//! methods that the specification builds on the constructor and on `then` stay Boa's.

mod awaiting;
mod rejections;
mod resolving;
mod then;
mod waiters;

use std::cell::{Cell, OnceCell, RefCell};

use boa_engine::builtins::function::OrdinaryFunction;
use boa_engine::native_function::NativeFunctionObject;
use boa_engine::{
    Context, JsArgs, JsData, JsError, JsObject, JsResult, JsValue, NativeFunction, js_string,
};
use boa_gc::{Finalize, Trace};
use phaseloop::node::{self, hooks::AsyncId};

pub use self::awaiting::{
    prepare_await, prepare_iteration, prepare_pause, take_continuation, take_paused,
};
use self::rejections::Rejections;
use self::resolving::resolving_functions;
pub use self::resolving::{Capability, resolution};
pub use self::then::perform_then;
pub use self::waiters::Waiter;
use self::waiters::{Reaction, Waiters};
use super::contained_call;
use super::held::Held;
use super::{engine, errors, native, thrown};
use crate::program::Step;

/// Boa's static methods that make promises, and what a trace calls those promises.
const NAMED_METHODS: [(&str, &str); 7] = [
    ("all", "all"),
    ("allSettled", "all-settled"),
    ("any", "any"),
    ("race", "race"),
    ("reject", "rejected"),
    ("try", "promise"),
    ("withResolvers", "promise"),
];

/// How many of those, from the first, take a list of promises.
const COMBINATORS: usize = 4;

/// Stands in place of a name for a promise that no program sees, such as those inside `finally`.
pub const INTERNAL: &str = "";

/// The inside of a promise object. It is empty while the `init` hooks see the object.
#[derive(Default, Trace, Finalize, JsData)]
#[boa_gc(unsafe_empty_trace)]
struct PromiseData(OnceCell<node::Promise<Held>>);

/// What the promises of one run share.
#[derive(Default)]
pub struct Promises {
    /// The method that is making promises, if it does so through others.
    name: Cell<Option<&'static str>>,
    awaiting: RefCell<awaiting::State>,
    functions: awaiting::Functions,
    /// The closure that resumes the function which has just paused.
    paused: Cell<Option<Held>>,
    pub rejections: Rejections,
    pub waiters: Waiters,
    /// The result of the `Promise.all` or the like that is at work, and how many promises it has taken.
    combined: Cell<Option<(AsyncId, usize)>>,
}

impl Promises {
    /// Notes that the program's own code runs again, whose promises are not those of the method that called it.
    pub fn forget_name(&self) {
        self.name.set(None);
    }

    /// Notes a call of `then` on `promise`, which returns `derived`.
    fn note_then(&self, promise: &node::Promise<Held>, derived: AsyncId) {
        let name = self.name.get();
        let method = NAMED_METHODS[..COMBINATORS]
            .iter()
            .find(|method| Some(method.1) == name);
        let reaction = match method.zip(self.combined.get()) {
            Some((&(method, _), (result, index))) => {
                self.combined.set(Some((result, index + 1)));
                let waiter = (method != "race").then_some(Waiter::Combinator(method, index));
                Reaction {
                    waiter,
                    result: Some(result),
                }
            }
            None => Reaction {
                waiter: None,
                result: Some(derived),
            },
        };
        self.waiters.add(promise, reaction);
    }
}

/// Replaces Boa's promises with ours.
pub fn install(context: &mut Context) -> JsResult<()> {
    let intrinsic = context.intrinsics().constructors().promise();
    let constructor = intrinsic.constructor();
    let prototype = intrinsic.prototype();
    // This needs Boa's own promises, so it comes first.
    awaiting::install(context)?;

    native::exchange_code(
        &constructor,
        NativeFunction::from_fn_ptr(construct),
        context,
    );

    let methods: &[native::Method] = &[("then", 2, then::then), ("finally", 1, then::finally)];
    native::add_methods(&prototype, methods, false, context);
    let own_then = prototype.get(js_string!("then"), context)?;
    context.insert_data(OwnThen(own_then));
    native::add_methods(&constructor, &[("resolve", 1, resolve)], false, context);
    for (method, name) in NAMED_METHODS {
        let wrapper =
            move |boas: &JsObject, this: &JsValue, arguments: &[JsValue], context: &mut Context| {
                let outer = engine::with(|engine| engine.promises.combined.take());
                let result = with_name(name, || {
                    contained_call::call(boas, this, arguments, context)
                });
                engine::with(|engine| engine.promises.combined.set(outer));
                result
            };
        native::wrap_method(&constructor, method, wrapper, context)?;
    }
    Ok(())
}

/// `Promise.prototype.then`, as it was before the program could change it.
struct OwnThen(JsValue);

/// Has a trace call the promises that `work` makes `name`, unless an outer method has named them.
pub fn with_name<R>(name: &'static str, work: impl FnOnce() -> R) -> R {
    engine::with(|engine| {
        let outer = engine.promises.name.get();
        engine.promises.name.set(outer.or(Some(name)));
        let result = work();
        engine.promises.name.set(outer);
        result
    })
}

/// Calls `make`, which makes a promise that a trace calls `name`.
pub fn make_named<R>(
    name: &'static str,
    context: &mut Context,
    make: impl FnOnce() -> R,
) -> JsResult<R> {
    engine::lend(context, || {
        engine::with(|engine| {
            let step = match engine.promises.name.get().unwrap_or(name) {
                INTERNAL => Step::Internal,
                name => Step::Promise(name),
            };
            engine.host.show_step(step);
        });
        make()
    })
}

fn intrinsic_constructor(context: &Context) -> JsObject {
    context.intrinsics().constructors().promise().constructor()
}

/// Returns the promise inside `value`, if it is a promise object.
pub fn promise_of(value: &JsValue) -> Option<node::Promise<Held>> {
    value
        .as_object()?
        .downcast_ref::<PromiseData>()?
        .0
        .get()
        .cloned()
}

/// Makes the object of `promise`, or completes the one that the `init` hooks have seen.
pub fn new_object(promise: node::Promise<Held>, context: &Context) -> JsObject {
    let seen = engine::with(|engine| engine.resources.promise_object(promise.async_id()));
    let seen = seen.and_then(|object| object.get().as_object());
    let object = seen.unwrap_or_else(|| new_empty_object(context));
    if let Some(data) = object.downcast_ref::<PromiseData>() {
        data.0.get_or_init(|| promise);
    }
    object
}

/// Makes a promise object whose promise does not exist yet.
pub fn new_empty_object(context: &Context) -> JsObject {
    let prototype = context.intrinsics().constructors().promise().prototype();
    JsObject::new(context.root_shape(), prototype, PromiseData::default()).upcast()
}

/// Notes that `promise` is about to be rejected or to follow another, and so may be reported as unhandled.
pub fn watch(promise: &JsObject) {
    engine::with(|engine| engine.promises.rejections.watch(promise));
}

fn type_error(message: String) -> JsError {
    errors::type_error(&message)
}

/// Words a value as V8's messages about promises do.
fn describe(value: &JsValue) -> String {
    match (value.as_object(), value.as_string()) {
        (Some(_), _) => "#<Object>".into(),
        (_, Some(text)) => text.to_std_string_lossy(),
        _ => value.display().to_string(),
    }
}

/// `new Promise(executor)`
fn construct(
    new_target: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let Some(new_target) = new_target.as_object() else {
        let message = "Promise constructor cannot be invoked without 'new'";
        return Err(type_error(message.into()));
    };
    let executor = arguments.get_or_undefined(0);
    let Some(executor) = executor.as_callable() else {
        let executor = describe(executor);
        return Err(type_error(format!(
            "Promise resolver {executor} is not a function"
        )));
    };
    let prototype = new_target.get(js_string!("prototype"), context)?;

    // With no method at work, only an async function has Boa make a promise with an executor of its own.
    // That has no name, unlike a built-in function that the program passes, such as `setImmediate`.
    let executor_name = native::own_value(&executor, js_string!("name"));
    let has_name = executor_name.is_some_and(|name| name.to_boolean());
    let name = if has_name || executor.is::<OrdinaryFunction>() {
        "promise"
    } else {
        "async"
    };
    // A trace tells the library's own promises by their caller, so the call must be written here.
    let made = make_named(name, context, || node::Promise::with_resolvers());
    let Ok((promise, resolver)) = made else {
        return resolving::promise_after_the_end(&executor, context);
    };
    engine::with(|engine| {
        if engine.promises.name.get().unwrap_or(name) == "async" {
            let functions = &engine.promises.functions;
            functions.begin(awaiting::depth(context), promise.async_id());
        } else if engine.promises.name.get().is_some() && engine.promises.combined.get().is_none() {
            engine.promises.combined.set(Some((promise.async_id(), 0)));
        }
    });
    let object = new_object(promise, context);
    if let Some(prototype) = prototype.as_object() {
        object.set_prototype(Some(prototype));
    }
    let settle = Box::new(move |resolution| resolver.resolve_with(resolution));
    let [resolve, reject] = resolving_functions(&object, settle, context);
    let arguments = [resolve.into(), reject.clone().into()];
    let result = if executor.is::<NativeFunctionObject>() {
        executor.call(&JsValue::undefined(), &arguments, context)
    } else {
        contained_call::call(&executor, &JsValue::undefined(), &arguments, context)
    };
    if let Err(error) = result {
        let reason = thrown::value_of_js(error, context);
        reject.call(&JsValue::undefined(), &[reason], context)?;
    }
    Ok(object.into())
}

/// `Promise.resolve(value)`
fn resolve(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let Some(constructor) = this.as_object() else {
        return Err(type_error("PromiseResolve called on non-object".into()));
    };
    let value = arguments.get_or_undefined(0);
    with_name("resolved", || promise_resolve(&constructor, value, context))
}

/// PromiseResolve: returns `value` if it is a promise of `constructor`, or else a new one resolved with it.
fn promise_resolve(
    constructor: &JsObject,
    value: &JsValue,
    context: &mut Context,
) -> JsResult<JsValue> {
    if let Some(object) = value
        .as_object()
        .filter(|object| object.is::<PromiseData>())
        && object
            .get(js_string!("constructor"), context)?
            .as_object()
            .as_ref()
            == Some(constructor)
    {
        return Ok(value.clone());
    }
    if *constructor != intrinsic_constructor(context) {
        let capability = Capability::new(constructor, context)?;
        capability.settle(Ok(value.clone()), context)?;
        return Ok(capability.promise.into());
    }
    // To hooks, the promise that `await` wraps a value in is triggered by that of its function.
    let method = engine::with(|engine| engine.promises.name.get());
    let trigger = engine::with(|engine| match method {
        Some("await") => engine.promises.functions.get(awaiting::depth(context)),
        _ => None,
    });
    let (promise, resolver) = make_named("resolved", context, || {
        // No program sees the promise that a combinator puts a plain value in.
        if let Some("all" | "all-settled" | "any" | "race") = method {
            engine::with(|engine| engine.host.show_step(Step::Internal));
        }
        node::Promise::with_resolvers_triggered_by(trigger)
    })?;
    let object = new_object(promise, context);
    let resolution = resolution(&object, value, context);
    engine::lend_quietly(context, || resolver.resolve_with(resolution));
    Ok(object.into())
}

/// Makes a promise of the built-in class that a trace calls `name`, with its two functions.
pub fn new_capability(name: &'static str, context: &mut Context) -> JsResult<Capability> {
    with_name(name, || {
        Capability::new(&intrinsic_constructor(context), context)
    })
}

/// Returns `value` as a promise of the built-in class, as `await` takes it.
pub fn to_promise(value: &JsValue, context: &mut Context) -> JsResult<JsValue> {
    let constructor = intrinsic_constructor(context);
    with_name("await", || promise_resolve(&constructor, value, context))
}
