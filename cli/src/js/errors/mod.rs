//! Makes errors look as V8's do, since programs print their messages and stacks.
//!
//! Boa words its errors differently, and has no hook for making one. So each value is [adopted](adopt) where a
//! program first sees it: in a `catch`, as the reason of a rejection, or when nothing catches it. An error of Boa's
//! then gets V8's message. If that cannot be worked out, reading the message stops the run.

mod built_ins;
mod checks;
mod frames;
mod json;
mod messages;
mod outline;
mod patterns;
mod reword;
mod stack;
mod uncaught;
mod values;

use std::cell::RefCell;
use std::collections::HashMap;

use boa_engine::builtins::error::Error as ErrorData;
use boa_engine::{
    Context, JsError, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction,
    js_string,
};

pub use self::checks::new_hooks;
pub use self::outline::Outline;
pub use self::stack::awaiting_frames;
pub use self::uncaught::{describe_uncaught, origin_of, thrown_at};
pub use self::values::{class_name, describe, has_proxy, inherited_property};
use super::code::Position;
use super::held::Held;
use super::rewrite::{self, RESERVED_PREFIX};
use super::{engine, native};
use crate::program::{Mistake, Source};

/// What the errors of one run share.
#[derive(Default)]
pub struct Errors {
    /// The `module` parameter of each text, by its index.
    hooks: RefCell<HashMap<usize, Held>>,
    /// The calls of [`built_ins`] whose error may be adopted now.
    calls: RefCell<Vec<built_ins::Call>>,
    /// The latest error of the engine's, and the expression that failed.
    latest: RefCell<Option<(Held, Position)>>,
}

impl Errors {
    /// Notes the object in which the text of this index keeps the target of its latest assignment.
    pub fn add_hooks(&self, file: usize, hooks: &JsObject) {
        self.hooks
            .borrow_mut()
            .insert(file, Held::new(hooks.clone()));
    }
}

/// Gives the error classes V8's `stack`, and watches the built-in functions whose messages name an argument.
pub fn install(context: &mut Context) -> JsResult<()> {
    stack::install(context)?;
    built_ins::install(context)
}

/// Marks a message as Node's own, so that [`adopt`] keeps it.
fn in_our_words(error: JsNativeError, message: &str) -> JsError {
    error
        .with_message(format!("{RESERVED_PREFIX}{message}"))
        .into()
}

/// Makes a `TypeError` to throw. Every error from Rust starts here or in a sibling, or it counts as Boa's.
pub fn type_error(message: &str) -> JsError {
    in_our_words(JsNativeError::typ(), message)
}

/// Makes a `RangeError` to throw.
pub fn range_error(message: &str) -> JsError {
    in_our_words(JsNativeError::range(), message)
}

/// Makes a `SyntaxError` to throw.
pub fn syntax_error(message: &str) -> JsError {
    in_our_words(JsNativeError::syntax(), message)
}

/// Makes an `Error` to throw.
pub fn error(message: &str) -> JsError {
    in_our_words(JsNativeError::error(), message)
}

/// Makes V8's error for a full stack.
pub fn stack_overflow() -> JsError {
    range_error("Maximum call stack size exceeded")
}

/// Makes the error for a mistake in a text that the running program loads.
///
/// A syntax error can be caught, though its message cannot be read. Any other mistake stops the run.
pub fn of_mistake(source: &Source, mistake: &Mistake, context: &mut Context) -> JsError {
    let refuse = || engine::with(|engine| engine.refuse_in(source.clone(), mistake.clone()));
    if !rewrite::is_syntax_error(mistake) {
        return refuse();
    }
    let error = JsNativeError::syntax()
        .with_message("")
        .into_opaque(context);
    stack::attach_here(&error, None, context);
    let line = source.line(mistake.span.unwrap_or_default());
    let words = format!("{} ({}:{line})", mistake.message, source.name());
    withhold_message(&error, words, source.clone(), mistake.clone(), context);
    JsError::from_opaque(error.into())
}

