//! Stops a run that needs what Node has and the engine lacks, rather than let it go on differently.

mod names;
mod placeholders;

use std::sync::OnceLock;

use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsError, JsObject, JsResult, JsString, JsValue, js_string};
use indexmap::IndexMap;
use phaseloop::node;

use self::names::{Member, Value};
pub use self::placeholders::{complete, refuse_if_placeholder};
use super::engine::{self, Engine};
use super::native;
use super::thrown::Thrown;
use crate::program::Mistake;

/// Globals of a browser that learners use, and that Node lacks too.
#[rustfmt::skip]
const BROWSER_GLOBALS: &[&str] = &[
    "window", "self", "document", "location", "history", "alert", "confirm", "prompt", "addEventListener",
    "postMessage", "requestAnimationFrame", "cancelAnimationFrame", "requestIdleCallback", "scheduler",
    "MutationObserver", "IntersectionObserver", "ResizeObserver", "XMLHttpRequest", "Worker", "Image", "FileReader",
];

/// The objects of the language to which Boa gives fewer properties than V8 does.
#[rustfmt::skip]
const INCOMPLETE_BUILT_INS: &[&str] = &[
    "globalThis", "ArrayBuffer.prototype", "Atomics", "Function.prototype", "Uint8Array", "Uint8Array.prototype",
];

/// What to do instead, for whatever has one of these words in its name.
#[rustfmt::skip]
const HELP: &[(&[&str], &str)] = &[
    (
        &["fetch", "http", "https", "http2", "net", "dgram", "dns", "tls", "WebSocket", "Request", "Response"],
        "a run has no network; a setTimeout can stand in for the wait",
    ),
    (
        &["child_process", "cluster", "worker_threads", "kill"],
        "a run has one process and one thread; a setTimeout can stand in for work that is done elsewhere",
    ),
    (
        &["zlib", "CompressionStream", "DecompressionStream"],
        "compressed bytes depend on the zlib that Node was built with; a PassThrough stream or `crypto.pbkdf2` can stand in",
    ),
    (
        &["os", "v8", "memoryUsage", "cpuUsage", "resourceUsage", "hardwareConcurrency"],
        "its result depends on the machine; write a fixed value in its place",
    ),
    (
        &["ReadableStream", "WritableStream", "TransformStream"],
        "web streams are lacking, but those of `node:stream` run",
    ),
    (&["watch", "watchFile"], "files do not change during a run; an EventEmitter and a timer can stand in for a watcher"),
    (&["test"], "make the body of the test a script that uses `node:assert`"),
];

/// Gives the global object and the language's own objects a placeholder for each property that they lack.
pub fn install(context: &mut Context) -> JsResult<()> {
    placeholders::install(context);
    // Each run begins alike, so only the first looks for what is lacking.
    static LACKING: [OnceLock<Vec<Member>>; INCOMPLETE_BUILT_INS.len()] =
        [const { OnceLock::new() }; _];
    for (path, lacking) in INCOMPLETE_BUILT_INS.iter().zip(&LACKING) {
        let mut owner = context.global_object();
        for key in path.split('.') {
            owner = owner
                .get(JsString::from(key), context)?
                .to_object(context)?;
        }
        for &member in lacking.get_or_init(|| placeholders::lacking_members(&owner, path)) {
            placeholders::add(&owner, member, context);
        }
    }
    Ok(())
}

/// Returns the placeholder of one of Node's modules, which is wholly lacking.
pub fn module(name: &str, context: &mut Context) -> JsResult<JsValue> {
    let path = format!("node:{name}");
    if name == "test" {
        return Ok(placeholders::function(path, name, 3, context).into());
    }
    placeholders::object(path, context)
}

