//! Connects each import to the variable that it stands for, before any module runs.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use boa_engine::object::builtins::{JsArray, JsGenerator};
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{
    Context, JsArgs, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string,
};
use phaseloop::node;

use super::graph::{self, Id, Kind};
use super::path_value;
use crate::js::code::{Code, Position};
use crate::js::held::Held;
use crate::js::rewrite::{Export, Import};
use crate::js::{engine, errors, modules, native, promise};
use crate::program::{Span, Step};

/// An ES module whose scope exists, and whose body waits before its first statement.
#[derive(Clone)]
pub struct Instance {
    /// The object whose properties are its imported variables.
    imports: Held,
    /// A function for each variable that it exports, which returns the present value.
    getters: Rc<[Held]>,
    pub body: Body,
}

/// The rest of a module's body.
#[derive(Clone)]
pub enum Body {
    Generator(Held),
    /// The function that resumes a body with top-level `await`, and the body's promise.
    Async(Held, node::Promise<Held>),
}

/// What an exported name comes down to.
#[derive(Clone, PartialEq)]
enum Binding {
    Variable(Id, usize),
    /// A property of a module that is not an ES module.
    Property(Id, String),
    Namespace(Id),
}

/// Why a name comes down to nothing.
#[derive(PartialEq)]
enum Unresolved {
    Missing,
    Ambiguous,
}

/// Instantiates `root` and all that it imports, and gives each its imports. They must be loaded.
pub fn link(root: Id, context: &mut Context) -> JsResult<()> {
    let reachable = graph::reachable(root).into_iter().map(|(id, _)| id);
    let unlinked: Vec<_> = reachable
        .filter(|&id| !graph::with(id, |module| module.is_linked))
        .collect();
    let sources: Vec<_> = unlinked
        .iter()
        .filter_map(|&id| Some((id, graph::code_of(id)?)))
        .collect();
    for (id, code) in &sources {
        if graph::with(*id, |module| module.instance.is_none()) {
            let instance = instantiate(*id, code, context)?;
            graph::with(*id, |module| module.instance = Some(instance));
        }
    }
    for (id, code) in sources.iter().rev() {
        bind_imports(*id, code, context)?;
    }
    for id in unlinked {
        graph::with(id, |module| module.is_linked = true);
    }
    Ok(())
}

/// Notes that the program is at `span` of `code`, so that an error or a refusal points there.
pub fn move_to(code: &Arc<Code>, span: Span) {
    engine::with(|engine| {
        let file = engine.add_file(code.clone());
        engine.move_to(Position { file, span }, Step::Action);
    });
}

/// Runs a module's function up to the pause that the rewriting put at its start.
fn instantiate(id: Id, code: &Arc<Code>, context: &mut Context) -> JsResult<Instance> {
    let path = graph::with(id, |module| module.path.clone());
    let hooks = super::new_hooks(code, &path, context);
    let imports = JsObject::with_null_proto();
    let is_async = code.rewritten.has_top_level_await;
    let link = NativeFunction::from_copy_closure(move |hooks, getters, context| {
        let getters = JsArray::from_iter(getters.iter().cloned(), context);
        native::define(
            &hooks.to_object(context)?,
            js_string!("getters"),
            getters,
            false,
        );
        Ok(if is_async {
            promise::prepare_pause(context)
        } else {
            JsValue::undefined()
        })
    });
    native::define(
        &hooks,
        js_string!("link"),
        native::function("link", 0, link, context),
        false,
    );
    native::define(&hooks, js_string!("imports"), imports.clone(), false);
    native::define(&hooks, js_string!("meta"), new_meta(id, context), false);

    let started = promise::with_name(promise::INTERNAL, || {
        super::run_body(code, hooks.clone(), &JsValue::undefined(), &[], context)
    })?;
    let body = match promise::promise_of(&started) {
        Some(promise) => Body::Async(promise::take_paused()?, promise),
        None => {
            JsGenerator::from_object(started.to_object(context)?)?
                .next(JsValue::undefined(), context)?;
            Body::Generator(Held::new(started))
        }
    };
    let list = hooks
        .get(js_string!("getters"), context)?
        .to_object(context)?;
    let getters = native::elements(&list, context)?.into_iter().map(Held::new);
    let getters: Rc<[Held]> = getters.collect();

    let interface = &code.rewritten.interface;
    if let Some(&Export::Local(index)) = interface
        .exports
        .get("default")
        .filter(|_| interface.has_unnamed_function)
    {
        let function =
            getters[index]
                .get()
                .to_object(context)?
                .call(&JsValue::undefined(), &[], context)?;
        let name = PropertyDescriptor::builder().value(js_string!("default"));
        function
            .to_object(context)?
            .define_property_or_throw(js_string!("name"), name, context)?;
    }
    Ok(Instance {
        imports: Held::new(imports),
        getters,
        body,
    })
}

