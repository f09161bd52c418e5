//! `setTimeout`, `setInterval` and `setImmediate`, and the objects that they return.
//!
//! Programs print those objects, and some change them. So they have Node's fields, and a callback is read from its
//! field when it is due. The waiting itself is `node`'s.

mod fields;
mod immediate;
mod timeout;

use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsObject, JsResult, JsSymbol, JsValue, NativeFunction, js_string};

pub use self::timeout::Timeouts;
use super::modules;
use super::native::{self, Method};

/// The global functions, in an object that a program cannot change.
struct Functions(JsObject);

/// Defines the global functions.
pub fn install(context: &mut Context) -> JsResult<()> {
    let methods: &[Method] = &[
        ("setTimeout", 2, timeout::set_timeout),
        ("setInterval", 2, timeout::set_interval),
        ("setImmediate", 1, immediate::set),
        ("clearTimeout", 1, timeout::clear_timeout),
        ("clearInterval", 1, timeout::clear_timeout),
        ("clearImmediate", 1, immediate::clear),
    ];
    let functions = native::object(methods, context);
    let promisify = registered_symbol("nodejs.util.promisify.custom", context)?;
    for &(name, ..) in methods {
        let function = functions
            .get(js_string!(name), context)?
            .to_object(context)?;
        if matches!(name, "setTimeout" | "setImmediate") {
            let load = NativeFunction::from_copy_closure(move |_, _, context| {
                modules::export("timers/promises", name, context)
            });
            let property = PropertyDescriptor::builder()
                .get(native::function("get", 0, load, context))
                .set(JsValue::undefined())
                .enumerable(true)
                .configurable(false);
            function.insert_property(promisify.clone(), property);
        }
        native::define(&context.global_object(), js_string!(name), function, true);
    }
    context.insert_data(Functions(functions));
    Ok(())
}

/// Returns the global functions as they were at the start: the binding `timers`.
pub fn functions(context: &Context) -> JsObject {
    let functions = context.get_data::<Functions>().expect("it is installed");
    functions.0.clone()
}

/// `Symbol.for(key)`
pub fn registered_symbol(key: &str, context: &mut Context) -> JsResult<JsSymbol> {
    let symbol = context.intrinsics().constructors().symbol().constructor();
    let lookup = symbol.get(js_string!("for"), context)?.to_object(context)?;
    let found = lookup.call(&JsValue::undefined(), &[js_string!(key).into()], context)?;
    Ok(found.as_symbol().unwrap_or_else(|| native::symbol(key)))
}