/// Completes the exports of one of Node's modules, and gives them Node's order, and its functions' names and lengths.
pub fn complete_module(exports: &JsObject, name: &str, context: &mut Context) -> JsResult<()> {
    let path = format!("node:{name}");
    let Some(members) = names::members(&path) else {
        return Ok(());
    };
    // The program may have put its own functions on those two by now.
    let has_been_global = matches!(name, "console" | "process");
    // Boa is quick only at deleting the last property.
    let mut taken = IndexMap::new();
    let keys = exports.borrow().shape().keys();
    for key in keys.into_iter().rev() {
        let property = native::own_property(exports, key.clone());
        if let Some(property) = property.filter(PropertyDescriptor::expect_configurable) {
            exports.delete_property_or_throw(key.clone(), context)?;
            taken.insert(key, property);
        }
    }
    for &member in members {
        let key = member.property_key();
        match taken.swap_remove(&key) {
            Some(property) => {
                if !has_been_global {
                    name_function(&property, member.value);
                }
                exports.insert_property(key, property);
            }
            None if placeholders::is_lacking(exports, &key) => {
                placeholders::add(exports, member, context)
            }
            None => {}
        }
    }
    for (key, property) in taken {
        exports.insert_property(key, property);
    }
    Ok(())
}

/// Gives the function in `property`, if it holds one, the name and the length of Node's.
fn name_function(property: &PropertyDescriptor, nodes: Value) {
    if let Some(function) = property.value().and_then(JsValue::as_callable)
        && let Value::Function { name, length } = nodes
    {
        let fixed = |value: JsValue| {
            let property = PropertyDescriptor::builder().value(value).writable(false);
            property.enumerable(false).configurable(true)
        };
        function.insert_property(js_string!("length"), fixed(length.into()));
        let own = native::own_value(&function, js_string!("name")).and_then(|own| own.as_string());
        if own.is_none_or(|own| own != name) {
            function.insert_property(js_string!("name"), fixed(JsString::from(name).into()));
        }
    }
}

/// Stops the run because it needs `what`, and returns the error that takes the program out.
pub fn refuse(what: &str, help: Option<&str>, context: &Context) -> JsError {
    let help = help.unwrap_or_else(|| help_for(what));
    let mistake = Mistake::general(format!("phaseloop cannot run {what}")).help(help);
    engine::with(|engine| engine.refuse(mistake, context))
}

fn help_for(what: &str) -> &'static str {
    let is_named = |word: &&str| what.split(['`', '.', '/']).any(|part| part == *word);
    let found = HELP.iter().find(|(words, _)| words.iter().any(is_named));
    found.map_or(
        "Node has it, but phaseloop has only what bears on order: timers, promises, events, streams and files",
        |(_, help)| help,
    )
}

/// Does what [`refuse`] does, for the thing at one of the recorded paths.
fn refuse_path(path: &str, context: &Context) -> JsError {
    refuse(&describe(path), None, context)
}

/// Returns what a message calls the thing at `path`.
fn describe(path: &str) -> String {
    match path.strip_prefix("node:") {
        Some(name) if !name.contains('.') => format!("the module `{name}`"),
        name => format!("`{}`", name.unwrap_or(path).replace(".[", "[Symbol.")),
    }
}

/// Turns a crash at a name of a browser's, or of some builds of Node, into a refusal that says so.
///
/// Until the error is uncaught all is as in Node, so `typeof window` and a `catch` work.
pub fn refuse_foreign_name(engine: &Engine, error: &node::Error) {
    let Some(thrown) = error.downcast_ref::<Thrown>() else {
        return;
    };
    let summary = thrown.to_string();
    let name = summary
        .strip_prefix("ReferenceError: ")
        .and_then(|message| message.strip_suffix(" is not defined"));
    let (message, help) = match name {
        Some(name) if BROWSER_GLOBALS.contains(&name) => (
            format!("`{name}` exists only in a browser"),
            "phaseloop runs a program as Node does, where this is a ReferenceError",
        ),
        Some("Temporal") => (
            "phaseloop cannot run `Temporal`".into(),
            "only some builds of Node have it; `Date` can stand in",
        ),
        _ => return,
    };
    let mistake = Mistake::new(message, thrown.position.span).help(help);
    let source = engine.with_file(thrown.position.file, |code| code.source.clone());
    engine.host.refuse_afterwards(source, mistake);
}
