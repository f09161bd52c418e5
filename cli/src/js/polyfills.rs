//! The built-in methods that Boa lacks, or whose results differ from Node's. Ours are in modules.

use boa_engine::optimizer::OptimizerOptions;
use boa_engine::property::PropertyDescriptor;
use boa_engine::{
    Context, JsArgs, JsResult, JsString, JsSymbol, JsValue, NativeFunction, js_string,
};

use super::bindings::bytes;
use super::{collections, digits, errors, math, modules, native, regexp};

/// Defines those methods. Each loads its module when it is called.
pub fn install(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    let date = classes.date().prototype();
    #[rustfmt::skip]
    let methods = [
        (context.global_object(), "structuredClone", 1, "structured_clone", "structuredClone"),
        (context.global_object(), "atob", 1, "buffer", "atob"),
        (context.global_object(), "btoa", 1, "buffer", "btoa"),
        (classes.array().constructor(), "fromAsync", 1, "async_iteration", "fromAsync"),
        (classes.error().constructor(), "isError", 1, "util/types", "isNativeError"),
        (classes.number().prototype(), "toLocaleString", 0, "locale", "formatNumber"),
        (classes.bigint().prototype(), "toLocaleString", 0, "locale", "formatBigInt"),
        (classes.array().prototype(), "toLocaleString", 0, "locale", "formatList"),
        (classes.typed_array().prototype(), "toLocaleString", 0, "locale", "formatList"),
        (classes.string().prototype(), "localeCompare", 1, "locale", "compare"),
        (date.clone(), "toLocaleString", 0, "locale", "formatDateAndTime"),
        (date.clone(), "toLocaleDateString", 0, "locale", "formatDate"),
        (date.clone(), "toLocaleTimeString", 0, "locale", "formatTime"),
    ];
    for (owner, name, length, module, export) in methods {
        let code = NativeFunction::from_copy_closure(move |this, arguments, context| {
            let method = modules::export(module, export, context)?;
            method.to_object(context)?.call(this, arguments, context)
        });
        let method = native::function(name, length, code, context);
        native::define(&owner, JsString::from(name), method, false);
    }
    let is_detached = NativeFunction::from_fn_ptr(|this, _, _| Ok(bytes::is_detached(this).into()));
    let buffers = context
        .intrinsics()
        .constructors()
        .array_buffer()
        .prototype();
    native::define_accessor(
        &buffers,
        JsString::from("detached"),
        "get detached",
        is_detached,
        context,
    );
    for name in ["toString", "toTimeString"] {
        native::wrap_method(
            &date,
            name,
            |original, this, _, context| {
                let text = original.call(this, &[], context)?;
                modules::call("locale", "addZoneName", &[text], context)
            },
            context,
        )?;
    }
    // Boa leaves out this link for both kinds of generator.
    let classes = context.intrinsics().constructors();
    for class in [
        classes.generator_function(),
        classes.async_generator_function(),
    ] {
        class
            .constructor()
            .set_prototype(Some(classes.function().constructor()));
    }
    digits::install(context)?;
    math::install(context);
    regexp::install(context)?;
    collections::install(context)?;
    // It changes results, as when it makes a method call of `(true && a.b)()`.
    context.set_optimizer_options(OptimizerOptions::empty());
    // Node 26 lacks it.
    let math = context.intrinsics().objects().math();
    math.delete_property_or_throw(js_string!("sumPrecise"), context)
        .map(drop)
}

/// `base ** exponent`. Boa multiplies for a whole exponent, and so gets the last digits wrong.
pub fn power(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let base = JsValue::from(arguments.get_or_undefined(0).to_numeric(context)?);
    let exponent = JsValue::from(arguments.get_or_undefined(1).to_numeric(context)?);
    match (base.as_number(), exponent.as_number()) {
        (Some(_), Some(exponent)) if exponent.is_nan() => Ok(JsValue::nan()),
        (Some(base), Some(exponent)) if exponent.is_finite() => Ok(base.powf(exponent).into()),
        _ => base.pow(&exponent, context),
    }
}

/// Returns a number as a float, which keeps `**=` off Boa's path for whole exponents.
pub fn exponent(_: &JsValue, arguments: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0);
    let number = value.as_number();
    Ok(number.map_or_else(|| value.clone(), JsValue::rational))
}

/// Returns a negative whole number as a float, which keeps `/` and `%` off Boa's path for integers.
pub fn divisor(_: &JsValue, arguments: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0);
    let negative = value.as_number().filter(|&number| number < 0.0);
    Ok(negative.map_or_else(|| value.clone(), JsValue::rational))
}

/// DefineField, of an instance, a key and an object that has the value at that key. Returns the instance.
pub fn field(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let [instance, key, holder] = [0, 1, 2].map(|index| arguments.get_or_undefined(index));
    let key = key.to_property_key(context)?;
    let value = holder.to_object(context)?.get(key.clone(), context)?;
    let object = instance.to_object(context)?;
    object.create_data_property_or_throw(key, value, context)?;
    Ok(instance.clone())
}

/// Gives a function the name in the second argument, unless its class has a method called `name`. Returns the function.
pub fn rename(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let function = arguments.get_or_undefined(0).to_object(context)?;
    if native::own_value(&function, js_string!("name")).is_some_and(|name| name.is_string()) {
        let name = PropertyDescriptor::builder().value(arguments.get_or_undefined(1).clone());
        function.define_property_or_throw(js_string!("name"), name, context)?;
    }
    Ok(function.into())
}

/// Returns what a `for…in` must go over for a value.
pub fn enumerable(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    match arguments.get_or_undefined(0) {
        value if value.as_object().is_some_and(|it| errors::has_proxy(&it)) => {
            modules::call("for_in", "flatten", arguments, context)
        }
        value => Ok(value.clone()),
    }
}

/// OrdinaryToPrimitive, of a value and a hint. A value with a `Symbol.toPrimitive` method is left to Boa.
pub fn primitive(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0);
    let Some(object) = value.as_object() else {
        return Ok(value.clone());
    };
    if object.has_property(JsSymbol::to_primitive(), context)? {
        return Ok(value.clone());
    }
    let mut names = [js_string!("valueOf"), js_string!("toString")];
    if arguments.get_or_undefined(1).as_string() == Some(js_string!("string")) {
        names.reverse();
    }
    for name in names {
        if let Some(method) = object.get(name, context)?.as_callable() {
            let result = method.call(value, &[], context)?;
            if !result.is_object() {
                return Ok(result);
            }
        }
    }
    Err(errors::type_error(
        "Cannot convert object to primitive value",
    ))
}
