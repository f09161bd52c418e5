//! Watches the built-in functions for which V8's messages name an argument, as Boa's do not, and those whose
//! work must be counted.

use boa_engine::{
    Context, JsArgs, JsError, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string,
};

use super::messages::{NOT_AN_OBJECT, matched};
use super::values::{
    describe, describe_with_type, inherited_property, not_iterable, refused_write,
};
use super::{adopt, json, patterns};
use crate::js::bindings::types;
use crate::js::held::Held;
use crate::js::timing::bulk;
use crate::js::{engine, missing, native};

#[rustfmt::skip]
const ARRAY_METHODS: &[&str] = &[
    "forEach", "map", "filter", "reduce", "some", "every", "find", "findIndex", "findLast", "findLastIndex",
    "reduceRight", "flatMap",
];

/// These make a rejection of their error before they return.
const COMBINATORS: &[&str] = &["all", "allSettled", "any", "race"];

/// A call of one of the functions.
pub struct Call {
    name: &'static str,
    this: Held,
    arguments: Vec<Held>,
}

/// Wraps the functions.
pub fn install(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    let watched: [(JsObject, &[&'static str]); 7] = [
        (
            classes.array().prototype(),
            &["concat", "fill", "join", "sort", "toSorted", "with"],
        ),
        (classes.array().prototype(), ARRAY_METHODS),
        (classes.array().constructor(), &["from"]),
        (
            classes.object().constructor(),
            &[
                "assign",
                "create",
                "defineProperty",
                "fromEntries",
                "setPrototypeOf",
            ],
        ),
        (classes.promise().constructor(), COMBINATORS),
        (classes.string().prototype(), &["repeat", "split"]),
        (
            context.intrinsics().objects().json(),
            &["parse", "stringify"],
        ),
    ];
    for (holder, names) in watched {
        for &name in names {
            let wrapper = move |boas: &JsObject,
                                this: &JsValue,
                                arguments: &[JsValue],
                                context: &mut Context| {
                bulk::before(name, this, arguments)?;
                let call = |context: &mut Context| match name {
                    "parse" => json::parse(boas, arguments, context),
                    _ => boas.call(this, arguments, context),
                };
                let result = watch(name, this, arguments, call, context)?;
                bulk::after(name, this, arguments, &result);
                Ok(result)
            };
            native::wrap_method(&holder, name, wrapper, context)?;
        }
    }
    watch_uncounted(context)
}

/// Wraps the functions whose work is not counted.
fn watch_uncounted(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    let constructors = [
        ("Map", classes.map()),
        ("Set", classes.set()),
        ("RegExp", classes.regexp()),
    ];
    for (name, class) in constructors {
        let class = class.constructor();
        let nothing = NativeFunction::from_fn_ptr(|_, _, _| Ok(JsValue::undefined()));
        let boas = native::exchange_code(&class, nothing, context);
        let code = NativeFunction::from_copy_closure_with_captures(
            move |target, arguments, boas: &JsObject, context| {
                let call = |context: &mut Context| match target.as_object() {
                    Some(target) => Ok(boas.construct(arguments, Some(&target), context)?.into()),
                    None if name == "RegExp" && is_left_as_it_is(arguments, context) => {
                        Ok(arguments[0].clone())
                    }
                    None => boas.call(target, arguments, context),
                };
                watch(name, target, arguments, call, context)
            },
            boas,
        );
        native::exchange_code(&class, code, context);
    }
    let watched: [(JsObject, &[&'static str]); 4] = [
        (
            classes.array().prototype(),
            &["pop", "push", "reverse", "shift", "splice", "unshift"],
        ),
        (classes.map().prototype(), &["forEach", "get", "has", "set"]),
        (classes.set().prototype(), &["add", "forEach", "has"]),
        (classes.regexp().prototype(), &["test"]),
    ];
    for (holder, names) in watched {
        for &name in names {
            let wrapper = move |boas: &JsObject,
                                this: &JsValue,
                                arguments: &[JsValue],
                                context: &mut Context| {
                watch(
                    name,
                    this,
                    arguments,
                    |it| boas.call(this, arguments, it),
                    context,
                )
            };
            native::wrap_method(&holder, name, wrapper, context)?;
        }
    }
    Ok(())
}

/// Returns whether `RegExp`, without `new`, returns its argument. Boa's code no longer knows its class as its own.
fn is_left_as_it_is(arguments: &[JsValue], context: &Context) -> bool {
    let plain = context.intrinsics().constructors().regexp().prototype();
    let pattern = arguments.get_or_undefined(0).as_object();
    arguments.get_or_undefined(1).is_undefined()
        && pattern.is_some_and(|it| it.prototype() == Some(plain))
}

/// Has the error of `call` adopted while `this` and the `arguments` of the function are at hand.
fn watch(
    name: &'static str,
    this: &JsValue,
    arguments: &[JsValue],
    call: impl FnOnce(&mut Context) -> JsResult<JsValue>,
    context: &mut Context,
) -> JsResult<JsValue> {
    let begin = || {
        let call = Call {
            name,
            this: Held::new(this.clone()),
            arguments: arguments.iter().take(3).cloned().map(Held::new).collect(),
        };
        engine::with(|engine| engine.errors.calls.borrow_mut().push(call));
    };
    let end = || engine::with(|engine| engine.errors.calls.borrow_mut().pop());
    let is_combinator = COMBINATORS.contains(&name);
    is_combinator.then(begin);
    let result = call(context).or_else(|error| {
        let value = error.into_opaque(context)?;
        begin();
        adopt(&value, context);
        end();
        Err(JsError::from_opaque(value))
    });
    is_combinator.then(end);
    result
}

/// Returns V8's message for one that the innermost of the watched functions has given.
pub fn explain(message: &str, context: &mut Context) -> Option<JsString> {
    let (name, this, arguments) = engine::with(|engine| {
        let calls = engine.errors.calls.borrow();
        let call = calls.last()?;
        let arguments: Vec<_> = call.arguments.iter().map(Held::get).collect();
        Some((call.name, call.this.get(), arguments))
    })?;
    let argument = |index| arguments.get_or_undefined(index);
    let is_about_nullish = message.starts_with("cannot convert") && message.contains("null");
    let is_about_iterating = is_about_nullish && argument(0).is_null_or_undefined()
        || message.ends_with("is not iterable");
    let text = match name {
        _ if message.contains("called on incompatible") => {
            let method = matched("method `*` called on incompatible receiver", message)
                .or_else(|| matched("* method called on incompatible value", message))?;
            // V8 describes the target of a proxy.
            let target = this.as_object().and_then(|it| types::proxy_parts(&it));
            let receiver = target.map_or(this, |[target, _]| target.into());
            format!(
                "Method {method} called on incompatible receiver {}",
                describe(&receiver, context)
            )
        }
        "RegExp" => {
            let text = |index| Some(argument(index).as_string()?.to_std_string_lossy());
            let flags = text(1).or_else(|| argument(1).is_undefined().then(String::new))?;
            patterns::explain(message, &text(0)?, &flags)?
        }
        "Map" | "fromEntries" if message.starts_with("cannot get key and value") => {
            let array = argument(0).as_object().filter(JsObject::is_array)?;
            let mut elements = (0_u32..).map_while(|index| native::own_value(&array, index));
            let element = elements.find(|it| !it.is_object())?;
            format!(
                "Iterator value {} is not an entry object",
                describe(&element, context)
            )
        }
        "parse" => {
            let words = json::read(&argument(0).to_string(context).ok()?, context).err();
            if words.is_none() && message.contains(" at line ") {
                let help = format!("the text is valid, but the engine's parser says: {message}");
                missing::refuse("`JSON.parse` of this text", Some(&help), context);
            }
            return words;
        }
        "stringify" if message == "cyclic object value" && !argument(1).is_object() => {
            json::explain_cycle(argument(0))?
        }
        "repeat" if message.starts_with("String.prototype.repeat") => {
            format!("Invalid count value: {}", describe(argument(0), context))
        }
        "from" if message.ends_with("is not callable") && !argument(1).is_undefined() => {
            not_a_function(argument(1), context)?
        }
        "fromEntries" if argument(0).is_null_or_undefined() => "undefined is not iterable".into(),
        "Map" | "Set" | "from" | "fromEntries" | "all" | "allSettled" | "any" | "race"
            if is_about_iterating =>
        {
            not_iterable(argument(0), context)
        }
        "sort" | "toSorted" if message.starts_with("The comparison function") => {
            format!(
                "The comparison function must be either a function or undefined: {}",
                describe(argument(0), context)
            )
        }
        "with" if message.starts_with("invalid integer index") => {
            format!("Invalid index : {}", describe(argument(0), context))
        }
        "assign" if !is_about_nullish => refused_write(
            argument(0),
            matched("cannot set non-writable property: *", message)?,
            context,
        )?,
        "create" | "setPrototypeOf" if message.contains("expected 'proto'") => {
            let prototype = argument(usize::from(name != "create"));
            format!(
                "Object prototype may only be an Object or null: {}",
                describe(prototype, context)
            )
        }
        "setPrototypeOf" if message == "can't set prototype of this object" => {
            let object = argument(0)
                .as_object()
                .filter(|object| !super::values::has_proxy(object))?;
            if object.is_extensible(context).ok()? {
                "Cyclic __proto__ value".into()
            } else {
                format!("{} is not extensible", describe(argument(0), context))
            }
        }
        "defineProperty" => explain_definition(message, &arguments, context)?,
        _ if message == NOT_AN_OBJECT => {
            let is_named = name == "concat" || name != "flatMap" && ARRAY_METHODS.contains(&name);
            match is_named && this.is_null_or_undefined() {
                true => format!("Array.prototype.{name} called on null or undefined"),
                false => "Cannot convert undefined or null to object".into(),
            }
        }
        _ if message.starts_with("cannot convert null") && !ARRAY_METHODS.contains(&name) => {
            let owner = if name == "setPrototypeOf" {
                "Object"
            } else {
                "String.prototype"
            };
            format!("{owner}.{name} called on null or undefined")
        }
        _ if ARRAY_METHODS.contains(&name) => not_a_function(argument(0), context)?,
        "fill" | "pop" | "push" | "reverse" | "shift" | "sort" | "splice" | "unshift" => {
            explain_change(message, &this, context)?
        }
        _ => return None,
    };
    Some(text.into())
}

/// Returns V8's message for a method that could not change `array`.
fn explain_change(message: &str, array: &JsValue, context: &mut Context) -> Option<String> {
    let array = &JsValue::from(array.to_object(context).ok()?);
    if let Some(key) = matched("cannot set non-writable property: *", message) {
        return refused_write(array, key, context);
    }
    let key = matched("cannot delete non-configurable property: *", message)?;
    array
        .as_object()
        .filter(|it| !super::values::has_proxy(it))?;
    Some(format!(
        "Cannot delete property '{key}' of {}",
        describe(array, context)
    ))
}

fn not_a_function(value: &JsValue, context: &mut Context) -> Option<String> {
    (!value.is_callable())
        .then(|| format!("{} is not a function", describe_with_type(value, context)))
}

/// Returns V8's message for a failure of `Object.defineProperty`.
fn explain_definition(
    message: &str,
    arguments: &[JsValue],
    context: &mut Context,
) -> Option<String> {
    let descriptor = arguments.get_or_undefined(2);
    if let Some(key) = matched("cannot redefine property: *", message) {
        let object = arguments[0]
            .as_object()
            .filter(|object| !super::values::has_proxy(object))?;
        return Some(match native::own_property(&object, js_string!(key)) {
            Some(_) => format!("Cannot redefine property: {key}"),
            None => format!("Cannot define property {key}, object is not extensible"),
        });
    }
    let field = |name: JsString| {
        inherited_property(&descriptor.as_object()?, &name.into())?
            .value()
            .cloned()
    };
    let (words, value) = match message {
        "Cannot construct a property descriptor from a non-object" => (
            "Property description must be an object:",
            descriptor.clone(),
        ),
        "Property descriptor getter must be callable" => {
            ("Getter must be a function:", field(js_string!("get"))?)
        }
        "Property descriptor setter must be callable" => {
            ("Setter must be a function:", field(js_string!("set"))?)
        }
        _ if message.starts_with("Invalid property descriptor") => (
            "Invalid property descriptor. Cannot both specify accessors and a value or writable attribute,",
            descriptor.clone(),
        ),
        _ => return None,
    };
    Some(format!("{words} {}", describe(&value, context)))
}
