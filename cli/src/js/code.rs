//! A file's rewritten text, and the markers through which it reports to the engine.

use std::sync::{Arc, OnceLock};

use boa_engine::ast::scope::Scope;
use boa_engine::interner::Interner;
use boa_engine::parser::Parser;
use boa_engine::vm::SourcePath;
use boa_engine::{Context, JsArgs, JsError, JsObject, JsResult, JsValue, NativeFunction};

use super::engine::{self, Engine};
use super::errors::{self, Outline};
use super::follow;
use super::rewrite::{self, Goal, Rewritten, Site, SiteKind};
use super::{compiled, native, promise, steps};
use crate::program::{Limit, Limits, Mistake, Mistakes, Source, Span, Step, Work};

/// Node's stack holds a little over the default limit on call depth, so a recursion of exactly that depth ends.
const SPARE_CALLS: usize = 400;

/// JavaScript may take this share of the limit on file size, since compiling it takes far more time and memory.
const SHARE_OF_FILE_SIZE: u64 = 8;

/// A text that is ready for the engine. It is shared by all runs.
pub struct Code {
    /// The text as it was written.
    pub source: Source,
    /// The text as it runs.
    pub rewritten: Rewritten,
    /// Whether it is the user's, and not one of the engine's own modules.
    pub is_users: bool,
    options: rewrite::Options,
    outline: OnceLock<Outline>,
    probed: OnceLock<Arc<Code>>,
}

/// A place in one of the texts that a run has loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The index of the text, in the order of loading.
    pub file: usize,
    /// The place in its source.
    pub span: Span,
}

impl Code {
    /// Returns what it was read as.
    pub fn goal(&self) -> Goal {
        self.options.goal
    }

    /// Parses and rewrites a text of the user's.
    pub fn read(
        source: Source,
        goal: Goal,
        is_typescript: bool,
        limits: &Limits,
    ) -> Result<Arc<Code>, Mistakes> {
        if source.text().len() as u64 > limits.file_size / SHARE_OF_FILE_SIZE {
            let mistake = Limit::FileSize
                .passed(limits)
                .because("JavaScript may take only an eighth of that");
            return Err(Mistakes::new(source, vec![mistake]));
        }
        let options = rewrite::Options {
            goal,
            is_typescript,
            first_site: 0,
            has_markers: true,
            has_probes: false,
            most_nesting: limits.nesting,
        };
        Code::rewrite(source, &options)
    }

    /// Looks for the syntax errors that only Boa's parser finds, such as a `break` outside a loop.
    pub fn check_syntax(&self) -> Result<(), Mistakes> {
        let mut parser = Parser::new(boa_engine::Source::from_bytes(&self.rewritten.text));
        match parser.parse_script(&Scope::new_global(), &mut Interner::default()) {
            Ok(_) => Ok(()),
            Err(error) => {
                let mistake = self.syntax_error(&error.to_string());
                Err(Mistakes::new(self.source.clone(), vec![mistake]))
            }
        }
    }

    /// Turns the `words` of Boa's parser into a mistake at its place in the source.
    fn syntax_error(&self, words: &str) -> Mistake {
        let (reason, place) = words.rsplit_once(" at line ").unwrap_or((words, ""));
        let span = place.split_once(", col ").and_then(|(line, column)| {
            let start = self
                .rewritten
                .original_offset(line.parse().ok()?, column.parse().ok()?);
            Some(Span { start, end: start })
        });
        // The text has passed oxc's parser, so a fault of grammar may be a gap in Boa's.
        if reason.starts_with("expected ") || reason.ends_with("primary expression") {
            return Mistake {
                span,
                ..Mistake::general("phaseloop cannot run this syntax").help(format!(
                    "check the syntax, or write it another way; the engine's parser says: {reason}"
                ))
            };
        }
        rewrite::syntax_error(reason, span)
    }

    /// Returns the places in it that could fail. They are found when the first error needs them.
    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(&self.rewritten))
    }

    /// Returns the same text with the probes of a traced run. It is rewritten on first use.
    pub fn with_probes(&self) -> Arc<Code> {
        let options = rewrite::Options {
            has_probes: true,
            ..self.options
        };
        let rewrite = || Code::rewrite(self.source.clone(), &options).expect("it was read before");
        self.probed.get_or_init(rewrite).clone()
    }

    /// Parses and rewrites any text.
    pub fn rewrite(source: Source, options: &rewrite::Options) -> Result<Arc<Code>, Mistakes> {
        match rewrite::rewrite(&source, options) {
            Ok(rewritten) => Ok(Arc::new(Code {
                source,
                rewritten,
                is_users: options.has_markers,
                options: *options,
                outline: OnceLock::new(),
                probed: OnceLock::new(),
            })),
            Err(mistakes) => Err(Mistakes::new(source, mistakes)),
        }
    }
}

/// Compiles `code`, and returns the function that is its body. `hooks` is what its checks and `import()` go to.
pub fn compile(code: &Arc<Code>, hooks: JsObject, context: &mut Context) -> JsResult<JsValue> {
    if code.is_users {
        super::globals::complete_if_listed(code.source.text(), context)?;
    }
    let (file, arguments) = register(code, hooks, context);
    let script = compiled::script(file, &code.rewritten, context);
    let script = script.map_err(|error| early_error(file, &error, context))?;
    let wrapper = script.evaluate(context)?.to_object(context)?;
    wrapper.call(&JsValue::undefined(), &arguments, context)
}

/// Reports a syntax error that only Boa's parser has found, in a file that the program loads.
fn early_error(file: usize, error: &JsError, context: &mut Context) -> JsError {
    let code = engine::with(|engine| engine.file(file));
    let words = error
        .as_native()
        .map_or_else(|| error.to_string(), |error| error.message().into());
    errors::of_mistake(&code.source, &code.syntax_error(&words), context)
}

