//! Makes the functions and objects that Rust gives to JavaScript.

use boa_engine::native_function::{NativeFunctionObject, NativeFunctionPointer};
use boa_engine::object::{FunctionObjectBuilder, NativeObject};
use boa_engine::property::{PropertyDescriptor, PropertyDescriptorBuilder, PropertyKey};
use boa_engine::{
    Context, JsObject, JsResult, JsString, JsSymbol, JsValue, NativeFunction, js_string,
};

/// A function's name, its `length`, and its code.
pub type Method = (&'static str, usize, NativeFunctionPointer);

/// Makes a function.
pub fn function(
    name: impl Into<JsString>,
    length: usize,
    code: NativeFunction,
    context: &Context,
) -> JsObject {
    FunctionObjectBuilder::new(context.realm(), code)
        .name(name)
        .length(length)
        .build()
        .into()
}

/// Makes a plain object with these methods.
pub fn object(methods: &[Method], context: &Context) -> JsObject {
    let object = JsObject::with_object_proto(context.intrinsics());
    add_methods(&object, methods, true, context);
    object
}

/// Gives `object` these methods, in place of any of the same names.
pub fn add_methods(object: &JsObject, methods: &[Method], enumerable: bool, context: &Context) {
    for &(name, length, code) in methods {
        let method = function(name, length, NativeFunction::from_fn_ptr(code), context);
        define(object, JsString::from(name), method, enumerable);
    }
}

/// Defines a property that a program can change and delete.
pub fn define(
    object: &JsObject,
    key: impl Into<PropertyKey>,
    value: impl Into<JsValue>,
    enumerable: bool,
) {
    let property = PropertyDescriptor::builder()
        .value(value)
        .writable(true)
        .enumerable(enumerable)
        .configurable(true);
    object.insert_property(key, property);
}

/// Defines a property that is not enumerable, whose getter and setter are both `access`.
///
/// One function serves for both, since making a function is the cost of this.
pub fn define_accessor(
    object: &JsObject,
    key: impl Into<PropertyKey>,
    getter_name: &str,
    access: NativeFunction,
    context: &Context,
) {
    object.insert_property(
        key,
        accessor(getter_name, access, context).enumerable(false),
    );
}

/// Describes the property that [`define_accessor`] defines, but for whether it is enumerable.
pub fn accessor(
    getter_name: &str,
    access: NativeFunction,
    context: &Context,
) -> PropertyDescriptorBuilder {
    let access = function(getter_name, 0, access, context);
    PropertyDescriptor::builder()
        .get(access.clone())
        .set(access)
        .configurable(true)
}

/// Returns a property that `object` itself stores. It runs none of the program's code.
pub fn own_property(object: &JsObject, key: impl Into<PropertyKey>) -> Option<PropertyDescriptor> {
    object.borrow().properties().get(&key.into())
}

/// Returns the value of such a property, unless it is an accessor.
pub fn own_value(object: &JsObject, key: impl Into<PropertyKey>) -> Option<JsValue> {
    own_property(object, key)?.value().cloned()
}

/// Gives one of Boa's functions other code, and returns a new function that has the old code.
///
/// The object stays the same, so Boa's own uses of it get the new code too.
pub fn exchange_code(built_in: &JsObject, code: NativeFunction, context: &Context) -> JsObject {
    let name = own_value(built_in, js_string!("name")).and_then(|name| name.as_string());
    let other = FunctionObjectBuilder::new(context.realm(), code)
        .name(name.unwrap_or_default())
        .constructor(built_in.is_constructor())
        .build();
    let [ours, boas] = [&*other, built_in].map(|function| {
        let native = function.clone().downcast::<NativeFunctionObject>();
        native.expect("it is written in Rust")
    });
    std::mem::swap(ours.borrow_mut().data_mut(), boas.borrow_mut().data_mut());
    other.into()
}

/// Replaces a method of `holder` with `wrapper`, which gets the original before `this` and the arguments.
pub fn wrap_method(
    holder: &JsObject,
    name: &str,
    wrapper: impl Fn(&JsObject, &JsValue, &[JsValue], &mut Context) -> JsResult<JsValue>
    + Copy
    + 'static,
    context: &mut Context,
) -> JsResult<()> {
    let key = JsString::from(name);
    let original = holder.get(key.clone(), context)?.to_object(context)?;
    let length = original
        .get(js_string!("length"), context)?
        .to_length(context)?;
    let code = NativeFunction::from_copy_closure_with_captures(
        move |this, arguments, original, context| wrapper(original, this, arguments, context),
        original,
    );
    define(
        holder,
        key,
        function(name, length as usize, code, context),
        false,
    );
    Ok(())
}

/// Converts a value to Rust's text, as `String(value)` would.
pub fn text(value: &JsValue, context: &mut Context) -> JsResult<String> {
    Ok(value.to_string(context)?.to_std_string_lossy())
}

/// Makes an object that has no properties, and holds `data`.
pub fn wrap(data: impl NativeObject, context: &Context) -> JsObject {
    JsObject::new(context.root_shape(), None, data).upcast()
}

/// Returns the `length` of an array, or of anything like one.
pub fn length_of(array: &JsObject, context: &mut Context) -> JsResult<u64> {
    array.get(js_string!("length"), context)?.to_length(context)
}

/// Returns the elements of such an object.
pub fn elements(array: &JsObject, context: &mut Context) -> JsResult<Vec<JsValue>> {
    let indices = 0..length_of(array, context)?;
    indices.map(|index| array.get(index, context)).collect()
}

/// Makes a symbol with this description.
pub fn symbol(description: &str) -> JsSymbol {
    JsSymbol::new(Some(description.into())).expect("a run makes far fewer than 2^64 symbols")
}
