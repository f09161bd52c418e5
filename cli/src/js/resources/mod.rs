//! Node's async ids, the objects behind them, and the program's hooks.
//!
//! `node` has ids too, but a program must not see those: they depend on whether a tool is watching, and promises
//! always take one. In Node a promise takes one only while a hook is enabled. So the engine counts for itself, and
//! from the loading of `async_hooks` on it notes which of its ids each of `node`'s stands for.

mod output;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use boa_engine::{Context, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};
use phaseloop::node::hooks::{self, AsyncId, Hooks};
use phaseloop::node::{self, AsyncResource};

use super::engine::{self, Engine};
use super::held::Held;
use super::{missing, native, promise, timers};
use crate::program::{Step, Work};
use output::OutputState;
pub use output::{follow_console_write, open_output, read_exports};

/// The id of the main script. Ids are numbers of JavaScript, since a program may make up a trigger.
const SCRIPT: f64 = 1.0;

/// Something asynchronous, as the program's hooks see it.
#[derive(Clone, Default)]
pub struct Resource {
    pub id: f64,
    pub trigger: f64,
    /// What `init` and `executionAsyncResource` give. An [`opaque_object`] is made for one that has none.
    pub object: Option<Held>,
    pub is_promise: bool,
}

/// The hooks that a program has enabled.
#[derive(Clone)]
pub struct ProgramHooks {
    /// An object with a method for each hook.
    pub dispatcher: Held,
    pub tracks_promises: bool,
    pub wants_destroy: bool,
}

/// The resources of one run.
#[derive(Default)]
pub struct Resources {
    /// How many ids have been given out after the script's.
    count: Cell<f64>,
    is_tracking: Cell<bool>,
    /// Whether the program has asked for an id or enabled a hook.
    is_observed: Cell<bool>,
    known: RefCell<HashMap<AsyncId, Resource>>,
    /// The promises that were made while no hook tracked them. Each gets an id if a hook sees its job.
    unnumbered: RefCell<HashSet<AsyncId>>,
    /// What hooks see of the next promises, while those are the loader's.
    loader_promises: Cell<&'static [Visibility]>,
    /// What the next resource of `node` stands for.
    offered: RefCell<Option<Resource>>,
    /// The program's own `AsyncResource`s whose callbacks are running. The innermost is last.
    entered: RefCell<Vec<Resource>>,
    hooks: RefCell<Option<ProgramHooks>>,
    is_in_hook: Cell<bool>,
    is_in_microtask: Cell<bool>,
    outputs: [OutputState; 2],
}

/// What hooks see of a promise.
#[derive(Clone, Copy)]
enum Visibility {
    All,
    /// Its job, as of a promise that is older than they are.
    Job,
    Nothing,
}

impl Resources {
    /// Starts to follow `node`'s resources.
    pub fn start_tracking(&self) {
        if !self.is_tracking.replace(true) {
            hooks::enable(Tracker);
        }
    }

    /// Returns whether it follows them, which it does once the program has loaded `async_hooks`.
    pub fn is_tracking(&self) -> bool {
        self.is_tracking.get()
    }

    /// Notes that the program can now tell which ids are taken.
    pub fn mark_observed(&self) {
        self.is_observed.set(true);
    }

    /// Notes that the next promises are that of the main module and the four that wait for it.
    ///
    /// Node's loader has made all but one of its own before the module could enable a hook.
    pub fn expect_loader_promises(&self) {
        use Visibility::{All, Job, Nothing};
        if self.is_tracking.get() {
            self.loader_promises.set(&[Job, All, Nothing, Job, Nothing]);
        }
    }

    /// Gives out the next id.
    pub fn new_id(&self) -> f64 {
        self.count.update(|count| count + 1.0);
        self.last_id()
    }

    /// Returns the id that was given out last.
    pub fn last_id(&self) -> f64 {
        SCRIPT + self.count.get()
    }

    /// Notes that a callback begins, which was queued when `last_id` was the last id.
    pub fn note_callback(&self, work: Work, last_id: f64) {
        let is_microtask = matches!(work, Work::PromiseJob | Work::Microtask);
        let continues_microtasks = self.is_in_microtask.replace(is_microtask) && is_microtask;
        for output in &self.outputs {
            // Microtasks are drained before any tick runs, and ticks run in their order.
            output.end_spared_tick_unless(|id| {
                continues_microtasks || (work == Work::Tick && last_id < id)
            });
        }
    }

    /// Notes that the main module begins, which Node's loader runs in a microtask.
    pub fn note_main_module(&self) {
        self.is_in_microtask.set(true);
    }

    /// Counts a tick or a microtask that is about to be queued.
    pub fn count_job(&self) {
        if !self.is_tracking.get() {
            self.new_id();
        }
    }

