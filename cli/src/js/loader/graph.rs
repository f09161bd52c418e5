//! The ES modules of a run, with the scripts, JSON files and built-in modules that they import.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use boa_engine::{Context, JsObject, JsResult, JsString, JsValue, js_string};
use indexmap::IndexSet;
use phaseloop::node::Promise;

use super::evaluate::Evaluation;
use super::link::Instance;
use super::{Format, path_value, script_exports, url_of};
use crate::js::code::Code;
use crate::js::held::Held;
use crate::js::{engine, missing, modules, native, resources};

/// The index of a module in its [`Graph`].
pub type Id = usize;

/// All modules of a run. It is never borrowed while JavaScript runs.
#[derive(Default)]
pub struct Graph {
    pub modules: Vec<Module>,
    by_url: HashMap<String, Id>,
    /// How many modules have begun to wait for an `await`.
    pub async_count: u32,
}

/// One node of the graph.
pub struct Module {
    pub url: String,
    pub path: PathBuf,
    pub kind: Kind,
    pub is_main: bool,
    /// The module that each of its requests stands for, once they are loaded.
    pub dependencies: Option<Vec<Id>>,
    /// Its scope and its paused body, once it is instantiated.
    pub instance: Option<Instance>,
    pub is_linked: bool,
    /// The exports of a module that is not an ES module, as properties, once it has run.
    pub values: Option<Held>,
    pub namespace: Option<Held>,
    /// Settles when the first `import()` of it has linked it.
    pub loading: Option<Promise<()>>,
    pub evaluation: Evaluation,
}

/// What a module is made of.
#[derive(Clone)]
pub enum Kind {
    Source(Arc<Code>),
    /// A CommonJS script, with the names that its text shows it to export.
    Script(Arc<IndexSet<String>>),
    Json,
    /// One of Node's modules, with its exports.
    BuiltIn(Held),
}

/// Calls `work` with the graph.
pub fn with_graph<R>(work: impl FnOnce(&mut Graph) -> R) -> R {
    engine::with(|engine| work(&mut engine.loader.graph.borrow_mut()))
}

/// Calls `work` with one module.
pub fn with<R>(id: Id, work: impl FnOnce(&mut Module) -> R) -> R {
    with_graph(|graph| work(&mut graph.modules[id]))
}

/// Returns the modules that `id` requests, in the order of its text.
pub fn dependencies(id: Id) -> Vec<Id> {
    with(id, |module| module.dependencies.clone().unwrap_or_default())
}

/// Returns the code of `id`, if it is an ES module.
pub fn code_of(id: Id) -> Option<Arc<Code>> {
    with(id, |module| match &module.kind {
        Kind::Source(code) => Some(code.clone()),
        _ => None,
    })
}

/// Returns `root` and all that it imports, directly or not, each with its depth in a depth-first walk.
pub fn reachable(root: Id) -> Vec<(Id, usize)> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut waiting = vec![(root, 0)];
    while let Some((id, depth)) = waiting.pop() {
        if seen.insert(id) {
            found.push((id, depth));
            waiting.extend(
                dependencies(id)
                    .into_iter()
                    .rev()
                    .map(|next| (next, depth + 1)),
            );
        }
    }
    found
}

/// Returns whether `root`, or anything that it imports, awaits at top level.
pub fn has_top_level_await_below(root: Id) -> bool {
    let mut codes = reachable(root)
        .into_iter()
        .filter_map(|(id, _)| code_of(id));
    codes.any(|code| code.rewritten.has_top_level_await)
}

/// Adds an ES module that has been read already, unless it is there.
pub fn add_source(code: &Arc<Code>, path: &Path) -> Id {
    let url = url_of(path);
    find(&url).unwrap_or_else(|| add(url, path, Kind::Source(code.clone())))
}

