//! One run of a script, from a fresh engine to its ending.

use std::rc::Rc;

use boa_engine::builtins::error::Error;
use boa_engine::context::HostHooks;
use boa_engine::context::time::{Clock, JsInstant};
use boa_engine::job::{IdleJobExecutor, JobCallback};
use boa_engine::module::IdleModuleLoader;
use boa_engine::object::builtins::JsFunction;
use boa_engine::{Context, JsResult};
use phaseloop::node::{self, Exit, Runtime};

use super::engine::{self, Engine};
use super::thrown::Thrown;
use super::{
    Script, compiled, errors, globals, held, loader, missing, modules, promise, timing, watchdog,
};
use crate::program::{Ending, Host};

/// Runs `script` on `runtime`.
pub fn run(script: &Script, runtime: Runtime, host: Rc<Host>) -> Ending {
    let limits = *host.limits();
    let source = host.source().clone();
    watchdog::watch(&source, &limits, || {
        run_on_new_engine(script, runtime, host)
    })
}

fn run_on_new_engine(script: &Script, runtime: Runtime, host: Rc<Host>) -> Ending {
    let engine = Engine::new(script.clone(), host);
    let ending = engine.install(|| {
        let mut context =
            new_context(&engine).expect("nothing has changed the built-in objects yet");
        let exit = engine::lend_quietly(&mut context, || loader::run_main(script, runtime));
        engine.mark_over();
        engine.output.flush(&engine);
        ending_of(&engine, exit, &mut context)
    });
    drop(engine);
    held::release_all();
    compiled::end_run();
    // Collected during a later run, this run's promises would be reported to that run's hooks.
    boa_gc::force_collect();
    ending
}

fn new_context(engine: &Engine) -> JsResult<Context> {
    let mut context = Context::builder()
        .host_hooks(Rc::new(Hooks))
        .clock(Rc::new(LoopClock))
        .job_executor(Rc::new(IdleJobExecutor))
        .module_loader(Rc::new(IdleModuleLoader))
        .build()?;
    // The markers enforce the limits. Boa's own are left only for the engine's modules, which have no markers.
    let limits = engine.host.limits();
    let boa_limits = context.runtime_limits_mut();
    boa_limits.set_recursion_limit((limits.call_depth as usize).saturating_mul(3) + 2_000);
    boa_limits.set_stack_size_limit(usize::MAX);
    boa_limits.set_loop_iteration_limit(limits.steps.saturating_mul(10));
    globals::install(&mut context)?;
    if engine.script.is_scenario {
        modules::load("scenario", &mut context)?;
    }
    Ok(context)
}

fn ending_of(engine: &Engine, exit: Exit, context: &mut Context) -> Ending {
    let (summary, error) = exit
        .error
        .map(|error| {
            missing::refuse_foreign_name(engine, &error);
            engine.ports.refuse_endless_wait(engine, &error);
            describe_uncaught(engine, &error, context)
        })
        .unzip();
    Ending {
        code: exit.code as u8,
        error,
        summary,
    }
}

/// Words an uncaught error in short, and as Node does: with its place, its line, and the value.
fn describe_uncaught(
    engine: &Engine,
    error: &node::Error,
    context: &mut Context,
) -> (String, String) {
    let Some(thrown) = error.downcast_ref::<Thrown>() else {
        return (error.to_string(), error.to_string());
    };
    if engine.script.is_scenario {
        let summary = format!("Uncaught {thrown}");
        return (summary.clone(), summary);
    }
    let report = errors::describe_uncaught(thrown, context);
    let value = inspect_plain_object(thrown, context).unwrap_or_else(|| thrown.to_string());
    (format!("Uncaught {value}"), report)
}

/// Words a thrown object that is no error, and so has no message to tell it from another.
fn inspect_plain_object(thrown: &Thrown, context: &mut Context) -> Option<String> {
    let object = thrown
        .value
        .get()
        .as_object()
        .filter(|it| !it.is::<Error>())?;
    let text = modules::call("util/inspect", "inspect", &[object.into()], context).ok()?;
    Some(text.as_string()?.to_std_string_lossy())
}

struct Hooks;

impl HostHooks for Hooks {
    fn make_job_callback(&self, callback: JsFunction, context: &mut Context) -> JobCallback {
        promise::take_continuation(&callback, context);
        JobCallback::new(callback, ())
    }
}

/// Gives `Date` the time of the run.
struct LoopClock;

impl Clock for LoopClock {
    fn now(&self) -> JsInstant {
        let now = engine::with(|engine| engine.clock.now());
        JsInstant::new(now.as_secs(), now.subsec_nanos())
    }

    fn system_time_millis(&self) -> i64 {
        timing::read_time_of_day(None)
    }
}