    /// Gives out the ids of a resource that the running one causes.
    pub fn reserve(&self) -> Resource {
        Resource {
            id: self.new_id(),
            trigger: self.running().id,
            ..Resource::default()
        }
    }

    /// Says that the resource which `node` makes next stands for `resource`.
    pub fn offer(&self, resource: Resource) {
        if self.is_tracking.get() {
            self.offered.replace(Some(resource));
        }
    }

    /// Returns the resource whose callback is running.
    pub fn running(&self) -> Resource {
        if let Some(resource) = self.entered.borrow().last() {
            return resource.clone();
        }
        let id = self.is_tracking.get().then(hooks::execution_async_id);
        match id {
            Some(id) if id != AsyncId::SCRIPT => self.find(id).unwrap_or_default(),
            // A module runs in a promise's job, which has no id.
            _ if engine::with(|engine| engine.script.main.rewritten.is_module) => {
                Resource::default()
            }
            _ => Resource {
                id: SCRIPT,
                ..Resource::default()
            },
        }
    }

    /// Returns the object of the running resource, unless that is the script or none.
    pub fn running_object(&self, context: &mut Context) -> Option<JsValue> {
        match self.entered.borrow().last() {
            Some(resource) => resource.object.as_ref().map(Held::get),
            None => self.object_of(hooks::execution_async_id(), context),
        }
    }

    /// Makes one of the program's own resources the running one, until [`leave`](Resources::leave).
    pub fn enter(&self, resource: Resource) {
        self.entered.borrow_mut().push(resource);
    }

    /// Undoes the latest [`enter`](Resources::enter).
    pub fn leave(&self) {
        self.entered.borrow_mut().pop();
    }

    /// Returns the object that hooks were shown for this promise, if any.
    pub fn promise_object(&self, id: AsyncId) -> Option<Held> {
        self.known.borrow().get(&id)?.object.clone()
    }

    /// Returns the program's hooks, if it has enabled any.
    pub fn hooks(&self) -> Option<ProgramHooks> {
        self.hooks.borrow().clone()
    }

    /// Returns whether one of the program's hooks is running.
    pub fn is_in_hook(&self) -> bool {
        self.is_in_hook.get()
    }

    /// Replaces the program's hooks.
    pub fn set_hooks(&self, hooks: Option<ProgramHooks>) {
        self.mark_observed();
        self.hooks.replace(hooks);
    }

    /// Has `destroy` called for one of the program's own resources, in the next batch.
    pub fn destroy_later(&self, id: f64) {
        if self.hooks().is_some_and(|hooks| hooks.wants_destroy) {
            let stand_in = AsyncResource::new(STAND_IN);
            let resource = Resource {
                id,
                ..Resource::default()
            };
            let mut known = self.known.borrow_mut();
            known.insert(stand_in.async_id(), resource);
        }
    }

    /// Returns how many of the standard streams are open.
    pub fn open_output_count(&self) -> usize {
        self.outputs.iter().filter(|it| it.is_open.get()).count()
    }

    /// Returns the resource that one of `node`'s stands for.
    pub fn find(&self, id: AsyncId) -> Option<Resource> {
        self.known.borrow().get(&id).cloned()
    }

    fn tracks_promises(&self) -> bool {
        self.hooks().is_some_and(|hooks| hooks.tracks_promises)
    }

    /// Like [`find`](Resources::find), but gives an id to a promise that is older than the hooks.
    fn find_or_number(&self, id: AsyncId) -> Option<Resource> {
        if self.tracks_promises() && self.unnumbered.borrow_mut().remove(&id) {
            let mut known = self.known.borrow_mut();
            known.entry(id).or_insert_with(|| self.number_old_promise());
        }
        self.find(id)
    }

    fn number_old_promise(&self) -> Resource {
        Resource {
            id: self.new_id(),
            is_promise: true,
            ..Resource::default()
        }
    }

    fn object_of(&self, id: AsyncId, context: &mut Context) -> Option<JsValue> {
        let object = match self.find(id)?.object {
            Some(object) => return Some(object.get()),
            None => opaque_object(context).ok()?,
        };
        self.known.borrow_mut().get_mut(&id)?.object = Some(Held::new(object.clone()));
        Some(object.into())
    }

    /// Gives out the ids for a resource that `node` has made, unless Node would have none.
    fn number(&self, kind: &str, trigger: AsyncId) -> Option<Resource> {
        if let Some(resource) = self.offered.take() {
            return Some(resource);
        }
        let is_promise = kind == hooks::PROMISE;
        if kind == STAND_IN || (is_promise && !self.tracks_promises()) {
            return None;
        }
        if trigger == hooks::execution_async_id() {
            return Some(self.reserve());
        }
        // A promise that is older than the hook gets an id when its first child does.
        let parent = self
            .find(trigger)
            .unwrap_or_else(|| self.number_old_promise());
        let resource = Resource {
            trigger: parent.id,
            ..self.reserve()
        };
        if trigger != AsyncId::NONE {
            self.known.borrow_mut().insert(trigger, parent);
        }
        Some(resource)
    }
}