/// Makes `import.meta`.
fn new_meta(id: Id, context: &Context) -> JsObject {
    let (path, url, is_main) = graph::with(id, |module| {
        (module.path.clone(), module.url.clone(), module.is_main)
    });
    let resolve = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, importer: &PathBuf, context| {
            let arguments = [arguments.get_or_undefined(0).clone(), path_value(importer)];
            modules::call("loader/resolve", "importMetaResolve", &arguments, context)
        },
        path.clone(),
    );
    let properties = [
        ("dirname", path_value(path.parent().unwrap_or(&path))),
        ("filename", path_value(&path)),
        ("main", is_main.into()),
        (
            "resolve",
            native::function("resolve", 1, resolve, context).into(),
        ),
        ("url", JsString::from(url).into()),
    ];
    let meta = JsObject::with_null_proto();
    for (name, value) in properties {
        native::define(&meta, JsString::from(name), value, true);
    }
    meta
}

fn bind_imports(id: Id, code: &Arc<Code>, context: &mut Context) -> JsResult<()> {
    let interface = &code.rewritten.interface;
    for export in interface.exports.values() {
        if let Export::Indirect(import) = export {
            require_import(id, code, import, context)?;
        }
    }
    let imports = instance_of(id).imports.get().to_object(context)?;
    for (variable, import) in &interface.imports {
        let binding = require_import(id, code, import, context)?;
        let refuse = NativeFunction::from_fn_ptr(|_, _, _| {
            Err(errors::type_error("Assignment to constant variable."))
        });
        let property = PropertyDescriptor::builder()
            .get(getter(binding, context)?)
            .set(native::function("", 1, refuse, context))
            .enumerable(true)
            .configurable(false);
        imports.insert_property(JsString::from(variable.as_str()), property);
    }
    Ok(())
}

/// Returns what an import of the module `id` stands for, or throws Node's error.
fn require_import(
    id: Id,
    code: &Arc<Code>,
    import: &Import,
    context: &mut Context,
) -> JsResult<Binding> {
    move_to(code, import.span);
    let unresolved = match resolve_import(id, import, &mut HashSet::new(), context)? {
        Ok(binding) => return Ok(binding),
        Err(unresolved) => unresolved,
    };
    let specifier = &code.rewritten.interface.requests[import.request].specifier;
    let name = import.name.as_deref().unwrap_or_default();
    let exporter = graph::dependencies(id)[import.request];
    let message = if unresolved == Unresolved::Ambiguous {
        format!(
            "The requested module '{specifier}' contains conflicting star exports for name '{name}'"
        )
    } else if graph::with(exporter, |module| matches!(module.kind, Kind::Script(_))) {
        format!(
            "Named export '{name}' not found. The requested module '{specifier}' is a CommonJS module, which may \
             not support all module.exports as named exports.\nCommonJS modules can always be imported via the \
             default export, for example using:\n\nimport pkg from '{specifier}';\nconst {{ {name} }} = pkg;\n"
        )
    } else {
        format!("The requested module '{specifier}' does not provide an export named '{name}'")
    };
    Err(errors::syntax_error(&message))
}

type Resolution = JsResult<Result<Binding, Unresolved>>;

fn resolve_import(
    id: Id,
    import: &Import,
    asked: &mut HashSet<(Id, String)>,
    context: &mut Context,
) -> Resolution {
    let exporter = graph::with(id, |module| {
        module.dependencies.as_ref().map(|all| all[import.request])
    });
    let exporter = exporter.expect("a module is loaded before it is linked");
    match &import.name {
        Some(name) => resolve_export(exporter, name, asked, context),
        None => Ok(Ok(Binding::Namespace(exporter))),
    }
}

