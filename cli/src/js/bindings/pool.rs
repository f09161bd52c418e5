//! Jobs on the loop's thread pool. A job only takes time there: JavaScript does its work when it completes.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::Duration;

use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsValue, NativeFunction};
use phaseloop::node::{self, AsyncResource};

use crate::js::callback::Callback;
use crate::js::{engine, native};
use crate::program::{Step, Work};

/// The types that async hooks see for jobs.
const JOB_TYPES: &[&str] = &[
    "FSREQCALLBACK",
    "FSREQPROMISE",
    "FILEHANDLECLOSEREQ",
    "PBKDF2REQUEST",
    "SCRYPTREQUEST",
    "DERIVEBITSREQUEST",
    "RANDOMBYTESREQUEST",
];

pub fn make(context: &Context) -> JsObject {
    native::object(&[("queue", 4, queue), ("setSize", 1, set_size)], context)
}

fn queue(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let name = native::text(arguments.get_or_undefined(0), context)?;
    let Some(&job_type) = JOB_TYPES.iter().find(|&&known| known == name) else {
        return Err(JsNativeError::typ().into());
    };
    let duration = Duration::from_millis(arguments.get_or_undefined(1).to_length(context)?);
    let done = Callback::new(arguments.get_or_undefined(2), &[], Work::Io, context)?;
    let operation = intern(native::text(arguments.get_or_undefined(3), context)?);
    let work = engine::lend(context, || {
        let request = AsyncResource::new(job_type);
        let complete = move || request.make_callback(|| done.call(&JsValue::undefined()));
        engine::with(|engine| {
            engine
                .host
                .show_step(Step::Job(engine.budget.place(), operation))
        });
        node::with_loop(|lp| lp.queue_delay(duration, move |_, _| complete()))
    })?;
    let has_run = NativeFunction::from_copy_closure(move |_, arguments, context| {
        let usually = arguments.get_or_undefined(0).to_boolean();
        let ask = || node::with_loop(|lp| lp.has_job_run(work, usually));
        let has_run = engine::lend(context, ask)?;
        if has_run != usually {
            engine::with(|engine| engine.host.show_step(Step::Raced(engine.budget.place())));
        }
        Ok(has_run.into())
    });
    Ok(has_run.to_js_function(context.realm()).into())
}

/// Returns a lasting copy of an operation's name. Only the engine's modules give names, so they are few.
fn intern(name: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().expect("inserting does not panic");
    names.get(&*name).copied().unwrap_or_else(|| {
        let name = &*name.leak();
        names.insert(name);
        name
    })
}

fn set_size(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let threads = arguments.get_or_undefined(0).to_u32(context)? as usize;
    let threads = NonZeroUsize::new(threads).unwrap_or(NonZeroUsize::MIN);
    engine::lend(context, || {
        node::with_loop(|lp| lp.set_virtual_pool_size(threads));
    })?;
    Ok(JsValue::undefined())
}