/// The kind of a resource that exists only to take a place in the next batch of `destroy` hooks.
const STAND_IN: &str = "AsyncResource";

/// Makes the object of one of Node's own resources. It can hold a program's properties, but not be printed.
fn opaque_object(context: &mut Context) -> JsResult<JsObject> {
    let stop = NativeFunction::from_fn_ptr(|_, _, context| {
        let what = "code that looks into a resource of Node's own";
        Err(missing::refuse(
            what,
            Some("print its type and its id"),
            context,
        ))
    });
    let [object, prototype] = [(); 2].map(|()| native::object(&[], context));
    let inspect = timers::registered_symbol("nodejs.util.inspect.custom", context)?;
    native::define_accessor(&prototype, inspect, "", stop.clone(), context);
    native::define_accessor(&prototype, js_string!("constructor"), "", stop, context);
    object.set_prototype(Some(prototype));
    Ok(object)
}

/// Calls one of the program's hooks, if it has enabled any.
fn tell(engine: &Engine, hook: &str, arguments: &[JsValue]) {
    let Some(hooks) = engine.resources.hooks() else {
        return;
    };
    let was_in_hook = engine.resources.is_in_hook.replace(true);
    let interrupted = engine.position();
    let told = engine::enter(|context| {
        let dispatcher = hooks.dispatcher.get();
        let method = dispatcher
            .to_object(context)?
            .get(JsString::from(hook), context)?;
        method
            .to_object(context)?
            .call(&dispatcher, arguments, context)
    });
    engine.resources.is_in_hook.set(was_in_hook);
    engine.move_to(interrupted, Step::Action);
    // The dispatcher ends the run if a hook throws, unless the stack is too full even for that.
    if told.is_err() {
        node::process::abort_run(1);
    }
}

/// Hears of `node`'s resources, and tells the program's hooks in the engine's ids.
struct Tracker;

impl Tracker {
    fn pass_on(hook: &str, id: AsyncId) {
        engine::with(|engine| {
            if let Some(resource) = engine.resources.find_or_number(id) {
                tell(engine, hook, &[resource.id.into()]);
            }
        });
    }
}

impl Hooks for Tracker {
    fn init(&self, id: AsyncId, kind: &'static str, trigger: AsyncId) {
        engine::with(|engine| {
            let resources = &engine.resources;
            if let [visibility, later @ ..] = resources.loader_promises.get() {
                resources.loader_promises.set(later);
                match visibility {
                    Visibility::All if resources.tracks_promises() => {}
                    Visibility::Job => {
                        resources.unnumbered.borrow_mut().insert(id);
                        return;
                    }
                    _ => return,
                }
            }
            let Some(mut resource) = resources.number(kind, trigger) else {
                if kind == hooks::PROMISE {
                    resources.unnumbered.borrow_mut().insert(id);
                }
                return;
            };
            if kind == hooks::PROMISE {
                let object = engine::enter(|context| Ok(promise::new_empty_object(context)));
                resource.is_promise = true;
                resource.object = object.ok().map(Held::new);
            }
            resources.known.borrow_mut().insert(id, resource.clone());
            if resources.hooks().is_some()
                && let Ok(Some(object)) =
                    engine::enter(|context| Ok(resources.object_of(id, context)))
            {
                let kind = JsString::from(kind).into();
                let arguments = [resource.id.into(), kind, resource.trigger.into(), object];
                tell(engine, "init", &arguments);
            }
        });
    }

    fn before(&self, id: AsyncId) {
        Tracker::pass_on("before", id);
    }

    fn after(&self, id: AsyncId) {
        Tracker::pass_on("after", id);
    }

    fn promise_resolve(&self, id: AsyncId) {
        Tracker::pass_on("promiseResolve", id);
    }

    fn drains_after_destroy(&self) -> bool {
        let hooks = engine::with(|engine| engine.resources.hooks());
        hooks.is_some_and(|hooks| hooks.wants_destroy)
    }

    fn destroy(&self, id: AsyncId) {
        engine::with(|engine| {
            engine.resources.unnumbered.borrow_mut().remove(&id);
            let Some(resource) = engine.resources.known.borrow_mut().remove(&id) else {
                return;
            };
            // Node reports a promise only once it is collected, which a short program never sees.
            if !resource.is_promise {
                tell(engine, "destroy", &[resource.id.into()]);
            }
        });
    }
}
