//! `error.stack`, `Error.captureStackTrace` and `Error.stackTraceLimit`.
//!
//! As in Node, the text is made when it is first read. It lacks the calls inside Node's own loader and timers.

use boa_engine::builtins::error::Error as ErrorData;
use boa_engine::builtins::function::OrdinaryFunction;
use boa_engine::context::intrinsics::{StandardConstructor, StandardConstructors};
use boa_engine::{
    Context, JsArgs, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string,
};
use boa_gc::{Finalize, GcRefCell, Trace};
use phaseloop::node::hooks::AsyncId;

use super::frames::{self, Frame, Place};
use super::{describe, type_error};
use crate::js::code::{Code, Position};
use crate::js::promise::Waiter;
use crate::js::rewrite::RESERVED_PREFIX;
use crate::js::timing::bulk;
use crate::js::{engine, loader, missing, native, steps};
use crate::program::Span;

type Class = fn(&StandardConstructors) -> &StandardConstructor;

const CLASSES: [Class; 8] = [
    StandardConstructors::error,
    StandardConstructors::type_error,
    StandardConstructors::range_error,
    StandardConstructors::reference_error,
    StandardConstructors::syntax_error,
    StandardConstructors::eval_error,
    StandardConstructors::uri_error,
    StandardConstructors::aggregate_error,
];

/// The methods of arrays that call back, and so show in a stack.
#[rustfmt::skip]
const ARRAY_METHODS: [&str; 13] = [
    "forEach", "map", "filter", "reduce", "reduceRight", "some", "every", "find", "findIndex", "findLast",
    "findLastIndex", "flatMap", "sort",
];

/// Boa's own constructor of each of [`CLASSES`], and the first value of `Error.prepareStackTrace`.
struct Originals {
    constructors: Vec<JsObject>,
    prepare: JsValue,
}

/// What the `stack` of one object is made from.
#[derive(Trace, Finalize)]
struct Stack {
    owner: JsObject,
    /// An error in which Boa has noted the calls.
    calls: JsObject,
    /// The function that is left out, with all the calls inside it.
    hidden: Option<JsObject>,
    limit: usize,
    #[unsafe_ignore_trace]
    waiters: Vec<Waiter>,
    /// A better position for the innermost call than Boa's.
    #[unsafe_ignore_trace]
    position: Option<Position>,
    /// The text once it is made, or what the program has assigned.
    value: GcRefCell<Option<JsValue>>,
}

/// Has the error classes give each error its own `stack`.
pub fn install(context: &mut Context) -> JsResult<()> {
    frames::install(context)?;
    let constructors = CLASSES.iter().enumerate().map(|(index, class)| {
        let code = NativeFunction::from_copy_closure(move |new_target, arguments, context| {
            construct(index, new_target, arguments, context)
        });
        native::exchange_code(
            &class(context.intrinsics().constructors()).constructor(),
            code,
            context,
        )
    });
    let constructors = constructors.collect();

    let error = context.intrinsics().constructors().error().constructor();
    let methods: &[native::Method] = &[
        ("captureStackTrace", 2, capture_stack_trace),
        ("prepareStackTrace", 2, |_, _, context| {
            Err(refuse_prepare(context))
        }),
    ];
    native::add_methods(&error, methods, false, context);
    native::define(&error, js_string!("stackTraceLimit"), 10, true);
    let prepare = error.get(js_string!("prepareStackTrace"), context)?;
    context.insert_data(Originals {
        constructors,
        prepare,
    });
    Ok(())
}

fn originals(context: &Context) -> &Originals {
    context.get_data().expect("they are installed")
}

fn refuse_prepare(context: &Context) -> boa_engine::JsError {
    missing::refuse(
        "`Error.prepareStackTrace`",
        Some("read the text of `stack` instead"),
        context,
    )
}

fn construct(
    class: usize,
    new_target: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let built_in = CLASSES[class](context.intrinsics().constructors()).constructor();
    let new_target = new_target.as_object().unwrap_or(built_in.clone());
    let original = originals(context).constructors[class].clone();
    let error = original.construct(arguments, Some(&new_target), context)?;
    // The constructors of a subclass are not part of the stack.
    let hidden = (new_target != built_in).then_some(new_target);
    define(&error, &error, hidden, None, context);
    Ok(error.into())
}