/// Adds `code` to the texts of the run. It returns its index, and the values of [`rewrite::PARAMETERS`] for it.
pub fn register(code: &Arc<Code>, hooks: JsObject, context: &Context) -> (usize, [JsValue; 4]) {
    let file = engine::with(|engine| {
        let file = engine.add_file(code.clone());
        engine.errors.add_hooks(file, &hooks);
        file
    });
    let marker = |mark: Marker| {
        let closure = NativeFunction::from_copy_closure(move |_, arguments, context| {
            mark(file, arguments, context)
        });
        native::function("", 0, closure, context)
    };
    let step = marker(step);
    if code.options.has_probes {
        follow::add_probes(&step, context);
    }
    let arguments = [step, marker(await_value), marker(iterate), hooks].map(JsValue::from);
    (file, arguments)
}

type Marker = fn(usize, &[JsValue], &mut Context) -> JsResult<JsValue>;

fn site_of(engine: &Engine, file: usize, number: &JsValue) -> Option<Site> {
    let index = number.as_i32()? as usize;
    engine.with_file(file, |code| code.rewritten.sites.get(index).copied())
}

/// Counts a statement, a turn of a loop or a call, and stops the program once the run has ended.
///
/// It returns whether a shortcut is due, and takes it if it is called again with the variables.
fn step(file: usize, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    engine::with(|engine| {
        let site = site_of(engine, file, arguments.get_or_undefined(0)).expect("the pass made it");
        let position = Position {
            file,
            span: site.span,
        };
        if arguments.len() > 1 {
            return take_shortcut(engine, position, &arguments[1..], context);
        }
        engine.clock.charge(site.cost);
        engine.promises.forget_name();
        engine.collector.keep_pace();
        match site.kind {
            SiteKind::Function => {
                check_call_depth(engine, context)?;
                engine.move_to(position, Step::Call);
                engine.budget.spend_on(Work::Call, engine.budget.place());
            }
            SiteKind::Initializer => {
                check_call_depth(engine, context)?;
                engine.move_to(position, Step::Statement);
                engine.budget.spend(1);
            }
            SiteKind::Loop => {
                engine.move_to(position, Step::Statement);
                engine.budget.spend_on(Work::Loop, engine.budget.place());
                let has_no_exit = |code: &Code| code.rewritten.survey.has_no_exit(site.span.start);
                if engine.with_file(file, has_no_exit) {
                    engine.spend_more(steps::TURN_WITHOUT_EXIT);
                }
            }
            _ => engine.move_to(position, Step::Statement),
        }
        engine.check_running()?;
        Ok((site.has_shortcut && engine.attempts.is_due(position)).into())
    })
}

fn take_shortcut(
    engine: &Engine,
    position: Position,
    values: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let shortcut = engine.with_file(position.file, |code| {
        code.rewritten.survey.shortcut(position.span.start).cloned()
    });
    shortcut
        .expect("the pass made it")
        .take(engine, position, values, context)
}

/// Throws V8's error for a full stack. A program could not catch that of Boa's own limit.
fn check_call_depth(engine: &Engine, context: &Context) -> JsResult<()> {
    let (depth, _) = context.stack_trace().size_hint();
    let most = engine.host.limits().call_depth as usize + SPARE_CALLS;
    if depth > most || engine.is_stack_full() {
        if engine.script.is_scenario {
            engine.budget.refuse_recursion();
        }
        return Err(errors::stack_overflow());
    }
    Ok(())
}

fn await_position(file: usize, arguments: &[JsValue]) -> Option<Position> {
    engine::with(|engine| {
        let span = site_of(engine, file, arguments.get_or_undefined(1))?.span;
        let is_users = engine.with_file(file, |code| code.is_users);
        is_users.then_some(Position { file, span })
    })
}

fn await_value(file: usize, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let position = await_position(file, arguments);
    promise::prepare_await(arguments.get_or_undefined(0), position, context)
}

/// Wraps the iterable of a `for await` or a `yield*`. With no arguments, it makes a `Loop` of `loop.js`.
fn iterate(file: usize, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    if arguments.is_empty() {
        return super::modules::call("loop", "createLoop", &[], context);
    }
    let position = await_position(file, arguments);
    let is_delegation = arguments.get_or_undefined(2).to_boolean();
    promise::prepare_iteration(
        arguments.get_or_undefined(0),
        position,
        is_delegation,
        context,
    )
}

/// Returns the instruction that the innermost frame of the user's code is at.
pub fn running_position(engine: &Engine, context: &Context) -> Option<Position> {
    running_positions(engine, context).next()
}

/// Returns the instruction that each frame of the user's code is at, from the innermost.
pub fn running_positions(engine: &Engine, context: &Context) -> impl Iterator<Item = Position> {
    context.stack_trace().filter_map(|frame| {
        let location = frame.position();
        let file = file_of(&location.path)?;
        let at = location.position?;
        engine.with_file(file, |code| {
            let start = code.is_users.then(|| {
                code.rewritten
                    .original_offset(at.line_number(), at.column_number())
            })?;
            let span = Span { start, end: start };
            Some(Position { file, span })
        })
    })
}

/// Returns whether the innermost frame is in one of the engine's own modules.
pub fn is_in_built_in_module(engine: &Engine, context: &Context) -> bool {
    let innermost = context.stack_trace().next();
    let file = innermost.and_then(|frame| file_of(frame.code_block().path()));
    file.is_some_and(|file| engine.with_file(file, |code| !code.is_users))
}

/// Returns the index of the text that was compiled under this path.
fn file_of(path: &SourcePath) -> Option<usize> {
    match path {
        SourcePath::Path(path) => path.to_str()?.parse().ok(),
        _ => None,
    }
}
