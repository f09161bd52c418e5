//! Node's global names.
//!
//! What a usual puzzle touches is native. The rest is loaded on first use, since parsing a module takes longer
//! than such a run.

use boa_engine::object::builtins::JsProxy;
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsSymbol, JsValue, js_string};
use phaseloop::node;

use super::callback::Callback;
use super::{
    bindings, console, dates, engine, errors, lazy, loader, missing, modules, native, polyfills,
    promise, regexp_source, sort, strings, ticks, timers, timing,
};
use crate::program::Work;

/// Each module that has globals, and their names, under which it also exports them.
#[rustfmt::skip]
const LAZY_GLOBALS: &[(&str, &[&str])] = &[
    ("abort", &["AbortController", "AbortSignal"]),
    ("buffer", &["Buffer"]),
    ("crypto/web", &["Crypto", "crypto"]),
    ("disposable_stack", &["DisposableStack", "AsyncDisposableStack"]),
    ("dom_exception", &["DOMException"]),
    ("encoding", &["TextEncoder", "TextDecoder"]),
    ("event_target", &["Event", "EventTarget", "CustomEvent"]),
    ("message_channel", &["MessageChannel", "MessagePort", "MessageEvent", "BroadcastChannel"]),
    ("navigator", &["Navigator", "navigator"]),
    ("perf_hooks", &[
        "performance", "Performance", "PerformanceEntry", "PerformanceMark", "PerformanceMeasure",
        "PerformanceObserver", "PerformanceObserverEntryList",
    ]),
    ("suppressed_error", &["SuppressedError"]),
    ("url", &["URL", "URLSearchParams"]),
];

/// The enumerable globals, in Node's order, but for the lacking last one. Programs print them, as the `this` of a plain function.
#[rustfmt::skip]
const ENUMERABLE_GLOBALS: &[&str] = &[
    "global", "clearImmediate", "setImmediate", "clearInterval", "clearTimeout", "setInterval", "setTimeout",
    "queueMicrotask", "structuredClone", "atob", "btoa", "performance", "fetch", "crypto", "navigator",
];

/// Turns a bare engine into Node's.
pub fn install(context: &mut Context) -> JsResult<()> {
    // Moving them afterwards would be a tenth of a short run.
    let global = context.global_object();
    for &name in ENUMERABLE_GLOBALS {
        native::define(&global, JsString::from(name), JsValue::undefined(), true);
    }
    promise::install(context)?;
    sort::install(context)?;
    strings::install(context)?;
    errors::install(context)?;
    dates::install(context)?;
    loader::install(context)?;
    bindings::types::install(context)?;
    timers::install(context)?;
    regexp_source::install(context);
    polyfills::install(context)?;
    lazy::install(context)?;
    timing::bulk::install(context)?;
    native::define(&global, js_string!("global"), global.clone(), true);
    native::add_methods(
        &global,
        &[
            ("queueMicrotask", 1, queue_microtask),
            ("fetch", 1, |_, _, context| {
                Err(missing::refuse("`fetch`", None, context))
            }),
        ],
        true,
        context,
    );

    let console = console::new_console(context);
    let process = ticks::new_process(context);
    for (name, object) in [("console", console), ("process", process)] {
        complete_on_miss(&object, name, context)?;
        native::define(&global, JsString::from(name), object, false);
    }

    let date = context.intrinsics().constructors().date().constructor();
    native::add_methods(&date, &[("now", 0, date_now)], false, context);
    let math = context.intrinsics().objects().math();
    native::add_methods(&math, &[("random", 0, random)], false, context);

    // Boa's own would block the thread, or wait in its job queue.
    let waits: &[native::Method] = &[
        ("wait", 4, |_, arguments, context| {
            modules::call("atomics", "wait", arguments, context)
        }),
        ("waitAsync", 4, |_, arguments, context| {
            modules::call("atomics", "waitAsync", arguments, context)
        }),
    ];
    let atomics = context.intrinsics().objects().atomics();
    native::add_methods(&atomics, waits, false, context);

    for &(module, names) in LAZY_GLOBALS {
        for &name in names {
            let load = move |context: &mut Context| modules::export(module, name, context);
            let attributes = lazy::Attributes {
                is_enumerable: false,
                kind: match name {
                    "Buffer" | "crypto" | "navigator" | "performance" => lazy::Kind::Accessor,
                    _ => lazy::Kind::Value,
                },
            };
            lazy::define(
                &global,
                JsString::from(name).into(),
                attributes,
                load,
                context,
            );
        }
    }
    make_iterators_disposable(context);
    missing::install(context)?;
    arrange(&global);
    Ok(())
}

