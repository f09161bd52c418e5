//! Stops a run that needs what Node has and the engine lacks, rather than let it go on differently.

use boa_engine::{Context, JsError, JsObject, JsResult, JsString, JsValue};
use phaseloop::node;

use super::engine::{self, Engine};
use super::thrown::Thrown;
use super::{globals, modules};
use crate::program::Mistake;

/// Node's global classes that the engine lacks.
#[rustfmt::skip]
const CLASSES: &[&str] = &[
    "FormData", "Headers", "Request", "Response", "WebSocket", "Blob",
    "File", "ReadableStream", "WritableStream", "TransformStream", "TextEncoderStream", "TextDecoderStream",
    "CompressionStream", "DecompressionStream", "ByteLengthQueuingStrategy", "CountQueuingStrategy",
    "ReadableStreamDefaultReader", "ReadableStreamBYOBReader", "ReadableStreamBYOBRequest",
    "ReadableStreamDefaultController", "ReadableByteStreamController", "TransformStreamDefaultController",
    "WritableStreamDefaultController", "WritableStreamDefaultWriter", "URLPattern", "CloseEvent", "ErrorEvent",
    "CryptoKey", "SubtleCrypto", "Storage", "QuotaExceededError", "PerformanceResourceTiming",
    "AsyncDisposableStack", "DisposableStack",
];

/// Node's global namespaces that the engine lacks.
const NAMESPACES: &[&str] = &["Intl", "WebAssembly"];

/// Globals of a browser that learners use, and that Node lacks too.
#[rustfmt::skip]
const BROWSER_GLOBALS: &[&str] = &[
    "window", "self", "document", "location", "history", "alert", "confirm", "prompt", "addEventListener",
    "postMessage", "requestAnimationFrame", "cancelAnimationFrame", "requestIdleCallback", "scheduler",
    "MutationObserver", "IntersectionObserver", "ResizeObserver", "XMLHttpRequest", "Worker", "Image", "FileReader",
];

/// What the engine lacks and has no placeholder for, by the path from the global object to its owner.
#[rustfmt::skip]
const MEMBERS: &[(&str, &[&str])] = &[
    ("", &["Crypto", "Temporal", "localStorage", "sessionStorage"]),
    ("ArrayBuffer.prototype.", &["transfer", "transferToFixedLength"]),
    ("Atomics.", &["pause"]),
    ("Function.prototype.", &["arguments", "caller"]),
    ("Uint8Array.", &["fromBase64", "fromHex"]),
    ("Uint8Array.prototype.", &["setFromBase64", "setFromHex", "toBase64", "toHex"]),
];

/// Defines the globals and the members of built-in classes that the engine lacks, so that using one stops the run.
pub fn install(context: &mut Context) -> JsResult<()> {
    let global = context.global_object();
    for &name in CLASSES {
        let make =
            move |context: &mut Context| function_placeholder(&format!("`{name}`"), name, context);
        globals::define_lazily(&global, name, "get", make, context);
    }
    for &name in NAMESPACES {
        let make = move |context: &mut Context| object_placeholder(&format!("`{name}`"), context);
        globals::define_lazily(&global, name, "get", make, context);
    }
    for &(path, names) in MEMBERS {
        let mut owner = global.clone();
        for key in path.split_terminator('.') {
            owner = owner
                .get(JsString::from(key), context)?
                .to_object(context)?;
        }
        lack(&owner, path, names, context);
    }
    Ok(())
}

/// Gives `owner` properties that stop the run when they are read. A message puts `path` before the name.
pub fn lack(owner: &JsObject, path: &'static str, names: &[&'static str], context: &Context) {
    for &name in names {
        let stop =
            move |context: &mut Context| Err(refuse(&format!("`{path}{name}`"), None, context));
        globals::define_lazily(owner, name, "lacking", stop, context);
    }
}

/// Returns a function of this `name`, which a program may hold and test for. Any use stops the run for `what`.
pub fn function_placeholder(what: &str, name: &str, context: &mut Context) -> JsResult<JsValue> {
    let arguments = [what, name].map(|text| JsString::from(text).into());
    modules::call("missing", "lackFunction", &arguments, context)
}

/// Does what [`function_placeholder`] does, for an object.
pub fn object_placeholder(what: &str, context: &mut Context) -> JsResult<JsValue> {
    modules::call(
        "missing",
        "lackObject",
        &[JsString::from(what).into()],
        context,
    )
}

/// Stops the run because it needs `what`, and returns the error that takes the program out.
pub fn refuse(what: &str, help: Option<&str>, context: &Context) -> JsError {
    let help = help.unwrap_or(
        "Node has it, but here a program can use only timers, promises, events, streams and files; \
         a setTimeout can stand in for slow work",
    );
    let mistake = Mistake::general(format!("phaseloop cannot run {what}")).help(help);
    engine::with(|engine| engine.refuse(mistake, context))
}

/// Turns the crash of a browser's program into a refusal that says so.
///
/// Until the error is uncaught all is as in Node, so `typeof window` and a `catch` work.
pub fn refuse_browser_name(engine: &Engine, error: &node::Error) {
    let Some(thrown) = error.downcast_ref::<Thrown>() else {
        return;
    };
    let summary = thrown.to_string();
    let name = summary
        .strip_prefix("ReferenceError: ")
        .and_then(|message| message.strip_suffix(" is not defined"));
    if let Some(name) = name.filter(|name| BROWSER_GLOBALS.contains(name)) {
        let mistake = Mistake::new(
            format!("`{name}` exists only in a browser"),
            thrown.position.span,
        )
        .help("phaseloop runs a program as Node does, where this is a ReferenceError");
        let source = engine.with_file(thrown.position.file, |code| code.source.clone());
        engine.host.refuse_afterwards(source, mistake);
    }
}
