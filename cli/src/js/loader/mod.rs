//! Loads and runs the program's own code: its main file, what that requires or imports, and text for `eval`.
//!
//! Finding a file is JavaScript, in `modules/loader`, since a program of one file never needs it.

mod code_cache;
mod commonjs;
mod dynamic_import;
mod eval;
mod evaluate;
mod format;
mod function_text;
mod graph;
mod link;
mod module_object;
mod script_exports;
mod tokens;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use boa_engine::{Context, JsArgs, JsError, JsObject, JsResult, JsString, JsValue, NativeFunction};
use phaseloop::lab::trace::Event;
use phaseloop::node::{self, Exit, Promise, Runtime};

pub use self::code_cache::CodeCache;
pub use self::commonjs::create_require;
pub use self::evaluate::is_failure_of_main;
use self::format::{Format, goal_of};
pub use self::function_text::text_of_function;
use super::code::{self, Code};
use super::files::FileSystem;
use super::rewrite::Goal;
use super::timing::{bulk, cost};
use super::{Options, Script, contained_call, engine, errors, missing, native, steps};
use crate::program::{Limit, Mistakes, Mode, Source};

/// What one run has loaded.
#[derive(Default)]
pub struct Loader {
    scripts: commonjs::Scripts,
    graph: RefCell<graph::Graph>,
    eval: eval::Eval,
}

/// Has the built-in functions that take or give source text go through the rewriting.
pub fn install(context: &mut Context) -> JsResult<()> {
    eval::install(context)?;
    function_text::install(context)
}

/// Runs the main file, and then the loop.
pub fn run_main(script: &Script, runtime: Runtime) -> Exit {
    let path = main_path(script);
    if !script.main.rewritten.is_module {
        return runtime
            .run(|| enter_main(|context| commonjs::run_main(&script.main, &path, context)));
    }
    runtime.run_module_graph(|| {
        let evaluation = enter_main(|context| {
            let main = graph::add_source(&script.main, &path);
            graph::with(main, |module| module.is_main = true);
            graph::load_dependencies(main, context)?;
            link::link(main, context)?;
            evaluate::evaluate(main, context)
        });
        evaluation.unwrap_or_else(Promise::reject)
    })
}

/// Calls `code`, which runs the main file, and charges for what Node does between that and its loop.
fn enter_main<T>(code: impl FnOnce(&mut Context) -> JsResult<T>) -> node::Result<T> {
    engine::enter(|context| {
        let result = code(context);
        engine::with(|engine| {
            // The script's own time passes first, so that a trace tells the two apart.
            engine.clock.settle();
            let place = engine.budget.place();
            engine.host.show_code(Event::ScriptEnd, place);
            engine.clock.charge(cost::LOOP_START);
            engine.clock.settle();
        });
        result
    })
}

/// Returns the absolute path of the main file.
pub fn main_path(script: &Script) -> PathBuf {
    engine::with(|engine| absolute_path(&script.main.source, &script.options, &engine.file_system))
}

fn absolute_path(main: &Source, options: &Options, files: &FileSystem) -> PathBuf {
    let name = options.path.as_deref().unwrap_or(Path::new(main.name()));
    files
        .canonicalize(name)
        .unwrap_or_else(|_| files.cwd().join(name))
}

/// Returns what the main file is read as.
pub fn main_goal(main: &Source, options: &Options) -> Goal {
    match options.mode {
        Some(Mode::Script) => Goal::Script,
        Some(Mode::Module) => Goal::Module,
        // Standard input belongs to no package.
        None if options.path.is_none() && !main.name().contains('.') => Goal::Detect,
        None => {
            let files = options.files.open();
            goal_of(&absolute_path(main, options, &files), &files)
        }
    }
}

/// Returns the `file:` URL of an absolute path.
pub fn url_of(path: &Path) -> String {
    let mut url = String::from("file://");
    for byte in path.to_string_lossy().bytes() {
        if byte.is_ascii_alphanumeric() || b"/!$&'()*+,-.:;=@_".contains(&byte) {
            url.push(byte.into());
        } else {
            url.push_str(&format!("%{byte:02X}"));
        }
    }
    url
}

/// Returns the text of a file that was found already.
pub fn read_text(path: &Path, context: &Context) -> JsResult<String> {
    engine::with(|engine| {
        let limits = engine.host.limits();
        match engine.file_system.read(path) {
            Ok(bytes) if bytes.len() as u64 > limits.file_size => {
                Err(engine.refuse(Limit::FileSize.passed(limits), context))
            }
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .to_owned()),
            Err(error) => {
                let what = format!("`{}`", path.display());
                Err(missing::refuse(
                    &what,
                    Some(&format!("it cannot be read: {error}")),
                    context,
                ))
            }
        }
    })
}

/// Reads and rewrites the JavaScript or TypeScript at `path`.
fn read_code(path: &Path, context: &mut Context) -> JsResult<Arc<Code>> {
    let source = Source::new(&path.to_string_lossy(), &read_text(path, context)?);
    let goal = engine::with(|engine| goal_of(path, &engine.file_system));
    bulk::spend(steps::of_loading(source.text().len()))?;
    let is_typescript = Format::of(path) == Format::TypeScript;
    let code = engine::with(|engine| {
        engine.clock.charge_file(source.text().len());
        engine
            .script
            .loaded
            .read(source, goal, is_typescript, engine.host.limits())
    });
    code.map_err(|mistakes| error_of(&mistakes, context))
}

/// Returns the error for a text that the running program loads. It can catch a syntax error.
fn error_of(mistakes: &Mistakes, context: &mut Context) -> JsError {
    errors::of_mistake(mistakes.source(), &mistakes.list()[0], context)
}

/// Makes the object through which `code`, of the file at `path`, reaches the loader.
fn new_hooks(code: &Arc<Code>, path: &Path, context: &mut Context) -> JsObject {
    let hooks = errors::new_hooks(context);
    let import = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, importer: &PathBuf, context| {
            dynamic_import::import(
                arguments.get_or_undefined(0),
                arguments.get_or_undefined(1),
                importer,
                context,
            )
        },
        path.to_owned(),
    );
    // It turns the loader's errors into a rejection.
    let import = NativeFunction::from_copy_closure_with_captures(
        |this, arguments, import, context| contained_call::call(import, this, arguments, context),
        native::function("", 0, import, context),
    );
    let eval = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, importer: &PathBuf, context| {
            eval::prepare_direct(arguments, importer, context)
        },
        path.to_owned(),
    );
    let file = engine::with(|engine| engine.add_file(code.clone()));
    let class = NativeFunction::from_copy_closure(move |_, arguments, context| {
        function_text::note_class(file, arguments, context)
    });
    for (name, code) in [("import", import), ("eval", eval), ("class", class)] {
        native::define(
            &hooks,
            JsString::from(name),
            native::function(name, 1, code, context),
            false,
        );
    }
    hooks
}

/// Compiles `code`, and calls its body.
fn run_body(
    code: &Arc<Code>,
    hooks: JsObject,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let body = code::compile(code, hooks, context)?;
    body.to_object(context)?.call(this, arguments, context)
}

fn path_value(path: &Path) -> JsValue {
    JsString::from(&*path.to_string_lossy()).into()
}

/// Throws V8's error if loading has nested so deeply that the stack is full.
fn check_stack() -> Result<(), JsError> {
    if engine::with(|engine| engine.is_stack_full()) {
        return Err(errors::stack_overflow());
    }
    Ok(())
}
