//! Runs linked modules in the order of the specification's section "Cyclic Module Records".
//!
//! A module runs after all that it imports. Modules that import each other form a cycle, which succeeds or fails as
//! one. A module that imports one with top-level `await` waits for it, while its siblings run.

use boa_engine::object::builtins::JsGenerator;
use boa_engine::property::PropertyKey;
use boa_engine::{Context, JsObject, JsResult, JsString, JsValue, js_string};
use phaseloop::node::{self, Promise, Resolver};

use super::commonjs;
use super::graph::{self, Id, Kind};
use super::link::{self, Body};
use crate::js::held::Held;
use crate::js::{engine, errors, native, promise, thrown};

/// How far a module has run.
#[derive(Default)]
pub struct Evaluation {
    status: Status,
    error: Option<node::Error>,
    /// The least index in the depth-first walk of any module that it reaches, and that is still on the stack.
    ancestor_index: usize,
    /// The first module of its cycle.
    cycle_root: Id,
    /// Its turn among the modules that wait, while it waits.
    async_order: Option<u32>,
    pending_dependencies: usize,
    async_parents: Vec<Id>,
    /// The promise for all of it, if an evaluation started here.
    promise: Option<(Promise<()>, Resolver<()>)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    #[default]
    Linked,
    Evaluating,
    EvaluatingAsync,
    Evaluated,
}

fn with<R>(id: Id, work: impl FnOnce(&mut Evaluation) -> R) -> R {
    graph::with(id, |module| work(&mut module.evaluation))
}

/// Returns whether `id`, or something that it imports, is in the middle of its synchronous part.
pub fn is_under_way(id: Id) -> bool {
    let mut all = graph::reachable(id).into_iter();
    all.any(|(id, _)| with(id, |it| it.status == Status::Evaluating))
}

/// Returns whether the main file is a module that has failed with `error`.
pub fn is_failure_of_main(error: &node::Error) -> bool {
    graph::with_graph(|graph| {
        let main = graph.modules.iter().find(|module| module.is_main);
        let failure = main.and_then(|main| main.evaluation.error.as_ref());
        failure.is_some_and(|failure| failure.is_same(error))
    })
}

/// Evaluate: runs `id` and all that it imports, and returns a promise for their end.
pub fn evaluate(id: Id, context: &mut Context) -> JsResult<Promise<()>> {
    let id = with(id, |it| {
        if it.status == Status::Linked {
            id
        } else {
            it.cycle_root
        }
    });
    if let Some((promise, _)) = with(id, |it| it.promise.clone()) {
        return Ok(promise);
    }
    let is_main = graph::with(id, |module| module.is_main);
    if is_main {
        engine::with(|engine| engine.resources.note_main_module());
    }
    let outcome = walk_from(id, context);
    if is_main {
        engine::with(|engine| engine.resources.expect_loader_promises());
    }
    let (promise, resolver) = engine::lend(context, Promise::with_resolvers)?;
    with(id, |it| {
        it.promise = Some((promise.clone(), resolver.clone()))
    });
    if outcome.is_err() || with(id, |it| it.async_order.is_none()) {
        engine::lend(context, || resolver.settle(outcome))?;
    }
    Ok(promise)
}

/// Runs `id` and all that it imports, none of which has top-level `await`.
pub fn evaluate_now(id: Id, context: &mut Context) -> JsResult<()> {
    walk_from(id, context).map_err(|error| thrown::to_js(&error, context))
}

fn walk_from(root: Id, context: &mut Context) -> node::Result {
    let mut stack = Vec::new();
    let outcome = walk(root, &mut stack, context);
    if let Err(error) = &outcome {
        for id in stack {
            with(id, |it| {
                it.status = Status::Evaluated;
                it.error = Some(error.clone());
                it.cycle_root = id;
            });
        }
    }
    outcome
}

/// InnerModuleEvaluation. `stack` has the modules whose cycle is not complete yet.
fn walk(id: Id, stack: &mut Vec<Id>, context: &mut Context) -> node::Result {
    super::check_stack().map_err(|error| thrown::from_js(error, context))?;
    if with(id, |it| it.status != Status::Linked) {
        return with(id, |it| it.error.clone()).map_or(Ok(()), Err);
    }
    let index = stack.len();
    with(id, |it| {
        it.status = Status::Evaluating;
        it.ancestor_index = index;
        it.cycle_root = id;
    });
    stack.push(id);
    for dependency in graph::dependencies(id) {
        walk(dependency, stack, context)?;
        wait_for(id, dependency)?;
    }

    let must_wait = with(id, |it| it.pending_dependencies > 0);
    if must_wait || has_top_level_await(id) {
        let order = graph::with_graph(|graph| {
            graph.async_count += 1;
            graph.async_count
        });
        with(id, |it| it.async_order = Some(order));
    }
    if !must_wait {
        execute(id, context)?;
    }

    if with(id, |it| it.ancestor_index == index) {
        for member in stack.drain(index..) {
            with(member, |it| {
                it.cycle_root = id;
                it.status = if it.async_order.is_some() {
                    Status::EvaluatingAsync
                } else {
                    Status::Evaluated
                };
            });
        }
    }
    Ok(())
}

