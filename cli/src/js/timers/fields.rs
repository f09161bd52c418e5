//! What a `Timeout` and an `Immediate` have in common: a class, hidden keys, and a callback in a field.

use std::rc::Rc;

use boa_engine::object::FunctionObjectBuilder;
use boa_engine::object::builtins::JsArray;
use boa_engine::property::PropertyKey;
use boa_engine::{
    Context, JsObject, JsResult, JsString, JsSymbol, JsValue, NativeFunction, js_string,
};

use crate::js::held::Held;
use crate::js::native::{self, Method};
use crate::js::resources::Resource;
use crate::js::{engine, missing};

/// The symbols under which Node keeps the rest of a timer's state.
pub struct Keys {
    pub referenced: JsSymbol,
    pub has_primitive: JsSymbol,
    pub id: JsSymbol,
    trigger: JsSymbol,
    frame: JsSymbol,
}

impl Keys {
    /// Returns the run's keys.
    pub fn of(context: &mut Context) -> Rc<Keys> {
        if let Some(keys) = context.get_data::<Rc<Keys>>() {
            return keys.clone();
        }
        let keys = Rc::new(Keys {
            referenced: native::symbol("refed"),
            has_primitive: native::symbol("kHasPrimitive"),
            id: native::symbol("asyncId"),
            trigger: native::symbol("triggerId"),
            frame: native::symbol("kAsyncContextFrame"),
        });
        context.insert_data(keys.clone());
        keys
    }
}

/// Makes the prototype of a class whose objects only the global functions make.
pub fn new_prototype(name: &'static str, methods: &[Method], context: &Context) -> JsObject {
    let refuse = NativeFunction::from_copy_closure(move |_, _, context| {
        Err(missing::refuse(&format!("`new {name}`"), None, context))
    });
    let constructor: JsObject = FunctionObjectBuilder::new(context.realm(), refuse)
        .name(name)
        .constructor(true)
        .build()
        .into();
    let prototype = native::object(&[], context);
    native::define(
        &constructor,
        js_string!("prototype"),
        prototype.clone(),
        false,
    );
    native::define(&prototype, js_string!("constructor"), constructor, false);
    native::add_methods(&prototype, methods, false, context);
    prototype
}

/// Gives `prototype` a method whose key is a symbol.
pub fn add_symbol_method(prototype: &JsObject, key: JsSymbol, method: Method, context: &Context) {
    let (name, length, code) = method;
    let function = native::function(name, length, NativeFunction::from_fn_ptr(code), context);
    native::define(prototype, key, function, false);
}

/// Sets a field, whatever setters or prototype the program has given the object.
pub fn set(object: &JsObject, key: impl Into<PropertyKey>, value: impl Into<JsValue>) {
    native::define(object, key, value, true);
}

/// Returns a field, and runs none of the program's code.
pub fn get(object: &JsObject, key: impl Into<PropertyKey>) -> JsValue {
    let property = object.borrow().properties().get(&key.into());
    let value = property.and_then(|property| property.value().cloned());
    value.unwrap_or_default()
}

/// Returns the value of the field for a callback's arguments.
pub fn argument_list(arguments: &[JsValue], context: &mut Context) -> JsValue {
    if arguments.is_empty() {
        return JsValue::undefined();
    }
    JsArray::from_iter(arguments.iter().cloned(), context).into()
}

/// Gives `object` a new async id, and returns its resource.
pub fn new_resource(object: &JsObject, context: &mut Context) -> Resource {
    let keys = Keys::of(context);
    let resource = engine::with(|engine| engine.resources.reserve());
    set(object, keys.id.clone(), resource.id);
    set(object, keys.trigger.clone(), resource.trigger);
    set(object, keys.frame.clone(), JsValue::undefined());
    Resource {
        object: Some(Held::new(object.clone())),
        ..resource
    }
}

/// Calls the function in the field `callback` as a method of `object`, with the list in the field `arguments`.
pub fn call(
    object: &JsObject,
    callback: JsString,
    arguments: JsString,
    context: &mut Context,
) -> JsResult<()> {
    let function = get(object, callback).to_object(context)?;
    let mut values = Vec::new();
    if let Some(list) = get(object, arguments).as_object() {
        for index in 0..list
            .get(js_string!("length"), context)?
            .to_length(context)?
        {
            values.push(list.get(index, context)?);
        }
    }
    function
        .call(&object.clone().into(), &values, context)
        .map(drop)
}
