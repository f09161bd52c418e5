//! `RegExp.$1` and the other properties that tell of the last match.

use std::cell::RefCell;

use boa_engine::{Context, JsResult, JsString, JsValue, NativeFunction, js_string};

use crate::js::{code, engine, missing, native};

#[rustfmt::skip]
const NAMES: [&str; 19] = [
    "input", "$_", "lastMatch", "$&", "lastParen", "$+", "leftContext", "$`", "rightContext", "$'",
    "$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$9",
];

/// The program's last match, unless Node's own code may have made one since.
#[derive(Default)]
struct Last(RefCell<Option<Match>>);

struct Match {
    text: JsString,
    /// The same, until the program assigns another.
    input: JsString,
    start: usize,
    /// The whole match, and then each group.
    parts: Vec<JsString>,
}

/// Defines the properties.
pub fn install(context: &mut Context) {
    context.insert_data(Last::default());
    let class = context.intrinsics().constructors().regexp().constructor();
    for name in NAMES {
        let access = NativeFunction::from_copy_closure(move |_, arguments, context| {
            access(name, arguments, context)
        });
        native::define_accessor(&class, JsString::from(name), name, access, context);
    }
}

/// Notes a result of `exec`.
pub fn note(result: &JsValue, context: &Context) {
    let Some(array) = result.as_object() else {
        return;
    };
    let read = || {
        let text = native::own_value(&array, js_string!("input"))?.as_string()?;
        let parts = (0_u32..).map_while(|index| native::own_value(&array, index));
        Some(Match {
            input: text.clone(),
            text,
            start: native::own_value(&array, js_string!("index"))?.as_number()? as usize,
            parts: parts
                .map(|part| part.as_string().unwrap_or_default())
                .collect(),
        })
    };
    let is_nodes = engine::with(|engine| code::is_in_built_in_module(engine, context));
    last(context).replace(if is_nodes { None } else { read() });
}

/// Calls `run`, whose own matches do not count.
pub fn keep_during<R>(run: impl FnOnce(&mut Context) -> R, context: &mut Context) -> R {
    let kept = last(context).take();
    let result = run(context);
    last(context).replace(kept);
    result
}

fn last(context: &Context) -> &RefCell<Option<Match>> {
    &context.get_data::<Last>().expect("it is installed").0
}

fn access(name: &str, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let assigned = arguments
        .first()
        .map(|it| it.to_string(context))
        .transpose()?;
    let mut last = last(context).borrow_mut();
    let Some(found) = last.as_mut() else {
        let help =
            "it may tell of a match in Node's own code; read it right after the program's match";
        return Err(missing::refuse(
            &format!("`RegExp.{name}` here"),
            Some(help),
            context,
        ));
    };
    let part = |index: usize| found.parts.get(index).cloned().unwrap_or_default();
    Ok(JsValue::from(match name {
        "input" | "$_" => {
            found.input = assigned.unwrap_or(found.input.clone());
            found.input.clone()
        }
        "lastMatch" | "$&" => part(0),
        "lastParen" | "$+" => part(found.parts.len().max(2) - 1),
        "leftContext" | "$`" => found.text.slice(0, found.start),
        "rightContext" | "$'" => found
            .text
            .slice(found.start + part(0).len(), found.text.len()),
        _ => part(name[1..].parse().expect("it is a digit")),
    }))
}
