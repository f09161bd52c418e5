//! Node's modules, as far as they are written in JavaScript, and their loading.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use boa_engine::{
    Context, JsArgs, JsNativeError, JsResult, JsString, JsValue, NativeFunction, js_string,
};

use super::code::{self, Code};
use super::held::Held;
use super::rewrite::{self, Goal};
use super::{bindings, engine, errors, missing, native};
use crate::program::{Limits, Source};

macro_rules! texts {
    ($($path:literal,)*) => {
        &[$(($path, include_str!($path))),*]
    };
}

/// The path and text of each file in this folder.
const TEXTS: &[(&str, &str)] = texts![
    "abort.js",
    "assert/assertion_error.js",
    "assert/fail.js",
    "assert/index.js",
    "assert/messages.js",
    "assert/source.js",
    "assert/strict.js",
    "assert/thrown.js",
    "async_hooks/hook.js",
    "async_hooks/index.js",
    "async_hooks/resource.js",
    "async_hooks/storage.js",
    "async_iteration.js",
    "atomics.js",
    "buffer/bytes.js",
    "buffer/index.js",
    "buffer/methods.js",
    "buffer/numbers.js",
    "child_process.js",
    "console/class.js",
    "console/index.js",
    "console/methods.js",
    "console/table.js",
    "constants.js",
    "crypto/derive.js",
    "crypto/hash.js",
    "crypto/index.js",
    "crypto/random.js",
    "crypto/web.js",
    "dates.js",
    "diagnostics_channel.js",
    "disposable_stack.js",
    "disposal.js",
    "dom_exception.js",
    "encoding.js",
    "errors.js",
    "event_target/event.js",
    "event_target/index.js",
    "event_target/node_target.js",
    "event_target/target.js",
    "events/async_resource.js",
    "events/emitter.js",
    "events/index.js",
    "events/iterator.js",
    "events/reports.js",
    "events/search.js",
    "events/symbols.js",
    "events/table.js",
    "events/waiting.js",
    "for_in.js",
    "fs/arguments.js",
    "fs/attributes.js",
    "fs/calls.js",
    "fs/constants.js",
    "fs/descriptors.js",
    "fs/dir.js",
    "fs/directories.js",
    "fs/file_handle.js",
    "fs/index.js",
    "fs/names.js",
    "fs/operations.js",
    "fs/promises.js",
    "fs/stats.js",
    "fs/steps.js",
    "fs/stream_file.js",
    "fs/streams.js",
    "fs/whole_file.js",
    "loader/cycle.js",
    "loader/failures.js",
    "loader/namespace.js",
    "loader/packages.js",
    "loader/paths.js",
    "loader/resolve.js",
    "locale.js",
    "loop.js",
    "message_channel/broadcast.js",
    "message_channel/inbox.js",
    "message_channel/index.js",
    "message_channel/message_event.js",
    "message_channel/port.js",
    "module.js",
    "navigator.js",
    "net.js",
    "opaque.js",
    "os.js",
    "path/index.js",
    "path/posix.js",
    "perf_hooks/entries.js",
    "perf_hooks/index.js",
    "perf_hooks/loop_delay.js",
    "perf_hooks/observer.js",
    "perf_hooks/performance.js",
    "perf_hooks/timerify.js",
    "pool.js",
    "process/env.js",
    "process/events.js",
    "process/executable.js",
    "process/index.js",
    "process/output.js",
    "process/warning.js",
    "querystring.js",
    "queue.js",
    "readline/escapes.js",
    "readline/index.js",
    "readline/interface.js",
    "readline/lines.js",
    "readline/promises.js",
    "regexp.js",
    "scenario.js",
    "stand_in.js",
    "stream/base.js",
    "stream/bridge.js",
    "stream/compose.js",
    "stream/consumers.js",
    "stream/core.js",
    "stream/destroying.js",
    "stream/duplex.js",
    "stream/duplex_from.js",
    "stream/errors.js",
    "stream/finished.js",
    "stream/from.js",
    "stream/index.js",
    "stream/iterator.js",
    "stream/legacy.js",
    "stream/listeners.js",
    "stream/operators.js",
    "stream/pipe.js",
    "stream/pipeline.js",
    "stream/promises.js",
    "stream/queue.js",
    "stream/readable.js",
    "stream/readable_state.js",
    "stream/side.js",
    "stream/status.js",
    "stream/stdin.js",
    "stream/transform.js",
    "stream/writable.js",
    "stream/writable_state.js",
    "string_decoder.js",
    "structured_clone.js",
    "suppressed_error.js",
    "timers/index.js",
    "timers/promises.js",
    "timers/reports.js",
    "tty.js",
    "url/host.js",
    "url/index.js",
    "url/legacy.js",
    "url/parse.js",
    "url/percent.js",
    "url/search_params.js",
    "url/url.js",
    "util/brands.js",
    "util/deep_equal.js",
    "util/diff.js",
    "util/format.js",
    "util/function_kind.js",
    "util/index.js",
    "util/inspect/builtins.js",
    "util/inspect/colors.js",
    "util/inspect/columns.js",
    "util/inspect/error.js",
    "util/inspect/frames.js",
    "util/inspect/functions.js",
    "util/inspect/hidden.js",
    "util/inspect/index.js",
    "util/inspect/layout.js",
    "util/inspect/primitives.js",
    "util/inspect/proxy.js",
    "util/inspect/regexp_parts.js",
    "util/inspect/shapes.js",
    "util/placeholders.js",
    "util/promisify.js",
    "util/stack_overflow.js",
    "util/style_text.js",
    "util/system_errors.js",
    "util/types.js",
    "util/warnings.js",
    "util/width.js",
    "web_interface.js",
    "worker_threads.js",
];

