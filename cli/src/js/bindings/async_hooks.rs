//! The stores, the ids and the hooks of `async_hooks`.

use boa_engine::{Context, JsArgs, JsData, JsObject, JsResult, JsValue};
use boa_gc::{Finalize, Trace};

use crate::js::held::Held;
use crate::js::resources::{ProgramHooks, Resource};
use crate::js::stores::Frame;
use crate::js::{engine, missing, native};

/// The inside of an object that stands for a captured context.
#[derive(Trace, Finalize, JsData)]
#[boa_gc(unsafe_empty_trace)]
struct Captured(Frame);

/// What `executionAsyncResource` gives in the main script, and outside any resource.
struct TopLevelResources {
    script: JsObject,
    outside: JsObject,
}

pub fn make(context: &mut Context) -> JsResult<JsObject> {
    engine::lend(context, || {
        engine::with(|engine| engine.resources.start_tracking())
    })?;
    let [script, outside] = [(); 2].map(|()| native::object(&[], context));
    context.insert_data(TopLevelResources { script, outside });
    Ok(native::object(
        &[
            ("getStore", 2, get_store),
            ("setStore", 2, set_store),
            ("removeStore", 1, remove_store),
            ("captureContext", 0, capture_context),
            ("swapContext", 1, swap_context),
            ("executionAsyncId", 0, |_, _, _| {
                Ok(observe_running().id.into())
            }),
            ("triggerAsyncId", 0, |_, _, _| {
                Ok(observe_running().trigger.into())
            }),
            ("executionAsyncResource", 0, execution_async_resource),
            ("defaultTrigger", 0, default_trigger),
            ("newId", 0, new_id),
            ("enterResource", 3, enter_resource),
            ("leaveResource", 0, leave_resource),
            ("destroyLater", 1, destroy_later),
            ("hooks", 0, hooks),
            ("setHooks", 3, set_hooks),
        ],
        context,
    ))
}

fn get_store(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let storage = arguments.get_or_undefined(0).to_u32(context)?;
    let store = Frame::current().and_then(|frame| frame.get(storage));
    Ok(store.unwrap_or_else(|| arguments.get_or_undefined(1).clone()))
}

fn set_store(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let storage = arguments.get_or_undefined(0).to_u32(context)?;
    let store = arguments.get_or_undefined(1).clone();
    let frame = Frame::current().unwrap_or_default().with(storage, store);
    engine::lend(context, || frame.enter())?;
    Ok(JsValue::undefined())
}

fn remove_store(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let storage = arguments.get_or_undefined(0).to_u32(context)?;
    if let Some(frame) = Frame::current() {
        frame.remove(storage);
    }
    Ok(JsValue::undefined())
}

fn capture_context(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let wrap = |frame| native::wrap(Captured(frame), context).into();
    Ok(Frame::current().map(wrap).unwrap_or_default())
}

fn swap_context(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let outer = capture_context(this, &[], context)?;
    let object = arguments.get_or_undefined(0).as_object();
    let frame = object.and_then(|object| Some(object.downcast_ref::<Captured>()?.0.clone()));
    engine::lend(context, || frame.unwrap_or_default().enter())?;
    Ok(outer)
}

fn observe_running() -> Resource {
    engine::with(|engine| {
        engine.resources.mark_observed();
        engine.resources.running()
    })
}

fn execution_async_resource(
    _: &JsValue,
    _: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let object = engine::with(|engine| engine.resources.running_object(context));
    let top_level = context
        .get_data::<TopLevelResources>()
        .expect("`make` has made it");
    let has_id = engine::with(|engine| engine.resources.running().id) != 0.0;
    let other = if has_id {
        &top_level.script
    } else {
        &top_level.outside
    };
    Ok(object.unwrap_or_else(|| other.clone().into()))
}

fn default_trigger(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    Ok(engine::with(|engine| engine.resources.running().id).into())
}

fn new_id(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    Ok(engine::with(|engine| engine.resources.new_id()).into())
}

fn enter_resource(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let resource = Resource {
        id: arguments.get_or_undefined(0).to_number(context)?,
        trigger: arguments.get_or_undefined(1).to_number(context)?,
        object: Some(Held::new(arguments.get_or_undefined(2).clone())),
        is_promise: false,
    };
    engine::with(|engine| engine.resources.enter(resource));
    Ok(JsValue::undefined())
}

fn leave_resource(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    engine::with(|engine| engine.resources.leave());
    Ok(JsValue::undefined())
}

fn destroy_later(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let id = arguments.get_or_undefined(0).to_number(context)?;
    engine::lend(context, || {
        engine::with(|engine| engine.resources.destroy_later(id))
    })?;
    Ok(JsValue::undefined())
}

fn hooks(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    let hooks = engine::with(|engine| engine.resources.hooks());
    Ok(hooks
        .map(|hooks| hooks.dispatcher.get())
        .unwrap_or_default())
}

fn set_hooks(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let [tracks_promises, wants_destroy, wants_resolve] =
        [1, 2, 3].map(|index| arguments.get_or_undefined(index).to_boolean());
    let main = engine::with(|engine| engine.script.main.clone());
    let sees_loader =
        main.rewritten.has_top_level_await || main.rewritten.is_module && wants_resolve;
    if tracks_promises && sees_loader {
        let what = "a hook that would see the promises of Node's module loader";
        let help = "make the file a CommonJS script, or pass `trackPromises: false`";
        return Err(missing::refuse(what, Some(help), context));
    }
    let dispatcher = arguments.get_or_undefined(0).as_object();
    let hooks = dispatcher.map(|dispatcher| ProgramHooks {
        dispatcher: Held::new(dispatcher),
        tracks_promises,
        wants_destroy,
    });
    engine::with(|engine| engine.resources.set_hooks(hooks));
    Ok(JsValue::undefined())
}
