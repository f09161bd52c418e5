//! Rewrites a program's text into the text that the engine runs.
//!
//! The text is patched and not printed from a tree, so no line moves. The result is one expression,
//! `(function (step, await, iterate, module) { return BODY })`, whose four parameters have names that no program
//! may use:
//!
//! | written | becomes |
//! |---|---|
//! | a statement, a turn of a loop, a function's body | the same, after `step(site)` |
//! | `await x`, and an async generator's `yield x` and `return x` | the same, of `await(x, site)` |
//! | `for await (a of b)`, and an async generator's `yield* b` | the same, of `iterate(b, site)` |
//! | `a.b` | `a["b"]` |
//! | `import(x)`, `import.meta`, `eval(x)` | `module.import(x)`, `module.meta`, `eval(module.eval(x))` |

mod appending;
mod async_returns;
mod captures;
mod declarations;
mod fields;
mod function_names;
mod guards;
mod jumps;
mod loops;
mod markers;
mod members;
mod module;
mod names;
mod nesting;
mod parse;
mod patches;
mod printed;
mod probes;
mod rest;
mod scopes;
mod typescript;
mod using;
mod using_as_name;
mod workarounds;

use std::time::Duration;

use oxc_allocator::Allocator;

use super::timing::Survey;
use crate::program::{Mistake, Source, Span};
pub use guards::{Destructuring, is_in_optional_chain};
use markers::Marker;
use module::Lowering;
pub use module::{Export, Import, Interface, Request};
pub use parse::{is_syntax_error, syntax_error};
use patches::{Patches, Positions};
pub use printed::{INTERMEDIATE, printed};
pub use probes::{Probe, ProbeKind};
pub use scopes::Reading;

/// How each name that the pass adds begins. A program that has such a name is refused.
pub const RESERVED_PREFIX: &str = "ª$";
const STEP: &str = "ª$step";
const AWAIT: &str = "ª$await";
const ITERATE: &str = "ª$iterate";
const MODULE: &str = "ª$module";
/// A variable that holds a value for a moment.
pub const VALUE: &str = "ª$value";
/// The global array from which the text for `eval` takes what others get as parameters.
pub const EVAL_HOOKS: &str = "ª$hooks";

/// The names by which rewritten text calls the engine, in the order of the wrapper's parameters.
pub const PARAMETERS: [&str; 4] = [STEP, AWAIT, ITERATE, MODULE];

/// The parameters of the function that Node wraps round a script.
pub const COMMON_JS_PARAMETERS: [&str; 5] =
    ["exports", "require", "module", "__filename", "__dirname"];

/// What a text is read as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// A CommonJS script. BODY is a function of `exports`, `require`, `module`, `__filename` and `__dirname`.
    Script,
    /// An ES module.
    Module,
    /// A module if it parses only as one, and otherwise a script, as Node reads a `.js` file.
    Detect,
    /// The text for `eval` or `Function`. It gets no wrapper, and keeps its completion value.
    Eval,
}

/// How to rewrite a text.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// What the text is read as.
    pub goal: Goal,
    /// Whether it may have types.
    pub is_typescript: bool,
    /// The number of its first site, so that the sites of several files differ.
    pub first_site: u32,
    /// Whether it reports its steps. The engine's own modules do not.
    pub has_markers: bool,
    /// Whether it also reports its calls and variables, for a trace.
    pub has_probes: bool,
    /// How many brackets may be open at once. Other constructs may nest four times as deep.
    pub most_nesting: u64,
}

/// What happens at a [`Site`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SiteKind {
    /// A statement begins.
    Statement,
    /// The value of a field, or the default of a parameter, is worked out. It may recurse without entering a body.
    Initializer,
    /// One turn of a loop begins.
    Loop,
    /// A function's body begins.
    Function,
    /// A value is awaited, or iterated asynchronously.
    Await,
}