/// Finds and reads all that `root` imports, directly or not.
pub fn load_dependencies(root: Id, context: &mut Context) -> JsResult<()> {
    let mut seen = HashSet::new();
    let mut waiting = vec![root];
    while let Some(id) = waiting.pop() {
        let Some(code) = code_of(id).filter(|_| seen.insert(id)) else {
            continue;
        };
        if with(id, |module| module.dependencies.is_none()) {
            let importer = with(id, |module| module.path.clone());
            let mut found = Vec::new();
            for request in &code.rewritten.interface.requests {
                super::link::move_to(&code, request.span);
                found.push(load(
                    &request.specifier,
                    &request.attributes,
                    &importer,
                    context,
                )?);
            }
            with(id, |module| module.dependencies = Some(found));
        }
        waiting.extend(dependencies(id).into_iter().rev());
    }
    Ok(())
}

/// Returns the module that `specifier` means in the file at `importer`, and reads it if it is new.
pub fn load(
    specifier: &str,
    attributes: &[(String, String)],
    importer: &Path,
    context: &mut Context,
) -> JsResult<Id> {
    if attributes.is_empty()
        && let Some(exports) = modules::require_built_in(specifier, context)?
    {
        let url = format!("node:{}", specifier.trim_start_matches("node:"));
        if find(&url).is_none() {
            resources::read_exports(&url, context)?;
        }
        return Ok(find(&url)
            .unwrap_or_else(|| add(url, Path::new(""), Kind::BuiltIn(Held::new(exports)))));
    }
    let wanted = JsObject::with_null_proto();
    for (key, value) in attributes {
        native::define(
            &wanted,
            JsString::from(key.as_str()),
            JsString::from(value.as_str()),
            true,
        );
    }
    let arguments = [
        JsString::from(specifier).into(),
        path_value(importer),
        wanted.into(),
    ];
    let found = modules::call("loader/resolve", "resolveImport", &arguments, context)?
        .to_object(context)?;
    let path = PathBuf::from(native::text(
        &found.get(js_string!("path"), context)?,
        context,
    )?);
    // A query or a fragment makes another instance of the same file.
    let url = url_of(&path) + &native::text(&found.get(js_string!("suffix"), context)?, context)?;
    if let Some(id) = find(&url) {
        return Ok(id);
    }
    let kind = match Format::of(&path) {
        Format::Json => Kind::Json,
        Format::Addon => return Err(missing::refuse("compiled modules", None, context)),
        _ => match super::read_code(&path, context)? {
            code if code.rewritten.is_module => Kind::Source(code),
            code => Kind::Script(Arc::new(names_of_script(&code, &path, context)?)),
        },
    };
    Ok(add(url, &path, kind))
}

/// Returns the names that a script seems to export, with those of the scripts that it passes on.
fn names_of_script(code: &Code, path: &Path, context: &mut Context) -> JsResult<IndexSet<String>> {
    let mut names = IndexSet::new();
    let mut seen = HashSet::from([path.to_owned()]);
    let mut waiting = vec![(script_exports::find(&code.rewritten), path.to_owned())];
    while let Some((exports, path)) = waiting.pop() {
        names.extend(exports.names);
        for specifier in exports.passed_on {
            let arguments = [JsString::from(specifier).into(), path_value(&path)];
            let found: JsValue =
                modules::call("loader/resolve", "findScript", &arguments, context)?;
            let path = found
                .as_string()
                .map(|path| PathBuf::from(path.to_std_string_lossy()));
            if let Some(path) = path.filter(|path| seen.insert(path.clone())) {
                waiting.push((
                    script_exports::find(&super::read_code(&path, context)?.rewritten),
                    path,
                ));
            }
        }
    }
    Ok(names)
}

fn find(url: &str) -> Option<Id> {
    with_graph(|graph| graph.by_url.get(url).copied())
}

fn add(url: String, path: &Path, kind: Kind) -> Id {
    with_graph(|graph| {
        graph.by_url.insert(url.clone(), graph.modules.len());
        graph.modules.push(Module {
            url,
            path: path.to_owned(),
            kind,
            is_main: false,
            dependencies: None,
            instance: None,
            is_linked: false,
            values: None,
            namespace: None,
            loading: None,
            evaluation: Evaluation::default(),
        });
        graph.modules.len() - 1
    })
}
