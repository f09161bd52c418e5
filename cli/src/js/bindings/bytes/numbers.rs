//! Stand-ins for the methods of a buffer that read and write numbers.
//!
//! Few programs call one, and each run would take longer to set them up than the rest of `Buffer`.

use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, NativeFunction, js_string};

use crate::js::{modules, native};

/// What follows `read` and `write` in their names.
#[rustfmt::skip]
const TYPES: &[&str] = &[
    "UInt8", "Int8",
    "UIntLE", "UInt16LE", "UInt32LE", "BigUInt64LE", "IntLE", "Int16LE", "Int32LE", "BigInt64LE", "FloatLE", "DoubleLE",
    "UIntBE", "UInt16BE", "UInt32BE", "BigUInt64BE", "IntBE", "Int16BE", "Int32BE", "BigInt64BE", "FloatBE", "DoubleBE",
];

/// Gives the first argument each method, under each spelling of its name.
pub fn add_methods(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let prototype = arguments.get_or_undefined(0).to_object(context)?;
    for kind in TYPES {
        // An integer of any size also needs its offset and its size.
        let sizes = if kind.ends_with("IntLE") || kind.ends_with("IntBE") {
            2
        } else {
            0
        };
        for (verb, values) in [("read", 0), ("write", 1)] {
            let name = [verb, kind].concat();
            let key = JsString::from(&*name);
            let code = NativeFunction::from_copy_closure_with_captures(call, key.clone());
            let method = native::function(key.clone(), values + sizes, code, context);
            native::define(&prototype, key, method.clone(), true);
            if name.contains("UInt") {
                native::define(
                    &prototype,
                    js_string!(name.replace("UInt", "Uint")),
                    method,
                    true,
                );
            }
        }
    }
    Ok(JsValue::undefined())
}

fn call(
    this: &JsValue,
    arguments: &[JsValue],
    name: &JsString,
    context: &mut Context,
) -> JsResult<JsValue> {
    let methods = modules::load("buffer/numbers", context)?.to_object(context)?;
    let method = methods.get(name.clone(), context)?.to_object(context)?;
    method.call(this, arguments, context)
}