/// A place at which rewritten text calls the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    /// The statement, loop, function or expression.
    pub span: Span,
    /// What happens there.
    pub kind: SiteKind,
    /// The innermost function round it, as an index into [`Rewritten::functions`].
    pub function: Option<u32>,
    /// How long Node takes for it.
    pub cost: Duration,
    /// Whether its loop or function has a shortcut, which the survey of its time has found.
    pub has_shortcut: bool,
}

/// A function of the program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// All of its text.
    pub span: Span,
    /// Its name as JavaScript infers it, as `Class.method` for a method. Empty if it has none.
    pub name: String,
    /// The byte at which its body starts.
    pub body_start: u32,
    /// Whether it is `async`.
    pub is_async: bool,
    /// Whether it is a generator.
    pub is_generator: bool,
}

/// A text as the engine runs it, with what is needed to speak of it in the source's terms.
#[derive(Debug, Clone)]
pub struct Rewritten {
    /// The text to evaluate. Each line of the source has kept its number.
    pub text: String,
    /// Whether it was read as an ES module.
    pub is_module: bool,
    /// Whether it awaits outside any function.
    pub has_top_level_await: bool,
    /// Its sites. Site `n` is at index `n - first_site`.
    pub sites: Vec<Site>,
    /// Its functions, in the order in which they start.
    pub functions: Vec<Function>,
    /// Its probes, by their numbers.
    pub probes: Vec<Probe>,
    /// What it imports and exports. A script has none of either.
    pub interface: Interface,
    /// The source without its types. Every byte has kept its place.
    pub javascript: String,
    pub(super) survey: Survey,
    positions: Positions,
}

impl Rewritten {
    /// Returns the byte of the source for a position in [`text`](Self::text).
    ///
    /// Lines and columns count from 1, and columns count code points. Added text maps to where it was added.
    pub fn original_offset(&self, line: u32, column: u32) -> u32 {
        self.positions.original_at(line, column)
    }

    /// Returns what was written for `part`, if that is a part of [`text`](Self::text).
    pub fn original_of(&self, part: &str) -> Option<&str> {
        let start = self.text.find(part)?;
        let [start, end] =
            [start, start + part.len()].map(|at| self.positions.original(at as u32) as usize);
        self.javascript.get(start..end)
    }

    /// Parses the source again, and calls `read` with its tree.
    pub fn with_tree<R>(&self, read: impl FnOnce(&oxc_ast::ast::Program) -> R) -> R {
        let arena = Allocator::default();
        let goal = if self.is_module {
            Goal::Module
        } else {
            Goal::Script
        };
        read(&parse::parse(&arena, &self.javascript, goal).expect("it was parsed before"))
    }
}

