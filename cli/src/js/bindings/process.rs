//! The events of the process, its end, and what it knows of its surroundings.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use boa_engine::object::builtins::JsArray;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsValue, js_string};
use phaseloop::node::{self, ListenerId, process};

use crate::js::callback::Callback;
use crate::js::{console, engine, loader, native, resources, thrown, ticks};
use crate::program::{Program, Step, Work};

/// The listeners that `node` has for the program: one for each of the program's own, so that a trace shows each.
#[derive(Default)]
struct Listeners {
    by_key: Vec<Option<(ListenerId, Rc<Progress>)>>,
    by_event: HashMap<String, Rc<Progress>>,
}

/// How far the emitting of one event has come.
#[derive(Default)]
struct Progress {
    listeners: Cell<usize>,
    /// Those that have yet to be called. With none, the next call is the first of a new round.
    left: Cell<usize>,
}

pub fn make(context: &mut Context) -> JsObject {
    context.insert_data(Listeners::default());
    let binding = native::object(
        &[
            ("listen", 3, listen),
            ("stopListening", 1, stop_listening),
            ("setExitCode", 1, set_exit_code),
            ("exit", 1, exit),
            ("environment", 0, environment),
            ("mainFile", 0, main_file),
            ("cwd", 0, cwd),
            ("openOutput", 1, open_output),
            ("activeResources", 0, active_resources),
        ],
        context,
    );
    native::define(
        &binding,
        js_string!("process"),
        ticks::process(context),
        true,
    );
    binding
}

fn listeners(context: &mut Context) -> &mut Listeners {
    let listeners = context.host_defined_mut().get_mut::<Listeners>();
    listeners.expect("`make` has made it")
}

fn listen(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let event = native::text(arguments.get_or_undefined(0), context)?;
    let work = match event.as_str() {
        "beforeExit" => Work::BeforeExit,
        _ => Work::Listener,
    };
    let callback = Callback::new(arguments.get_or_undefined(1), &[], work, context)?;
    let by_event = &mut listeners(context).by_event;
    let progress = by_event.entry(event.clone()).or_default().clone();
    let id = engine::lend(context, || {
        if arguments.get_or_undefined(2).to_boolean() {
            engine::with(|engine| engine.host.show_step(Step::Internal));
        }
        add_listener(&event, callback, progress.clone())
    })?;
    progress.listeners.update(|listeners| listeners + 1);
    let by_key = &mut listeners(context).by_key;
    by_key.push(id.map(|id| (id, progress)));
    Ok((by_key.len() - 1).into())
}

/// Has `node` call `callback` for `event`. The first of a round gets the arguments that `bindings/process.d.ts` lists.
fn add_listener(event: &str, callback: Callback, progress: Rc<Progress>) -> Option<ListenerId> {
    let call = move |arguments: &dyn Fn() -> node::Result<Vec<JsValue>>| {
        let (arguments, left) = match progress.left.take() {
            0 => (arguments()?, progress.listeners.get()),
            left => (Vec::new(), left),
        };
        // A throw ends the round.
        callback.call_with(&JsValue::undefined(), &arguments)?;
        progress.left.set(left.saturating_sub(1));
        node::Result::Ok(())
    };
    let is_of_module = |error: &node::Error| JsValue::from(loader::is_failure_of_main(error));
    let with_promise = move |error: &node::Error| {
        Ok(vec![
            value_of(error)?,
            take_unhandled(error),
            is_of_module(error),
        ])
    };
    Some(match event {
        "beforeExit" => process::on_before_exit(move |code| call(&|| Ok(vec![code.into()]))),
        "exit" => process::on_exit(move |code| call(&|| Ok(vec![code.into()]))),
        "uncaughtExceptionMonitor" => process::on_uncaught_exception_monitor(move |error| {
            let is_rejection =
                || engine::with(|engine| engine.promises.rejections.is_unhandled(error));
            call(&|| {
                Ok(vec![
                    value_of(error)?,
                    is_rejection().into(),
                    is_of_module(error),
                ])
            })
        }),
        "uncaughtException" => {
            process::on_uncaught_exception(move |error| call(&|| with_promise(error)))
        }
        "unhandledRejection" => {
            process::on_unhandled_rejection(move |error| call(&|| with_promise(error)))
        }
        "rejectionHandled" => process::on_rejection_handled(move |error| {
            let promise = || engine::with(|engine| engine.promises.rejections.take_handled(error));
            call(&|| Ok(vec![promise().unwrap_or_default()]))
        }),
        _ => return None,
    })
}

fn value_of(error: &node::Error) -> node::Result<JsValue> {
    engine::enter(|context| Ok(thrown::value_of(error, context)))
}

fn take_unhandled(error: &node::Error) -> JsValue {
    engine::with(|engine| engine.promises.rejections.take_unhandled(error)).unwrap_or_default()
}

fn stop_listening(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let key = arguments.get_or_undefined(0).to_u32(context)? as usize;
    let listener = listeners(context).by_key.get_mut(key);
    if let Some((id, progress)) = listener.and_then(Option::take) {
        progress.listeners.update(|listeners| listeners - 1);
        engine::lend(context, || process::off(id))?;
    }
    Ok(JsValue::undefined())
}

fn set_exit_code(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let code = arguments.get_or_undefined(0).to_i32(context)?;
    engine::lend(context, || process::set_exit_code(code))?;
    Ok(JsValue::undefined())
}

fn exit(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let code = arguments.get_or_undefined(0).to_i32(context)?;
    if let Err(error) = engine::lend(context, || process::end_run(code))? {
        return Err(thrown::to_js(&error, context));
    }
    // The run has ended, so this throws, and takes the program out.
    engine::with(|engine| engine.check_running())?;
    Ok(JsValue::undefined())
}

fn environment(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let variables = native::object(&[], context);
    for (name, value) in engine::with(|engine| engine.script.options.files.environment()) {
        native::define(
            &variables,
            JsString::from(name),
            JsString::from(value),
            true,
        );
    }
    Ok(variables.into())
}

fn main_file(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    let path = engine::with(|engine| {
        let script = &engine.script;
        let path = script.path().unwrap_or(script.source().name().as_ref());
        Path::new(script.options.files.cwd()).join(path)
    });
    Ok(JsString::from(&*path.to_string_lossy()).into())
}

fn cwd(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    let path = engine::with(|engine| engine.file_system.cwd());
    Ok(JsString::from(&*path.to_string_lossy()).into())
}

fn open_output(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    resources::open_output(console::stream_of(arguments.get_or_undefined(0)), context)?;
    Ok(JsValue::undefined())
}

fn active_resources(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let names = engine::lend(context, || {
        let pool_jobs = node::with_loop(|lp| lp.inventory().pool_jobs);
        let ports = engine::with(|engine| engine.ports.referenced_count());
        let pipes = engine::with(|engine| engine.resources.open_output_count());
        [
            ("FSReqCallback", pool_jobs),
            ("PipeWrap", pipes),
            ("MessagePort", ports),
            ("Timeout", process::active_timer_count()),
            ("Immediate", process::active_immediate_count()),
        ]
    })?;
    let names = names
        .into_iter()
        .flat_map(|(name, count)| std::iter::repeat_n(JsValue::from(JsString::from(name)), count));
    Ok(JsArray::from_iter(names, context).into())
}