/// Has `id` wait for a `dependency` that was just walked, if that has not finished.
fn wait_for(id: Id, mut dependency: Id) -> node::Result {
    if with(dependency, |it| it.status == Status::Evaluating) {
        let reached = with(dependency, |it| it.ancestor_index);
        with(id, |it| it.ancestor_index = it.ancestor_index.min(reached));
    } else {
        dependency = with(dependency, |it| it.cycle_root);
        with(dependency, |it| it.error.clone()).map_or(Ok(()), Err)?;
    }
    if with(dependency, |it| it.async_order.is_some()) {
        with(id, |it| it.pending_dependencies += 1);
        with(dependency, |it| it.async_parents.push(id));
    }
    Ok(())
}

fn has_top_level_await(id: Id) -> bool {
    graph::code_of(id).is_some_and(|code| code.rewritten.has_top_level_await)
}

/// Runs the body of `id`: all of it, or up to its first `await`.
fn execute(id: Id, context: &mut Context) -> node::Result {
    let ran = match graph::with(id, |module| module.kind.clone()) {
        Kind::Source(_) => resume(id, context),
        other => take_values(id, &other, context),
    };
    ran.map_err(|error| {
        let value = thrown::value_of_js(error, context);
        errors::explain_in_module(&value);
        thrown::from_reason(value, context)
    })
}

fn resume(id: Id, context: &mut Context) -> JsResult<()> {
    match link::instance_of(id).body {
        Body::Generator(generator) => {
            let generator = JsGenerator::from_object(generator.get().to_object(context)?)?;
            generator.next(JsValue::undefined(), context)?;
        }
        Body::Async(resume, promise) => {
            let on_end = move |outcome: node::Result<Held>| match outcome {
                Ok(_) => on_fulfilled(id),
                Err(error) => on_rejected(id, &error),
            };
            promise::make_named(promise::INTERNAL, context, || promise.when_settled(on_end))?;
            resume
                .get()
                .to_object(context)?
                .call(&JsValue::undefined(), &[], context)?;
        }
    }
    Ok(())
}

/// Runs a module that is not an ES module, and copies its exports. Later changes to them do not show.
fn take_values(id: Id, kind: &Kind, context: &mut Context) -> JsResult<()> {
    let exports = match kind {
        Kind::BuiltIn(exports) => exports.get(),
        _ => commonjs::load(
            &graph::with(id, |module| module.path.clone()),
            &JsValue::undefined(),
            context,
        )?,
    };
    let values = JsObject::with_null_proto();
    match (kind, exports.as_object()) {
        (Kind::BuiltIn(_), Some(object)) => {
            // A getter may load more, or stop the run, so it is called only when its name is used.
            for key in object.borrow().shape().keys() {
                if let Some(value) = native::own_value(&object, key.clone()) {
                    native::define(&values, key, value, true);
                }
            }
            values.set_prototype(Some(object));
        }
        (Kind::Script(names), Some(object)) => {
            for key in names
                .iter()
                .map(|name| PropertyKey::from(JsString::from(name.as_str())))
            {
                if object.has_own_property(key.clone(), context)? {
                    native::define(
                        &values,
                        key.clone(),
                        object.get(key, context).unwrap_or_default(),
                        true,
                    );
                }
            }
        }
        _ => {}
    }
    native::define(&values, js_string!("default"), exports.clone(), true);
    native::define(&values, js_string!("module.exports"), exports, true);
    graph::with(id, |module| module.values = Some(Held::new(values)));
    Ok(())
}

/// Marks `id` as done, and settles its promise if it has one.
fn finish(id: Id, outcome: node::Result) {
    let promise = with(id, |it| {
        it.status = Status::Evaluated;
        it.async_order = None;
        it.error = outcome.clone().err();
        it.promise.clone()
    });
    if let Some((_, resolver)) = promise {
        resolver.settle(outcome);
    }
}

fn is_evaluated(id: Id) -> bool {
    with(id, |it| it.status == Status::Evaluated)
}

/// AsyncModuleExecutionFulfilled: runs the modules that waited only for `id`, in the order in which they began to.
fn on_fulfilled(id: Id) {
    if is_evaluated(id) {
        return;
    }
    finish(id, Ok(()));
    let mut ready = gather_ready(id);
    ready.sort_by_key(|&id| with(id, |it| it.async_order));
    for id in ready.into_iter().filter(|&id| !is_evaluated(id)) {
        match engine::enter(|context| Ok(execute(id, context))).flatten() {
            Ok(()) if has_top_level_await(id) => {}
            Ok(()) => finish(id, Ok(())),
            Err(error) => on_rejected(id, &error),
        }
    }
}

/// GatherAvailableAncestors: returns the modules that can run now that `id` is done, or once those have run.
fn gather_ready(id: Id) -> Vec<Id> {
    let mut ready = Vec::new();
    let mut done = vec![id];
    while let Some(id) = done.pop() {
        for parent in with(id, |it| it.async_parents.clone()) {
            if with(with(parent, |it| it.cycle_root), |root| {
                root.error.is_some()
            }) {
                continue;
            }
            with(parent, |it| it.pending_dependencies -= 1);
            if with(parent, |it| it.pending_dependencies == 0) {
                ready.push(parent);
                done.extend(Some(parent).filter(|&parent| !has_top_level_await(parent)));
            }
        }
    }
    ready
}

/// AsyncModuleExecutionRejected: fails `id`, and then all that wait for it.
fn on_rejected(id: Id, error: &node::Error) {
    let mut failing = vec![id];
    while let Some(id) = failing.pop() {
        if !is_evaluated(id) {
            finish(id, Err(error.clone()));
            failing.extend(with(id, |it| it.async_parents.clone()).into_iter().rev());
        }
    }
}