/// ResolveExport: follows `name` through the modules that pass it on. `asked` stops it going round a cycle.
fn resolve_export(
    id: Id,
    name: &str,
    asked: &mut HashSet<(Id, String)>,
    context: &mut Context,
) -> Resolution {
    super::check_stack()?;
    let Some(code) = graph::code_of(id) else {
        let binding = has_property(id, name, context)?.then(|| Binding::Property(id, name.into()));
        return Ok(binding.ok_or(Unresolved::Missing));
    };
    if !asked.insert((id, name.into())) {
        return Ok(Err(Unresolved::Missing));
    }
    let interface = &code.rewritten.interface;
    match interface.exports.get(name) {
        Some(&Export::Local(index)) => return Ok(Ok(Binding::Variable(id, index))),
        Some(Export::Indirect(import)) => return resolve_import(id, import, asked, context),
        None if name == "default" => return Ok(Err(Unresolved::Missing)),
        None => {}
    }
    let dependencies = graph::dependencies(id);
    let mut found = None;
    for &request in &interface.star_exports {
        match resolve_export(dependencies[request], name, asked, context)? {
            Err(Unresolved::Missing) => {}
            Ok(binding) if found.as_ref().is_none_or(|other| *other == binding) => {
                found = Some(binding)
            }
            _ => return Ok(Err(Unresolved::Ambiguous)),
        }
    }
    Ok(found.ok_or(Unresolved::Missing))
}

/// Returns whether a module that is not an ES module exports `name`.
fn has_property(id: Id, name: &str, context: &mut Context) -> JsResult<bool> {
    Ok(match graph::with(id, |module| module.kind.clone()) {
        _ if name == "default" => true,
        Kind::Script(names) => name == "module.exports" || names.contains(name),
        Kind::BuiltIn(exports) => {
            let exports = exports.get().to_object(context)?;
            native::own_property(&exports, JsString::from(name))
                .is_some_and(|property| property.expect_enumerable())
        }
        Kind::Json | Kind::Source(_) => false,
    })
}

/// GetExportedNames: adds each name that `id` may export to `names`.
fn exported_names(id: Id, names: &mut BTreeSet<String>, context: &mut Context) -> JsResult<()> {
    let mut seen = HashSet::new();
    let mut waiting = vec![id];
    while let Some(id) = waiting.pop() {
        match graph::with(id, |module| module.kind.clone()) {
            _ if !seen.insert(id) => {}
            Kind::Source(code) => {
                let interface = &code.rewritten.interface;
                let dependencies = graph::dependencies(id);
                names.extend(interface.exports.keys().cloned());
                waiting.extend(
                    interface
                        .star_exports
                        .iter()
                        .map(|&request| dependencies[request]),
                );
            }
            Kind::Script(found) => {
                names.extend(found.iter().cloned().chain(["module.exports".into()]))
            }
            Kind::BuiltIn(exports) => {
                // Those that are not enumerable resolve to nothing.
                let keys = exports.get().to_object(context)?.borrow().shape().keys();
                names.extend(keys.iter().filter_map(|key| match key {
                    PropertyKey::String(name) => Some(name.to_std_string_lossy()),
                    _ => None,
                }));
            }
            Kind::Json => {}
        }
    }
    names.insert("default".into());
    Ok(())
}

/// Returns a function that gives the present value of `binding`.
fn getter(binding: Binding, context: &mut Context) -> JsResult<JsObject> {
    let code = match binding {
        Binding::Variable(id, index) => {
            return instance_of(id).getters[index].get().to_object(context);
        }
        Binding::Namespace(id) => {
            NativeFunction::from_copy_closure(move |_, _, context| namespace(id, context))
        }
        Binding::Property(id, name) => NativeFunction::from_copy_closure_with_captures(
            move |_, _, name: &JsString, context| match graph::with(id, |module| {
                module.values.clone()
            }) {
                Some(values) => values.get().to_object(context)?.get(name.clone(), context),
                None => Ok(JsValue::undefined()),
            },
            JsString::from(name),
        ),
    };
    Ok(native::function("", 0, code, context))
}

/// Returns the object that `import * as` gives for a linked module.
pub fn namespace(id: Id, context: &mut Context) -> JsResult<JsValue> {
    if let Some(namespace) = graph::with(id, |module| module.namespace.clone()) {
        return Ok(namespace.get());
    }
    let mut names = BTreeSet::new();
    exported_names(id, &mut names, context)?;
    let getters = JsObject::with_null_proto();
    for name in names {
        if let Ok(binding) = resolve_export(id, &name, &mut HashSet::new(), context)? {
            native::define(
                &getters,
                JsString::from(name),
                getter(binding, context)?,
                true,
            );
        }
    }
    let namespace = modules::call(
        "loader/namespace",
        "makeNamespace",
        &[getters.into()],
        context,
    )?;
    graph::with(id, |module| {
        module.namespace = Some(Held::new(namespace.clone()))
    });
    Ok(namespace)
}

/// Returns the instance of an ES module that is being linked, or has been.
pub fn instance_of(id: Id) -> Instance {
    graph::with(id, |module| module.instance.clone())
        .expect("linking instantiates every module first")
}