/// Rewrites `source`, or says why it cannot run.
///
/// Some early errors, such as a `break` outside a loop, are left for the engine's parser to find.
pub fn rewrite(source: &Source, options: &Options) -> Result<Rewritten, Vec<Mistake>> {
    let arena = Allocator::default();
    let javascript = without_types(source.text(), options)?;
    let program =
        parse::parse(&arena, &javascript, options.goal).map_err(|mistake| vec![mistake])?;
    nesting::check_tree(&program, options.most_nesting).map_err(|mistake| vec![mistake])?;
    declarations::check(&program).map_err(|mistake| vec![mistake])?;
    let is_module = program.source_type.is_module();

    let mut patches = Patches::default();
    if let Some(hashbang) = &program.hashbang {
        patches.remove(hashbang.span);
    }
    using::lower(&program, options.goal, &mut patches).map_err(|mistake| vec![mistake])?;
    let lowering = is_module
        .then(|| Lowering::of(&program, &mut patches))
        .transpose()?;
    let survey = if options.has_markers {
        Survey::of(&program)
    } else {
        Survey::default()
    };
    let marked = Marker::mark(&program, options, &survey, &mut patches)?;
    let probes = match options.has_probes {
        true => probes::add(&program, &marked.functions, &mut patches),
        false => Vec::new(),
    };
    guards::guard(&program, options.has_markers, &mut patches);
    async_returns::check(&program, &mut patches);
    loops::add(&program, &mut patches);
    captures::add(&program, &mut patches);
    if options.has_markers {
        workarounds::add(&program, &mut patches);
        fields::move_to_constructor(&program, &mut patches);
        members::index_by_name(&program, &mut patches);
        rest::exclude_nested_keys(&program, &mut patches);
        function_names::make_constant(&program, &mut patches);
        appending::add(&program, &mut patches);
    }
    if let Some(mistake) = patches.refusal.take() {
        return Err(vec![mistake]);
    }
    let (opening, interface) = match lowering {
        Some(lowering) => lowering.finish(marked.has_top_level_await),
        None => {
            let parameters = COMMON_JS_PARAMETERS.join(", ");
            (
                format!("return function ({parameters}) {{ "),
                Interface::default(),
            )
        }
    };

    let (text, positions) = if options.goal == Goal::Eval {
        // A directive counts only before all other statements.
        let directive = if program.has_use_strict_directive() {
            "'use strict'; "
        } else {
            ""
        };
        let prefix = format!(
            "{directive}let {{ 0: {STEP}, 1: {AWAIT}, 2: {ITERATE}, 3: {MODULE} }} = {EVAL_HOOKS}, {VALUE}; "
        );
        patches.apply(&prefix, &javascript, "")
    } else {
        let prefix = format!(
            "(function ({}) {{ let {VALUE}; {opening}",
            PARAMETERS.join(", ")
        );
        let suffix = format!("\n{} }} }})", captures::KEEP_THIS);
        patches.apply(&prefix, &javascript, &suffix)
    };
    let (text, positions) = patch_again(text, positions).map_err(|mistake| vec![mistake])?;
    Ok(Rewritten {
        text,
        is_module,
        has_top_level_await: marked.has_top_level_await,
        sites: marked.sites,
        functions: marked.functions,
        probes,
        interface,
        javascript,
        survey,
        positions,
    })
}

/// Runs the passes that must see what the others have added to `text`.
fn patch_again(text: String, positions: Positions) -> Result<(String, Positions), Mistake> {
    let arena = Allocator::default();
    let mut patches = Patches::default();
    // What does not parse is left for the engine's parser to report.
    if (text.contains("finally") || text.contains("using"))
        && let Ok(program) = parse::parse(&arena, &text, Goal::Eval)
    {
        jumps::add(&program, &mut patches);
        using_as_name::rename(&program, &mut patches);
    }
    if let Some(mistake) = patches.refusal.take() {
        let start = positions.original(mistake.span.unwrap_or_default().start);
        let span = Some(Span { start, end: start });
        return Err(Mistake { span, ..mistake });
    }
    let (text, later) = patches.apply("", &text, "");
    Ok((text, later.after(positions)))
}

/// Returns `text` as JavaScript that is safe to parse.
fn without_types(text: &str, options: &Options) -> Result<String, Vec<Mistake>> {
    nesting::check_text(text, options.most_nesting).map_err(|mistake| vec![mistake])?;
    if !options.is_typescript {
        return Ok(text.to_owned());
    }
    let arena = Allocator::default();
    let program = parse::parse_typescript(&arena, text).map_err(|mistake| vec![mistake])?;
    nesting::check_tree(&program, options.most_nesting).map_err(|mistake| vec![mistake])?;
    typescript::strip(&program)
}

/// Makes the mistake for valid code that the engine would get wrong.
fn cannot_run(what: &str, node: &impl oxc_span::GetSpan, help: &str) -> Mistake {
    Mistake::new(format!("phaseloop cannot run {what}"), span_of(node)).help(help)
}

/// Converts the parser's span to ours.
fn span_of(node: &impl oxc_span::GetSpan) -> Span {
    let span = node.span();
    Span {
        start: span.start,
        end: span.end,
    }
}

/// The characters that end a line of JavaScript. A [`Source`] has no carriage returns.
const LINE_ENDS: [char; 3] = ['\n', '\u{2028}', '\u{2029}'];
