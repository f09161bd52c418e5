//! What stands in for Node's functions, classes and objects that the engine lacks.
//!
//! Libraries test for features, copy modules and wrap every function that they find. So a placeholder has the names
//! that Node's has, and stops the run only when it is called or printed, or one of its values is read.

use std::cell::RefCell;

use boa_engine::object::FunctionObjectBuilder;
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{Context, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};

use super::names::{self, Member, Value};
use crate::js::{lazy, modules, native};

/// The placeholders of a run, each with its path.
#[derive(Default)]
struct Placeholders(RefCell<Vec<(String, JsObject)>>);

/// Lets `context` have placeholders.
pub fn install(context: &mut Context) {
    context.insert_data(Placeholders::default());
}

fn placeholders(context: &Context) -> &RefCell<Vec<(String, JsObject)>> {
    let placeholders: &Placeholders = context.get_data().expect("they are installed");
    &placeholders.0
}

/// Gives `object` each property that Node's object at `path` has and it lacks.
///
/// The path of an instance can be given for its prototype.
pub fn complete(object: &JsObject, path: &str, context: &Context) {
    let is_for_instances = !path.ends_with(".prototype")
        && native::own_value(object, js_string!("constructor")).is_some();
    for mut member in lacking_members(object, path) {
        member.is_enumerable &= !is_for_instances;
        add(object, member, context);
    }
}

/// Returns the properties of Node's object at `path` that `object` neither has nor inherits.
pub fn lacking_members(object: &JsObject, path: &str) -> Vec<Member> {
    let members = names::members(path).unwrap_or_default().iter().copied();
    members
        .filter(|member| is_lacking(object, &member.property_key()))
        .collect()
}

/// Returns whether `object` neither has nor inherits `key`. It runs no trap, since those load modules.
pub fn is_lacking(object: &JsObject, key: &PropertyKey) -> bool {
    let mut chain = std::iter::successors(Some(object.clone()), JsObject::prototype);
    !chain.any(|holder| holder.borrow().properties().contains_key(key))
}

/// Gives `object` a placeholder for `member`.
pub fn add(object: &JsObject, member: Member, context: &Context) {
    let attributes = lazy::Attributes {
        is_enumerable: member.is_enumerable,
        kind: match member.value {
            Value::Other => lazy::Kind::Lacking,
            _ if member.is_accessor => lazy::Kind::Accessor,
            _ => lazy::Kind::Value,
        },
    };
    let make = move |context: &mut Context| of_member(member, context);
    lazy::define(object, member.property_key(), attributes, make, context);
}

/// Returns the placeholder of a property's value, or stops the run if there can be none.
fn of_member(member: Member, context: &mut Context) -> JsResult<JsValue> {
    match member.value {
        Value::Function { name, length } => {
            Ok(function(member.path(), name, length, context).into())
        }
        Value::Object => object(member.path(), context),
        Value::Other => Err(super::refuse_path(&member.path(), context)),
    }
}

/// Returns the placeholder of the function or class at `path`.
pub fn function(path: String, name: &str, length: usize, context: &Context) -> JsObject {
    if let Some(function) = find(&path, context) {
        return function;
    }
    let stop = NativeFunction::from_copy_closure_with_captures(
        |_, _, path: &String, context| Err(super::refuse_path(path, context)),
        path.clone(),
    );
    let builder = FunctionObjectBuilder::new(context.realm(), stop);
    let function = JsObject::from(builder.name(name).length(length).constructor(true).build());
    let prototype = native::object(&[], context);
    native::define(
        &prototype,
        js_string!("constructor"),
        function.clone(),
        false,
    );
    let property = PropertyDescriptor::builder()
        .value(prototype.clone())
        .writable(true);
    function.insert_property(
        js_string!("prototype"),
        property.enumerable(false).configurable(false),
    );
    keep(format!("{path}.prototype"), prototype, context);
    keep(path, function, context)
}

/// Returns the placeholder of the module or object at `path`. If its names are not recorded, any use stops the run.
pub fn object(path: String, context: &mut Context) -> JsResult<JsValue> {
    if let Some(object) = find(&path, context) {
        return Ok(object.into());
    }
    let object = if names::members(&path).is_some() {
        native::object(&[], context)
    } else {
        let what = JsString::from(super::describe(&path));
        modules::call("opaque", "createOpaque", &[what.into()], context)?.to_object(context)?
    };
    Ok(keep(path, object, context).into())
}

/// Stops the run if `object` is a placeholder.
pub fn refuse_if_placeholder(object: &JsObject, context: &Context) -> JsResult<()> {
    let placeholders = placeholders(context).borrow();
    match placeholders.iter().find(|(_, known)| known == object) {
        Some((path, _)) => Err(super::refuse_path(path, context)),
        None => Ok(()),
    }
}

fn find(path: &str, context: &Context) -> Option<JsObject> {
    let placeholders = placeholders(context).borrow();
    let found = placeholders.iter().find(|(known, _)| known == path);
    found.map(|(_, object)| object.clone())
}

/// Completes a new placeholder, and remembers it.
fn keep(path: String, object: JsObject, context: &Context) -> JsObject {
    complete(&object, &path, context);
    placeholders(context)
        .borrow_mut()
        .push((path, object.clone()));
    object
}
