//! The checks that the rewritten text calls, which throw V8's error before Boa can throw its own.
//!
//! `rewrite/guards.rs` shows where each is called. All but `nullish` return the value that they check.

use boa_engine::object::builtins::JsProxy;
use boa_engine::property::PropertyKey;
use boa_engine::{
    Context, JsArgs, JsError, JsNativeError, JsObject, JsResult, JsString, JsSymbol, JsValue,
    js_string,
};

use super::values::{describe, has_proxy, inherited_property, key_text, not_iterable};
use super::{adopt, frames, stack, type_error};
use crate::js::held::Held;
use crate::js::timing::bulk;
use crate::js::{engine, modules, native, polyfills, strings};

const CHECKS: &[native::Method] = &[
    ("caught", 1, caught),
    ("nullish", 1, nullish),
    ("iterable", 2, iterable),
    ("elements", 2, elements),
    ("asyncIterable", 2, async_iterable),
    ("spreadable", 2, spreadable),
    ("destructurable", 2, destructurable),
    ("extendable", 1, extendable),
    ("searchable", 2, searchable),
    ("divisor", 1, polyfills::divisor),
    ("enumerable", 1, polyfills::enumerable),
    ("exponent", 1, polyfills::exponent),
    ("append", 2, strings::append),
    ("field", 3, polyfills::field),
    ("power", 2, polyfills::power),
    ("primitive", 2, polyfills::primitive),
    ("rename", 2, polyfills::rename),
    ("scope", 0, |_, _, context| {
        modules::call("disposal", "newScope", &[], context)
    }),
];

/// V8 puts arguments on its stack, which holds a few less than this.
const MOST_ARGUMENTS: f64 = 126_000.0;

/// The prototype that has the checks.
struct Checks(JsObject);

/// Makes the `module` parameter for one text, with the checks as its methods.
pub fn new_hooks(context: &mut Context) -> JsObject {
    if !context.has_data::<Checks>() {
        let checks = native::object(CHECKS, context);
        context.insert_data(Checks(checks));
    }
    let hooks = native::object(&[], context);
    hooks.set_prototype(context.get_data::<Checks>().map(|checks| checks.0.clone()));
    native::define(&hooks, js_string!("target"), JsValue::undefined(), false);
    hooks
}

fn caught(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    adopt(arguments.get_or_undefined(0), context);
    Ok(arguments.get_or_undefined(0).clone())
}

/// Returns a stand-in for null or undefined. It throws only when it is used, and so knows the key.
fn nullish(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let target = JsObject::with_null_proto();
    native::define(
        &target,
        js_string!("value"),
        arguments.get_or_undefined(0).clone(),
        false,
    );
    // Boa has a position for this call, and not always for the use.
    native::define(
        &target,
        js_string!("calls"),
        stack::present_calls(context),
        false,
    );
    let stand_in = JsProxy::builder(target)
        .get(|_, arguments, context| fail_on_use(arguments, cannot_read, context))
        .set(|_, arguments, context| {
            let words = |value: &str, key: &PropertyKey| {
                format!(
                    "Cannot set properties of {value} (setting '{}')",
                    key_text(key)
                )
            };
            fail_on_use(arguments, words, context)
        })
        .delete_property(|_, arguments, context| {
            fail_on_use(
                arguments,
                |_, _| "Cannot convert undefined or null to object".into(),
                context,
            )
        });
    Ok(stand_in.build(context)?.into())
}

/// Returns V8's message for reading `key` of null or undefined.
pub fn cannot_read(value: &str, key: &PropertyKey) -> String {
    if *key == PropertyKey::from(JsSymbol::iterator()) {
        return super::values::type_not_iterable(if value == "null" {
            "object null"
        } else {
            value
        });
    }
    format!(
        "Cannot read properties of {value} (reading '{}')",
        key_text(key)
    )
}

