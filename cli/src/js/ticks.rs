//! `process.nextTick`, and the ticks that Node's own code queues through it.
//!
//! Fake timers and zone.js replace that function, and Node's streams and console then call the replacement.

use std::cell::Cell;

use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, NativeFunction, js_string};
use boa_gc::{Finalize, Trace};
use phaseloop::node;

use super::callback::{self, Callback};
use super::{engine, native, thrown};
use crate::program::Work;

/// The process, and the `nextTick` that it began with.
struct Original {
    process: JsObject,
    next_tick: Option<JsValue>,
}

/// A step of Node's own, until it has run.
#[derive(Trace, Finalize)]
struct Step(#[unsafe_ignore_trace] Cell<Option<Box<dyn FnOnce() -> node::Result>>>);

/// Makes the object for `process`, which has only `nextTick`.
pub fn new_process(context: &mut Context) -> JsObject {
    let process = native::object(&[("nextTick", 1, next_tick)], context);
    context.insert_data(Original {
        process: process.clone(),
        next_tick: native::own_value(&process, js_string!("nextTick")),
    });
    process
}

/// Returns the process that the run began with, whatever the global of that name has become.
pub fn process(context: &Context) -> JsObject {
    original(context).process.clone()
}

fn original(context: &Context) -> &Original {
    context.get_data().expect("the process is made first")
}

fn next_tick(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let rest = arguments.get(1..).unwrap_or_default();
    let callback = Callback::new(arguments.get_or_undefined(0), rest, Work::Tick, context)?;
    engine::lend(context, || {
        engine::with(|engine| engine.resources.count_job());
        node::next_tick(move || callback.call(&JsValue::undefined()))
    })?;
    Ok(JsValue::undefined())
}

/// Returns whether the program has replaced `process.nextTick`.
pub fn is_replaced(context: &Context) -> bool {
    let Original { process, next_tick } = original(context);
    native::own_value(process, js_string!("nextTick")) != *next_tick
}

/// Queues a step of Node's own through whatever `process.nextTick` is now.
pub fn queue(step: impl FnOnce() -> node::Result + 'static, context: &mut Context) -> JsResult<()> {
    if !is_replaced(context) {
        let ticket = callback::ticket(Work::Tick);
        engine::lend_quietly(context, || {
            node::next_tick(move || {
                ticket.redeem();
                step()
            })
        });
        return Ok(());
    }
    let run = NativeFunction::from_copy_closure_with_captures(
        |_, _, step: &Step, context| {
            let result = engine::lend(context, || step.0.take().map_or(Ok(()), |step| step()))?;
            result.map_err(|error| thrown::to_js(&error, context))?;
            Ok(JsValue::undefined())
        },
        Step(Cell::new(Some(Box::new(step)))),
    );
    let run = native::function("", 0, run, context);
    let process = process(context);
    let replacement = process
        .get(js_string!("nextTick"), context)?
        .to_object(context)?;
    replacement
        .call(&process.into(), &[run.into()], context)
        .map(drop)
}
