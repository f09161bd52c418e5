//! `require`.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use boa_engine::{
    Context, JsArgs, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string,
};

use super::{Format, evaluate, graph, link, module_object, path_value};
use crate::js::code::Code;
use crate::js::held::Held;
use crate::js::{engine, missing, modules, native};

/// What the scripts of one run share.
#[derive(Default)]
pub struct Scripts {
    /// `require.cache`, which has the `module` object of each file by its path.
    cache: OnceCell<Held>,
    /// `require.main`. There is none if the main file is an ES module.
    main: OnceCell<Held>,
    /// Whether a script has been required while it was running.
    has_cycle: Cell<bool>,
}

/// Runs the main file as a script.
pub fn run_main(code: &Arc<Code>, path: &Path, context: &mut Context) -> JsResult<()> {
    let module = module_object::new(path, &JsValue::null(), context);
    engine::with(|engine| _ = engine.loader.scripts.main.set(Held::new(module.clone())));
    cache().set(key_of(path), module.clone(), false, context)?;
    run(code, path, &module, context)?;
    module
        .set(js_string!("loaded"), true, false, context)
        .map(drop)
}

/// Makes a `require` that finds files as one in the file at `path` would.
pub fn create_require(path: &Path, context: &mut Context) -> JsObject {
    let module = module_object::new(path, &JsValue::undefined(), context);
    new_require(&module, context)
}

/// Returns the exports of the file at `path`, and runs it if that has not happened yet.
pub fn load(path: &Path, parent: &JsValue, context: &mut Context) -> JsResult<JsValue> {
    super::check_stack()?;
    if let Some(module) = cache().get(key_of(path), context)?.as_object() {
        module_object::set_child(parent, &module, true, context)?;
        let exports = module.get(js_string!("exports"), context)?;
        if !module.get(js_string!("loaded"), context)?.to_boolean() {
            engine::with(|engine| engine.loader.scripts.has_cycle.set(true));
            modules::call(
                "loader/cycle",
                "watch",
                std::slice::from_ref(&exports),
                context,
            )?;
        }
        return Ok(exports);
    }
    // It is in the cache before it runs, so that scripts can require each other.
    let module = module_object::new(path, parent, context);
    cache().set(key_of(path), module.clone(), false, context)?;
    module_object::set_child(parent, &module, true, context)?;
    if let Err(error) = fill(&module, path, context) {
        module_object::set_child(parent, &module, false, context)?;
        cache().delete_property_or_throw(key_of(path), context)?;
        return Err(error);
    }
    module.set(js_string!("loaded"), true, false, context)?;
    module.get(js_string!("exports"), context)
}

/// Gives `module` the exports of the file at `path`.
fn fill(module: &JsObject, path: &Path, context: &mut Context) -> JsResult<()> {
    let exports = match Format::of(path) {
        Format::Addon => return Err(missing::refuse("compiled addons", None, context)),
        Format::Json => modules::call("loader/resolve", "readJson", &[path_value(path)], context)?,
        _ => {
            let code = super::read_code(path, context)?;
            if !code.rewritten.is_module {
                return run(&code, path, module, context);
            }
            require_module(&code, path, module, context)?
        }
    };
    module
        .set(js_string!("exports"), exports, false, context)
        .map(drop)
}

/// Runs an ES module for `require`, which cannot wait for it.
fn require_module(
    code: &Arc<Code>,
    path: &Path,
    module: &JsObject,
    context: &mut Context,
) -> JsResult<JsValue> {
    let id = graph::add_source(code, path);
    graph::load_dependencies(id, context)?;
    link::link(id, context)?;
    let obstacle = if graph::has_top_level_await_below(id) {
        Some("asyncModule")
    } else {
        evaluate::is_under_way(id).then_some("cycle")
    };
    if let Some(obstacle) = obstacle {
        modules::call(
            "loader/failures",
            obstacle,
            &[module.clone().into()],
            context,
        )?;
    }
    evaluate::evaluate_now(id, context)?;
    let namespace = link::namespace(id, context)?;
    modules::call("loader/namespace", "forRequire", &[namespace], context)
}

fn run(code: &Arc<Code>, path: &Path, module: &JsObject, context: &mut Context) -> JsResult<()> {
    let exports = module.get(js_string!("exports"), context)?;
    let arguments = [
        exports.clone(),
        new_require(module, context).into(),
        module.clone().into(),
        path_value(path),
        path_value(folder_of(path)),
    ];
    let hooks = super::new_hooks(code, path, context);
    module_object::begin(module, path, code.goal(), context);
    super::run_body(code, hooks, &exports, &arguments, context)?;
    module_object::end(module, context);
    if engine::with(|engine| engine.loader.scripts.has_cycle.get()) {
        let exports = module.get(js_string!("exports"), context)?;
        modules::call("loader/cycle", "unwatch", &[exports], context)?;
    }
    Ok(())
}

fn new_require(module: &JsObject, context: &Context) -> JsObject {
    let require = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, module, context| require(arguments.get_or_undefined(0), module, context),
        module.clone(),
    );
    let resolve = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, module: &JsObject, context| {
            let [request, options] = [0, 1].map(|index| arguments.get_or_undefined(index).clone());
            modules::call(
                "loader/resolve",
                "requireResolve",
                &[request, module.clone().into(), options],
                context,
            )
        },
        module.clone(),
    );
    let require = native::function("require", 1, require, context);
    let main = engine::with(|engine| engine.loader.scripts.main.get().map(Held::get));
    let resolve = native::function("resolve", 2, resolve, context);
    missing::complete(&resolve, "require.resolve", context);
    native::define(&require, js_string!("resolve"), resolve, true);
    native::define(&require, js_string!("main"), main.unwrap_or_default(), true);
    native::define(&require, js_string!("cache"), cache(), true);
    missing::complete(&require, "require", context);
    native::define(module, js_string!("require"), require.clone(), false);
    require
}

fn require(request: &JsValue, module: &JsObject, context: &mut Context) -> JsResult<JsValue> {
    if let Some(name) = request.as_string()
        && let Some(exports) = modules::require_built_in(&name.to_std_string_lossy(), context)?
    {
        return Ok(exports);
    }
    let module = JsValue::from(module.clone());
    let path = modules::call(
        "loader/resolve",
        "resolveRequire",
        &[request.clone(), module.clone()],
        context,
    )?;
    load(
        &PathBuf::from(native::text(&path, context)?),
        &module,
        context,
    )
}

fn cache() -> JsObject {
    engine::with(|engine| {
        let cache = engine
            .loader
            .scripts
            .cache
            .get_or_init(|| Held::new(JsObject::with_null_proto()));
        cache.get().as_object().expect("it was made as one")
    })
}

fn key_of(path: &Path) -> JsString {
    JsString::from(&*path.to_string_lossy())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