/// Throws from a trap of a stand-in, whose `arguments` are its target and the key.
fn fail_on_use(
    arguments: &[JsValue],
    words: fn(&str, &PropertyKey) -> String,
    context: &mut Context,
) -> JsResult<JsValue> {
    let target = arguments.get_or_undefined(0).to_object(context)?;
    let key = arguments.get_or_undefined(1).to_property_key(context)?;
    let value = describe(&target.get(js_string!("value"), context)?, context);
    let calls = target
        .get(js_string!("calls"), context)?
        .to_object(context)?;
    let error = JsNativeError::typ()
        .with_message(words(&value, &key))
        .into_opaque(context);
    stack::attach(&error, &calls, None, context);
    if let Some(position) = frames::user_position(&frames::of(&calls, context)) {
        engine::with(|engine| {
            engine
                .errors
                .latest
                .replace(Some((Held::new(error.clone()), position)))
        });
    }
    Err(JsError::from_opaque(error.into()))
}

/// Returns whether `value` surely has no method for `symbol`. It leaves getters and proxies to Boa.
fn lacks(value: &JsValue, symbol: JsSymbol, context: &mut Context) -> bool {
    let Ok(object) = value.to_object(context) else {
        return true;
    };
    match inherited_property(&object, &symbol.into()) {
        Some(property) if property.value().is_none_or(JsValue::is_callable) => false,
        _ => !has_proxy(&object),
    }
}

/// Splits the arguments of a check into the value and V8's words for its expression.
fn value_and_subject(arguments: &[JsValue]) -> (&JsValue, impl Fn() -> Option<String>) {
    let subject = || {
        arguments
            .get(1)?
            .as_string()
            .as_ref()
            .map(JsString::to_std_string_lossy)
    };
    (arguments.get_or_undefined(0), subject)
}

fn iterable(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (value, subject) = value_and_subject(arguments);
    if !lacks(value, JsSymbol::iterator(), context) {
        return Ok(value.clone());
    }
    Err(type_error(&match subject() {
        Some(subject) => format!("{subject} is not iterable"),
        None => not_iterable(value, context),
    }))
}

/// Like [`iterable`], and counts the steps of spreading the value.
fn elements(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let value = iterable(this, arguments, context)?;
    bulk::before_spread(&value)?;
    Ok(value)
}

fn async_iterable(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (value, subject) = value_and_subject(arguments);
    if value.is_null_or_undefined() {
        return Err(type_error(&cannot_read(
            &describe(value, context),
            &JsSymbol::async_iterator().into(),
        )));
    }
    if lacks(value, JsSymbol::async_iterator(), context)
        && lacks(value, JsSymbol::iterator(), context)
    {
        return Err(type_error(&format!(
            "{} is not async iterable",
            subject().unwrap_or_default()
        )));
    }
    Ok(value.clone())
}

fn spreadable(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (value, subject) = value_and_subject(arguments);
    if value.is_null_or_undefined() {
        let subject = subject().unwrap_or_default();
        return Err(type_error(&format!(
            "{subject} is not iterable (cannot read property {})",
            describe(value, context)
        )));
    }
    let array = value.as_object().filter(JsObject::is_array);
    let length =
        array.and_then(|array| native::own_value(&array, js_string!("length"))?.as_number());
    if length.is_some_and(|length| length > MOST_ARGUMENTS) {
        return Err(super::stack_overflow());
    }
    if lacks(value, JsSymbol::iterator(), context) {
        return Err(type_error(
            "Spread syntax requires ...iterable[Symbol.iterator] to be a function",
        ));
    }
    Ok(value.clone())
}

fn destructurable(
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let (value, words) = value_and_subject(arguments);
    if !value.is_null_or_undefined() {
        return Ok(value.clone());
    }
    match words() {
        Some(words) => Err(type_error(&format!(
            "{words} as it is {}.",
            describe(value, context)
        ))),
        None => nullish(this, arguments, context),
    }
}

fn extendable(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0);
    if value.is_null() || value.is_constructor() {
        return Ok(value.clone());
    }
    Err(type_error(&format!(
        "Class extends value {} is not a constructor or null",
        describe(value, context)
    )))
}

fn searchable(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let [key, value] = [0, 1].map(|index| arguments.get_or_undefined(index));
    if value.is_object() {
        return Ok(value.clone());
    }
    let [key, value] = [key, value].map(|it| describe(it, context));
    Err(type_error(&format!(
        "Cannot use 'in' operator to search for '{key}' in {value}"
    )))
}
