//! The ids that Node's standard streams take.

use std::cell::Cell;

use boa_engine::{Context, JsResult, JsString};

use super::{Resource, opaque_object, tell};
use crate::js::{engine, ticks};
use crate::program::Stream;

/// What standard output or standard error has done that takes ids.
#[derive(Default)]
pub struct OutputState {
    pub is_open: Cell<bool>,
    has_tick: Cell<bool>,
    /// The id of the tick that would be waiting, had it been queued.
    spared_tick: Cell<Option<f64>>,
}

impl OutputState {
    /// Notes that a spared tick would have run by now, unless `is_waiting` says otherwise of its id.
    pub fn end_spared_tick_unless(&self, is_waiting: impl FnOnce(f64) -> bool) {
        self.spared_tick
            .update(|tick| tick.filter(|&id| is_waiting(id)));
    }
}

/// Takes the id that Node takes when it opens a standard stream that leads to a pipe.
pub fn open_output(stream: Stream, context: &mut Context) -> JsResult<()> {
    engine::with(|engine| {
        let resources = &engine.resources;
        if resources.outputs[stream as usize].is_open.replace(true) {
            return Ok(());
        }
        let Resource { id, trigger, .. } = resources.reserve();
        if resources.hooks().is_none() {
            return Ok(());
        }
        let object = opaque_object(context)?.into();
        let kind = JsString::from("PIPEWRAP").into();
        let arguments = [id.into(), kind, trigger.into(), object];
        engine::lend(context, || tell(engine, "init", &arguments))
    })
}

/// Takes the ids that Node takes when an `import` reads all exports of the built-in module at `url`.
pub fn read_exports(url: &str, context: &mut Context) -> JsResult<()> {
    if url == "node:process" {
        // That of standard input.
        engine::with(|engine| engine.resources.new_id());
        open_output(Stream::Stdout, context)?;
    }
    if url == "node:process" || url == "node:util" {
        open_output(Stream::Stderr, context)?;
    }
    Ok(())
}

/// Queues the tick with which Node follows what the console writes. Writes share one until it has run.
///
/// It shows only in ids, in hooks and to a replaced `nextTick`. So any other program, and its trace, are spared it,
/// and only its id is taken.
pub fn follow_console_write(stream: Stream, context: &mut Context) -> JsResult<()> {
    engine::with(|engine| {
        let resources = &engine.resources;
        let output = &resources.outputs[stream as usize];
        if output.has_tick.get() || output.spared_tick.get().is_some() {
            return Ok(());
        }
        if !resources.is_observed.get() && !ticks::is_replaced(context) {
            output.spared_tick.set(Some(resources.new_id()));
        } else {
            let end = move || {
                engine::with(|engine| {
                    engine.resources.outputs[stream as usize]
                        .has_tick
                        .set(false)
                });
                Ok(())
            };
            output.has_tick.set(true);
            engine::lend(context, || {
                engine::with_context(|context| ticks::queue(end, context))
            })?
            // Node's console ignores what a write throws.
            .ok();
        }
        Ok(())
    })
}