/// The modules that Node has. One without a file here can be loaded, but not used.
#[rustfmt::skip]
pub const NODE_MODULES: &[&str] = &[
    "_http_agent", "_http_client", "_http_common", "_http_incoming", "_http_outgoing", "_http_server", "_tls_common",
    "_tls_wrap",
    "assert", "assert/strict", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto",
    "dgram", "diagnostics_channel", "dns", "dns/promises", "domain", "events", "fs", "fs/promises", "http", "http2",
    "https", "inspector", "inspector/promises", "module", "net", "os", "path", "path/posix", "path/win32",
    "perf_hooks", "process", "punycode", "querystring", "readline", "readline/promises", "repl", "stream",
    "stream/consumers", "stream/promises", "stream/web", "string_decoder", "sys", "timers", "timers/promises", "tls",
    "trace_events", "tty", "url", "util", "util/types", "v8", "vm", "wasi", "worker_threads", "zlib",
    "node:ffi", "node:sea", "node:sqlite", "node:test", "node:test/reporters",
];

/// The rewritten texts, which all runs share.
static CODE: LazyLock<Mutex<HashMap<String, Arc<Code>>>> = LazyLock::new(Mutex::default);

/// The `module` object of each module that a run has loaded.
#[derive(Default)]
pub struct Modules(RefCell<HashMap<String, Held>>);

/// Returns the exports of one of Node's modules, or `None` if Node has none of this name.
pub fn require_built_in(specifier: &str, context: &mut Context) -> JsResult<Option<JsValue>> {
    let name = specifier.strip_prefix("node:").unwrap_or(specifier);
    if !NODE_MODULES.contains(&name) && !NODE_MODULES.contains(&specifier) {
        return Ok(None);
    }
    engine::with(|engine| engine.clock.charge_module(name));
    if find(name).is_none() {
        return missing::module(name, context).map(Some);
    }
    load(name, context).map(Some)
}

/// Returns one export of a module, such as `format` of `util/format`.
pub fn export(module: &str, name: &str, context: &mut Context) -> JsResult<JsValue> {
    let exports = load(module, context)?.to_object(context)?;
    exports.get(JsString::from(name), context)
}