/// Lets `using` take an iterator, and `await using` an async one.
fn make_iterators_disposable(context: &Context) {
    let prototypes = context.intrinsics().objects().iterator_prototypes();
    let methods = [
        (
            context.intrinsics().constructors().iterator().prototype(),
            JsSymbol::dispose(),
            "disposeIterator",
        ),
        (
            prototypes.async_iterator(),
            JsSymbol::async_dispose(),
            "disposeAsyncIterator",
        ),
    ];
    for (prototype, key, name) in methods {
        let attributes = lazy::Attributes {
            kind: lazy::Kind::Value,
            is_enumerable: false,
        };
        let load = move |context: &mut Context| modules::export("disposable_stack", name, context);
        lazy::define(&prototype, key.into(), attributes, load, context);
    }
}

/// Completes `console` and `process` if `text` may list their keys, which nothing can intercept.
pub fn complete_if_listed(text: &str, context: &mut Context) -> JsResult<()> {
    for name in ["console", "process"] {
        let is_listed = |(start, _)| {
            let (before, after) = (&text[..start], &text[start + name.len()..]);
            ["(", "...", " in "].iter().any(|it| before.ends_with(it))
                && after.trim_start().starts_with([')', ',', '}'])
        };
        if text.match_indices(name).any(is_listed) {
            modules::load(name, context)?;
        }
    }
    Ok(())
}

/// Gives the global object its tag, and makes the same properties enumerable as Node does.
fn arrange(global: &JsObject) {
    native::define(
        global,
        JsSymbol::to_string_tag(),
        js_string!("global"),
        false,
    );
    for &name in ENUMERABLE_GLOBALS {
        let key = JsString::from(name);
        let property = native::own_property(global, key.clone()).expect("it is installed");
        let has_setter = !matches!(name, "crypto" | "navigator");
        let property = PropertyDescriptor::builder()
            .maybe_value(property.value().cloned())
            .maybe_writable(property.writable())
            .maybe_get(property.get().cloned())
            .maybe_set(property.set().filter(|_| has_setter).cloned())
            .configurable(true)
            .enumerable(true);
        global.insert_property(key, property);
    }
}

/// Has the module of this name loaded as soon as `object` is asked for a property that it lacks.
///
/// The module then adds the rest to the same object, and may give it another prototype.
fn complete_on_miss(object: &JsObject, module: &str, context: &mut Context) -> JsResult<()> {
    let target = native::object(&[], context);
    native::define(&target, js_string!("object"), object.clone(), false);
    native::define(&target, js_string!("module"), JsString::from(module), false);
    let trap = JsProxy::builder(target)
        .get(|_, arguments, context| {
            let (object, key) = complete(arguments, context)?;
            object.get(key, context)
        })
        .set(|_, arguments, context| {
            let (object, key) = complete(arguments, context)?;
            let value = arguments.get_or_undefined(2).clone();
            Ok(object.set(key, value, false, context)?.into())
        })
        .has(|_, arguments, context| {
            let (object, key) = complete(arguments, context)?;
            Ok(object.has_property(key, context)?.into())
        })
        .get_prototype_of(|_, arguments, context| {
            let (object, _) = complete(arguments, context)?;
            Ok(object.prototype().map_or(JsValue::null(), JsValue::from))
        })
        .build(context)?;
    object.set_prototype(Some(trap.into()));
    Ok(())
}

/// Loads the module of a trap's target, and returns the whole object and the key that was asked for.
fn complete(arguments: &[JsValue], context: &mut Context) -> JsResult<(JsObject, PropertyKey)> {
    let target = arguments.get_or_undefined(0).to_object(context)?;
    let object = target
        .get(js_string!("object"), context)?
        .to_object(context)?;
    let module = native::text(&target.get(js_string!("module"), context)?, context)?;
    if object
        .prototype()
        .is_some_and(|prototype| JsProxy::from_object(prototype).is_ok())
    {
        object.set_prototype(Some(
            context.intrinsics().constructors().object().prototype(),
        ));
    }
    modules::load(&module, context)?;
    let key = arguments.get_or_undefined(1).to_property_key(context)?;
    Ok((object, key))
}

fn queue_microtask(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let callback = Callback::new(arguments.get_or_undefined(0), &[], Work::Microtask, context)?;
    engine::lend(context, || {
        engine::with(|engine| engine.resources.count_job());
        node::queue_microtask(move || callback.call(&JsValue::undefined()))
    })?;
    Ok(JsValue::undefined())
}

fn random(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    Ok(engine::with(|engine| engine.random()).into())
}

fn date_now(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    Ok((timing::read_time_of_day(Some(context)) as f64).into())
}