fn capture_stack_trace(
    _: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let owner = arguments.get_or_undefined(0);
    let Some(owner) = owner.as_object() else {
        return Err(type_error(&format!(
            "Invalid argument {}",
            describe(owner, context)
        )));
    };
    if !owner.is_extensible(context)? {
        return Err(type_error(
            "Cannot define property stack, object is not extensible",
        ));
    }
    attach_here(&owner, arguments.get_or_undefined(1).as_callable(), context);
    Ok(JsValue::undefined())
}

/// Returns a new error of Boa's, which has noted the calls that are under way.
pub fn present_calls(context: &mut Context) -> JsObject {
    let original = originals(context).constructors[0].clone();
    let class = context.intrinsics().constructors().error().constructor();
    // Making it fails only when the stack is full.
    original
        .construct(&[], Some(&class), context)
        .unwrap_or_else(|_| JsObject::with_null_proto())
}

/// Gives `owner` a `stack` of the calls that are under way, outside `hidden`.
pub fn attach_here(owner: &JsObject, hidden: Option<JsObject>, context: &mut Context) {
    define(owner, &present_calls(context), hidden, None, context);
}

/// Gives `owner` a `stack` of the calls that Boa noted in `calls`.
pub fn attach(
    owner: &JsObject,
    calls: &JsObject,
    position: Option<Position>,
    context: &mut Context,
) {
    define(owner, calls, None, position, context);
}

fn define(
    owner: &JsObject,
    calls: &JsObject,
    hidden: Option<JsObject>,
    position: Option<Position>,
    context: &mut Context,
) {
    let limit = trace_limit(context);
    let most_calls = limit.unwrap_or_default() as usize;
    let stack = Stack {
        owner: owner.clone(),
        calls: calls.clone(),
        hidden,
        limit: most_calls,
        waiters: engine::with(|engine| engine.promises.waiters.of_running_job(most_calls)),
        position,
        value: GcRefCell::new(limit.is_none().then(JsValue::undefined)),
    };
    // In a new error of V8's, `stack` is the first property.
    let is_new =
        owner.is::<ErrorData>() && native::own_property(owner, js_string!("stack")).is_none();
    let later = [
        js_string!("message"),
        js_string!("cause"),
        js_string!("errors"),
    ]
    .map(|key| {
        native::own_property(owner, key.clone())
            .filter(|_| is_new)
            .map(|property| (key, property))
    });
    for (key, _) in later.iter().flatten().rev() {
        _ = owner.delete_property_or_throw(key.clone(), context);
    }
    let access = NativeFunction::from_copy_closure_with_captures(access, stack);
    native::define_accessor(owner, js_string!("stack"), "", access, context);
    for (key, property) in later.into_iter().flatten() {
        owner.insert_property(key, property);
    }
}

/// The getter and the setter of `stack`.
fn access(
    this: &JsValue,
    arguments: &[JsValue],
    stack: &Stack,
    context: &mut Context,
) -> JsResult<JsValue> {
    if let Some(assigned) = arguments.first() {
        match this
            .as_object()
            .filter(|this| this.prototype().as_ref() == Some(&stack.owner))
        {
            Some(heir) => native::define(&heir, js_string!("stack"), assigned.clone(), true),
            None => *stack.value.borrow_mut() = Some(assigned.clone()),
        }
        return Ok(JsValue::undefined());
    }
    if let Some(value) = stack.value.borrow().clone() {
        return Ok(value);
    }
    let class = context.intrinsics().constructors().error().constructor();
    let prepare = class.get(js_string!("prepareStackTrace"), context)?;
    if prepare.is_callable() && prepare != originals(context).prepare {
        return Err(refuse_prepare(context));
    }
    bulk::spend(steps::STACK_TEXT)?;
    // A getter of the name or the message may read `stack` in turn.
    *stack.value.borrow_mut() = Some(JsValue::undefined());
    let text = format(stack, context).map(JsValue::from);
    *stack.value.borrow_mut() = text.as_ref().ok().cloned();
    text
}