/// Calls a function that a module exports.
pub fn call(
    module: &str,
    name: &str,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let function = export(module, name, context)?.to_object(context)?;
    function.call(&JsValue::undefined(), arguments, context)
}

/// Returns the exports of the module or binding at `name`, which is a path in this folder without its ending.
pub fn load(name: &str, context: &mut Context) -> JsResult<JsValue> {
    let name = name.strip_suffix("/index").unwrap_or(name);
    let loaded = engine::with(|engine| engine.modules.0.borrow().get(name).map(Held::get));
    if let Some(module) = loaded {
        return module
            .to_object(context)?
            .get(js_string!("exports"), context);
    }
    let binding = name.strip_prefix("bindings/");
    if let Some(binding) = binding.and_then(|binding| bindings::make(binding, context)) {
        let exports = JsValue::from(binding?);
        register(name, exports.clone(), context);
        return Ok(exports);
    }
    let Some(code) = find(name) else {
        return Err(missing::refuse(&format!("`{name}`"), None, context));
    };

    let exports = JsValue::from(native::object(&[], context));
    // It is registered first, so that modules can require each other.
    let module = register(name, exports.clone(), context);
    let require = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, importer: &String, context| {
            let specifier = native::text(arguments.get_or_undefined(0), context)?;
            load(&resolve(importer, &specifier), context)
        },
        code.source.name().to_owned(),
    );
    let require = native::function("require", 1, require, context);
    let body = code::compile(&code, errors::new_hooks(context), context)?;
    let Some(body) = body.as_callable() else {
        return Err(JsNativeError::typ().into());
    };
    let ran = body.call(
        &exports.clone(),
        &[exports, require.into(), module],
        context,
    );
    if let Err(error) = ran {
        // The stack may have been full, and a later try must not get half a module.
        engine::with(|engine| engine.modules.0.borrow_mut().remove(name));
        return Err(error);
    }
    let exports = load(name, context)?;
    if NODE_MODULES.contains(&name) {
        missing::complete_module(&exports.to_object(context)?, name, context)?;
    }
    Ok(exports)
}

/// Makes the `module` object of `name`.
fn register(name: &str, exports: JsValue, context: &Context) -> JsValue {
    let module = native::object(&[], context);
    native::define(&module, js_string!("exports"), exports, true);
    let held = Held::new(module.clone());
    engine::with(|engine| engine.modules.0.borrow_mut().insert(name.into(), held));
    module.into()
}

/// Returns the name that a relative `specifier` means in the file at `importer`.
fn resolve(importer: &str, specifier: &str) -> String {
    let mut parts: Vec<_> = importer.split('/').collect();
    parts.pop();
    for part in specifier.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Returns the code of the module `name`, if there is one.
fn find(name: &str) -> Option<Arc<Code>> {
    let mut cache = CODE.lock().expect("rewriting does not panic");
    if let Some(code) = cache.get(name) {
        return Some(code.clone());
    }
    let paths = [format!("{name}.js"), format!("{name}/index.js")];
    let (path, text) = TEXTS
        .iter()
        .find(|(path, _)| paths.iter().any(|it| it == path))?;
    let source = Source::new(path, text);
    let options = rewrite::Options {
        goal: Goal::Script,
        is_typescript: false,
        first_site: 0,
        has_markers: false,
        has_probes: false,
        most_nesting: Limits::default().nesting,
    };
    let code = Code::rewrite(source, &options).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    cache.insert(name.into(), code.clone());
    Some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_script_in_the_folder_is_listed() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/js/modules");
        for entry in walkdir::WalkDir::new(folder) {
            let entry = entry.unwrap();
            let path = entry.path().strip_prefix(folder).unwrap();
            let is_listed = TEXTS
                .iter()
                .any(|(listed, _)| path == std::path::Path::new(listed));
            assert!(
                is_listed || path.extension().is_none_or(|ending| ending != "js"),
                "{path:?}"
            );
        }
    }
}
