//! The steps on promises that the specification takes without looking anything up.

use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsValue};
use phaseloop::node::Promise;

use crate::js::{engine, errors, native, promise, thrown};

pub fn make(context: &Context) -> JsObject {
    native::object(
        &[
            ("toPromise", 1, to_promise),
            ("performThen", 3, perform_then),
            ("rejected", 1, rejected),
            ("named", 2, named),
            ("awaitingFrames", 1, awaiting_frames),
        ],
        context,
    )
}

fn to_promise(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    promise::to_promise(arguments.get_or_undefined(0), context)
}

fn perform_then(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    match promise::promise_of(arguments.get_or_undefined(0)) {
        Some(promise) => promise::perform_then(&promise, &arguments[1..], context),
        None => Ok(JsValue::undefined()),
    }
}

fn rejected(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let reason = thrown::from_reason(arguments.get_or_undefined(0).clone(), context);
    let rejected = engine::lend(context, || Promise::reject(reason))?;
    let object = promise::new_object(rejected, context);
    promise::watch(&object);
    Ok(object.into())
}

fn named(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let name = match &*native::text(arguments.get_or_undefined(0), context)? {
        "sleep" => "sleep",
        "immediate" => "immediate",
        _ => "io",
    };
    let make = arguments.get_or_undefined(1).to_object(context)?;
    promise::with_name(name, || make.call(&JsValue::undefined(), &[], context))
}

fn awaiting_frames(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let promise = promise::promise_of(arguments.get_or_undefined(0));
    let frames = promise.map(|promise| errors::awaiting_frames(promise.async_id(), context));
    Ok(JsString::from(frames.unwrap_or_default()).into())
}