fn format(stack: &Stack, context: &mut Context) -> JsResult<JsString> {
    let mut part = |key: JsString, default: &str| match stack.owner.get(key, context)? {
        value if value.is_undefined() => Ok(JsString::from(default)),
        value => value.to_string(context),
    };
    let name = part(js_string!("name"), "Error")?;
    let message = part(js_string!("message"), "")?;
    let separator = JsString::from(if name.is_empty() || message.is_empty() {
        ""
    } else {
        ": "
    });

    let mut frames = frames::of(&stack.calls, context);
    let hidden = stack.hidden.as_ref().and_then(name_in_frames);
    let is_hidden = |frame: &Frame| {
        hidden
            .as_ref()
            .is_some_and(|name| *name == frame.name.as_str())
    };
    let first = frames
        .iter()
        .position(is_hidden)
        .map_or(0, |index| index + 1);
    if let (Some(Position { file, span }), Some(frame)) = (stack.position, frames.first_mut()) {
        frame.place = Place::File(file, Some(span.start));
    }
    let is_exact = |index| index == 0 && stack.position.is_some();
    let mut lines: Vec<_> = (first..frames.len())
        .filter_map(|index| line_of(&frames[index], is_exact(index)))
        .collect();
    // A method that we watch is two calls here, and one in V8.
    lines.dedup_by(|line, previous| line == previous && line.ends_with("(<anonymous>)"));
    lines.extend(stack.waiters.iter().filter_map(line_of_waiter));
    let lines: String = lines
        .iter()
        .take(stack.limit)
        .map(|line| format!("\n    at {line}"))
        .collect();
    Ok(js_string!(
        &name,
        &separator,
        &message,
        &JsString::from(lines)
    ))
}

/// Returns what Boa calls `function` in a frame: the name that it was compiled with, whatever its `name` is now.
fn name_in_frames(function: &JsObject) -> Option<JsString> {
    match function.downcast_ref::<OrdinaryFunction>() {
        Some(compiled) => Some(compiled.codeblock().name().clone()),
        None => native::own_value(function, js_string!("name"))?.as_string(),
    }
}

/// Returns the lines of a stack for what awaits `promise`, each after a line end.
pub fn awaiting_frames(promise: AsyncId, context: &Context) -> String {
    let limit = trace_limit(context).unwrap_or_default() as usize;
    let waiters = engine::with(|engine| engine.promises.waiters.of(promise, limit));
    let lines = waiters.iter().filter_map(line_of_waiter);
    lines.map(|line| format!("\n    at {line}")).collect()
}

/// Returns `Error.stackTraceLimit`, if it is a number.
fn trace_limit(context: &Context) -> Option<f64> {
    let class = context.intrinsics().constructors().error().constructor();
    native::own_value(&class, js_string!("stackTraceLimit"))?.as_number()
}

fn line_of_waiter(waiter: &Waiter) -> Option<String> {
    let line = match *waiter {
        Waiter::Await(Position { file, span }) => {
            let place = Place::File(file, Some(span.start));
            line_of(
                &Frame {
                    name: String::new(),
                    place,
                },
                true,
            )?
        }
        Waiter::Combinator(method, index) => format!("Promise.{method} (index {index})"),
    };
    Some(format!("async {line}"))
}

fn line_of(frame: &Frame, is_exact: bool) -> Option<String> {
    let name = frame.name.as_str();
    match frame.place {
        Place::Native if name == "Promise" => Some("new Promise (<anonymous>)".into()),
        Place::Native => ARRAY_METHODS
            .contains(&name)
            .then(|| format!("Array.{name} (<anonymous>)")),
        Place::Evaluated if name.starts_with(RESERVED_PREFIX) => None,
        Place::Evaluated => Some(format!(
            "{} (<anonymous>)",
            if name.is_empty() { "eval" } else { name }
        )),
        Place::File(file, offset) => engine::with(|engine| {
            let code = engine.file(file);
            let offset = offset.map(|offset| {
                if is_exact || !code.is_users {
                    offset
                } else {
                    code.outline().position(offset)
                }
            });
            let span = Span::from(offset.unwrap_or_default() as usize..0);
            let column = code.source.utf16_column(span);
            let place = format!(
                "{}:{}:{column}",
                file_name(file, &code),
                code.source.line(span)
            );
            let name = offset
                .filter(|_| code.is_users)
                .map_or(name, |offset| code.outline().function_name(offset));
            Some(if name.is_empty() {
                place
            } else {
                format!("{name} ({place})")
            })
        }),
    }
}

/// Returns what Node calls the text of this index: a path for a script, and a URL for an ES module.
pub fn file_name(file: usize, code: &Code) -> String {
    let name = code.source.name();
    if !code.is_users {
        return format!("node:{}", name.trim_end_matches(".js"));
    }
    let path = if file == 0 {
        engine::with(|engine| loader::main_path(&engine.script))
    } else {
        name.into()
    };
    if code.rewritten.is_module {
        loader::url_of(&path)
    } else {
        path.to_string_lossy().into()
    }
}