/// Gives an error that was raised in Rust V8's message and a `stack`. Any other value stays as it is.
pub fn adopt(value: &JsValue, context: &mut Context) {
    // The constructors have given every other error its `stack`.
    let is_new = |object: &JsObject| {
        object.is::<ErrorData>() && native::own_property(object, js_string!("stack")).is_none()
    };
    let Some(error) = value.as_object().filter(is_new) else {
        return;
    };
    let message =
        native::own_value(&error, js_string!("message")).and_then(|message| message.as_string());
    let message = message.unwrap_or_default().to_std_string_lossy();
    let frames = frames::of(&error, context);
    let reworded = match message.strip_prefix(RESERVED_PREFIX) {
        // Boa's "… is not defined" can start with a name that the rewriting added.
        Some(ours) if !reword::is_about_added_name(&message) => reword::Reworded::plain(ours),
        _ => reword::reword(&message, frames.first(), context),
    };
    let position = reworded.position.or_else(|| frames::user_position(&frames));
    if frames.is_empty() {
        stack::attach_here(&error, None, context);
    } else {
        stack::attach(&error, &error, reworded.position, context);
    }
    if let Some(position) = position {
        engine::with(|engine| {
            engine
                .errors
                .latest
                .replace(Some((Held::new(error.clone()), position)))
        });
    }
    if let Some(message) = reworded.message {
        return native::define(&error, js_string!("message"), message, false);
    }
    let (position, source) = engine::with(|engine| {
        let position = position.unwrap_or(engine.position());
        (
            position,
            engine.with_file(position.file, |code| code.source.clone()),
        )
    });
    let mistake = Mistake::new("phaseloop does not know Node's message for the error that is thrown here", position.span)
        .help(format!("the program reads that message, so let it use the error's `name` instead; what went wrong is: {message}"));
    withhold_message(
        &error,
        format!("{message} (Node words this differently)"),
        source,
        mistake,
        context,
    );
}

/// Has reading the message of `error` stop the run with `mistake`. The report of an uncaught error gets `words`.
fn withhold_message(
    error: &JsObject,
    words: String,
    source: Source,
    mistake: Mistake,
    context: &Context,
) {
    #[derive(boa_gc::Trace, boa_gc::Finalize)]
    #[boa_gc(unsafe_empty_trace)]
    struct Withheld(String, Source, Mistake);

    let access = NativeFunction::from_copy_closure_with_captures(
        |this, arguments, Withheld(words, source, mistake), context| {
            if let Some(assigned) = arguments.first() {
                native::define(
                    &this.to_object(context)?,
                    js_string!("message"),
                    assigned.clone(),
                    false,
                );
                return Ok(JsValue::undefined());
            }
            engine::with(|engine| match engine.check_running() {
                Ok(()) => Err(engine.refuse_in(source.clone(), mistake.clone())),
                Err(_) => Ok(JsString::from(words.as_str()).into()),
            })
        },
        Withheld(words, source, mistake),
    );
    native::define_accessor(error, js_string!("message"), "", access, context);
}

/// Adds Node's hint to an error that ends an ES module, if that used a name that only scripts have.
pub fn explain_in_module(value: &JsValue) {
    let Some(error) = value.as_object().filter(|object| object.is::<ErrorData>()) else {
        return;
    };
    let message =
        native::own_value(&error, js_string!("message")).and_then(|message| message.as_string());
    let message = message.unwrap_or_default().to_std_string_lossy();
    let hint = match message.strip_suffix(" is not defined") {
        Some("require") => " in ES module scope, you can use import instead",
        Some(name) if rewrite::COMMON_JS_PARAMETERS.contains(&name) => " in ES module scope",
        _ => return,
    };
    native::define(
        &error,
        js_string!("message"),
        JsString::from(message + hint),
        false,
    );
}
