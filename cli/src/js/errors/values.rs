//! Words a value as V8's messages do, without running any of the program's code.

use boa_engine::builtins::error::Error as ErrorData;
use boa_engine::builtins::proxy::Proxy;
use boa_engine::object::builtins::JsProxy;
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{Context, JsObject, JsString, JsValue, js_string};

use crate::js::bindings::types;
use crate::js::{loader, native, thrown};

/// V8 cuts the middle out of a function's text if that is longer than this.
const LONGEST_FUNCTION: usize = 128;

/// Returns the text of a primitive, or one such as `#<Object>`.
pub fn describe(value: &JsValue, context: &mut Context) -> String {
    let Some(object) = value.as_object() else {
        return match value.as_symbol() {
            Some(symbol) => symbol.descriptive_string().to_std_string_lossy(),
            None => native::text(value, context).unwrap_or_default(),
        };
    };
    if object.is_callable() {
        return shorten(&loader::text_of_function(value, context).unwrap_or_default());
    }
    if object.is::<ErrorData>() {
        return thrown::summarise(value);
    }
    let root = context.intrinsics().constructors().object().prototype();
    let method = |object| {
        inherited_property(object, &js_string!("toString").into())
            .and_then(|it| it.value().cloned())
    };
    match class_name(&object) {
        Some(class) if method(&object) == method(&root) => format!("#<{class}>"),
        _ if object.is_array() => "[object Array]".into(),
        Some(class)
            if matches!(
                class.as_str(),
                "Date" | "RegExp" | "String" | "Number" | "Boolean"
            ) =>
        {
            format!("[object {class}]")
        }
        _ => "[object Object]".into(),
    }
}

/// Returns the type of a value, and its text if it is simple: `number 5`, `string "a"`, `object`.
pub fn describe_with_type(value: &JsValue, context: &mut Context) -> String {
    let kind = value.type_of();
    match kind {
        "string" => format!("string \"{}\"", describe(value, context)),
        "number" | "boolean" => format!("{kind} {}", describe(value, context)),
        _ if value.is_null() => "object null".into(),
        _ => kind.into(),
    }
}

fn shorten(text: &str) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= LONGEST_FUNCTION {
        return text.into();
    }
    let start: String = characters[..111].iter().collect();
    let end: String = characters[characters.len() - 2..].iter().collect();
    format!("{start}...<omitted>...{end}")
}

/// Returns the name of an object's `constructor`, if it has one.
pub fn class_name(object: &JsObject) -> Option<String> {
    let constructor = inherited_property(object, &js_string!("constructor").into())?
        .value()?
        .as_object()?;
    thrown::inherited_text(&constructor, js_string!("name")).filter(|name| !name.is_empty())
}

/// Returns `object` and its prototypes, as far as no proxy hides them.
pub fn chain_of(object: &JsObject) -> impl Iterator<Item = JsObject> + use<> {
    std::iter::successors(Some(object.clone()), JsObject::prototype)
}

/// Returns the property that reading `key` would find.
pub fn inherited_property(object: &JsObject, key: &PropertyKey) -> Option<PropertyDescriptor> {
    chain_of(object).find_map(|holder| native::own_property(&holder, key.clone()))
}

/// Returns whether a proxy could answer for any property of `object`.
pub fn has_proxy(object: &JsObject) -> bool {
    chain_of(object).any(|holder| JsProxy::from_object(holder).is_ok())
}

/// Returns a key as it stands in a message.
pub fn key_text(key: &PropertyKey) -> String {
    match key {
        PropertyKey::Symbol(symbol) => symbol.descriptive_string().to_std_string_lossy(),
        PropertyKey::String(text) => text.to_std_string_lossy(),
        PropertyKey::Index(index) => index.get().to_string(),
    }
}

/// Returns V8's message for a value that it cannot iterate, and has no expression for.
pub fn not_iterable(value: &JsValue, context: &mut Context) -> String {
    type_not_iterable(&describe_with_type(value, context))
}

/// Returns the same for a value that is described already.
pub fn type_not_iterable(description: &str) -> String {
    format!("{description} is not iterable (cannot read property Symbol(Symbol.iterator))")
}

/// Returns V8's message for a strict assignment to `key` of `target`, if that does fail.
pub fn refused_write(target: &JsValue, key: &str, context: &mut Context) -> Option<String> {
    if let Some(proxy) = target.as_object().filter(|object| object.is::<Proxy>()) {
        if types::is_module_namespace(&proxy) {
            return Some(format!(
                "Cannot assign to property '{key}' of [object Module]"
            ));
        }
        let [_, handler] = types::proxy_parts(&proxy)?;
        inherited_property(&handler, &js_string!("set").into())?;
        return Some(format!(
            "'set' on proxy: trap returned falsish for property '{key}'"
        ));
    }
    let object = target
        .to_object(context)
        .ok()
        .filter(|object| !has_proxy(object))?;
    let (kind, described) = (target.type_of(), describe(target, context));
    let property_key = PropertyKey::from(js_string!(key));
    let is_character = object.is::<JsString>()
        && object
            .has_own_property(property_key.clone(), context)
            .ok()?;
    let property = inherited_property(&object, &property_key);
    Some(
        if is_character
            || property
                .as_ref()
                .is_some_and(|it| it.writable() == Some(false))
        {
            format!("Cannot assign to read only property '{key}' of {kind} '{described}'")
        } else if let Some(accessor) = property.filter(PropertyDescriptor::is_accessor_descriptor) {
            let has_setter = accessor.set().is_some_and(JsValue::is_callable);
            (!has_setter).then(|| {
                format!("Cannot set property {key} of {described} which has only a getter")
            })?
        } else if !target.is_object() {
            format!("Cannot create property '{key}' on {kind} '{described}'")
        } else {
            let is_refused = !object.is_extensible(context).ok()?
                && native::own_property(&object, property_key).is_none();
            is_refused.then(|| format!("Cannot add property {key}, object is not extensible"))?
        },
    )
}
