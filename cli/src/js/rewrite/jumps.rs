//! Keeps `break`, `continue` and `return` from passing a `finally`, where Boa goes wrong.
//!
//! Boa mixes up different jumps that leave two such blocks, and returns what a failed call has left on its stack. So a
//! jump only ends the `try`, and is made again after the `finally`:
//!
//! | written | becomes |
//! |---|---|
//! | `try { break } finally C` | `try { a: do { exit = 1; continue a } while (false) } finally C if (exit === 1) break` |
//! | `try A catch B finally C` | `try { try A catch B } finally C`, since Boa loses what `B` throws if `C` pauses or catches |
//!
//! An async generator's `return` of a value stays, since a second one would await once more.

use oxc_ast::AstKind;
use oxc_ast::ast;
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::RESERVED_PREFIX;
use super::patches::Patches;
use super::scopes::is_function;

/// Adds the patches for all of `program`, which has the `finally` blocks of other passes already.
pub fn add(program: &ast::Program, patches: &mut Patches) {
    let mut jumps = Jumps {
        patches,
        path: Vec::new(),
        exits: Vec::new(),
    };
    jumps.visit_program(program);
}

/// Returns the index of the statement or function that a jump goes to, among the nodes round it.
pub fn target_of(path: &[AstKind], keyword: &str, label: Option<&str>) -> usize {
    let is_target = |node: &AstKind| match (node, label) {
        _ if is_function(*node) => true,
        _ if keyword == "return" => false,
        (AstKind::LabeledStatement(it), Some(label)) => it.label.name == label,
        (AstKind::SwitchStatement(_), None) => keyword == "break",
        _ => label.is_none() && node.is_iteration_statement(),
    };
    path.iter().rposition(is_target).unwrap_or(0)
}

/// Returns the end of `path`, from its innermost function on.
pub fn in_function<'p, 'a>(path: &'p [AstKind<'a>]) -> &'p [AstKind<'a>] {
    &path[target_of(path, "return", None)..]
}

#[derive(Clone, Copy, PartialEq)]
struct Jump<'a> {
    keyword: &'static str,
    label: Option<&'a str>,
    has_value: bool,
}

struct Jumps<'p, 'a> {
    patches: &'p mut Patches,
    /// The nodes round the current one.
    path: Vec<AstKind<'a>>,
    /// The jumps that are yet to be made again, each with the `try` that it ends.
    exits: Vec<(Span, Jump<'a>)>,
}

impl<'a> Jumps<'_, 'a> {
    /// Returns the text before and after the value of a jump from `at`, if it must end a `try` instead.
    fn end_try(&mut self, jump: Jump<'a>, at: Span) -> Option<(String, String)> {
        let left = &self.path[target_of(&self.path, jump.keyword, jump.label)..];
        let mut tries = left.iter().filter_map(|it| it.as_try_statement());
        let is_passed =
            |it: &&ast::TryStatement| it.finalizer.as_ref().is_some_and(|it| at < it.span);
        let statement = tries.rfind(is_passed)?.span;
        let number = self.exits.iter().position(|&it| it == (statement, jump));
        let number = number.unwrap_or_else(|| {
            self.exits.push((statement, jump));
            self.exits.len() - 1
        });
        let (exit, result) = names_of(statement);
        let leave = format!("{exit}={number};continue {exit}}}");
        Some(match jump.has_value {
            true => (format!("{{{result}=(0,"), format!(");{leave}")),
            false => ("{".into(), leave),
        })
    }

    fn jump(
        &mut self,
        at: Span,
        keyword: &'static str,
        label: Option<&'a str>,
        value: Option<Span>,
    ) {
        let jump = Jump {
            keyword,
            label,
            has_value: value.is_some(),
        };
        let function = in_function(&self.path)[0];
        if let AstKind::Program(program) = function {
            self.check_value_of_eval(program, at);
        }
        let awaits = jump.has_value
            && matches!(function, AstKind::Function(it) if it.r#async && it.generator);
        if !awaits && let Some((before, after)) = self.end_try(jump, at) {
            let value = value.unwrap_or(Span::empty(at.end));
            self.patches
                .replace(Span::new(at.start, value.start), before);
            self.patches.close(Span::new(at.start, value.end), after);
            self.patches.remove(Span::new(value.end, at.end));
        }
    }

    /// Refuses a jump at the top level, which only text for `eval` has, if Boa could lose the value of that text.
    fn check_value_of_eval(&mut self, program: &ast::Program, at: Span) {
        let mut tries = self.path.iter().filter_map(|it| it.as_try_statement());
        let mut later = program.body.iter().filter(|it| it.span() > at);
        if tries.any(|it| it.finalizer.is_some())
            && !later.any(|it| matches!(it, ast::Statement::ExpressionStatement(_)))
        {
            let what = "text for `eval` whose value comes from this loop or `try`";
            self.patches
                .refuse(at, what, "end that text with an expression");
        }
    }

    fn r#try(&mut self, it: &ast::TryStatement) {
        let (exit, result) = names_of(it.span);
        let mut again = String::new();
        for number in 0..self.exits.len() {
            let (statement, jump) = self.exits[number];
            if statement == it.span {
                let (before, after) = self.end_try(jump, it.span).unwrap_or_else(|| {
                    let label = jump.label.unwrap_or_default();
                    (format!("{} {label}", jump.keyword), ";".into())
                });
                let value = if jump.has_value { &result } else { "" };
                again += &format!("if({exit}==={number}){before}{value}{after}");
            }
        }
        let last = it.handler.as_ref().map_or(it.block.span, |it| it.span);
        let guarded = it.block.span.merge(last);
        if !again.is_empty() {
            self.patches
                .wrap(it.span, format!("{{let {exit},{result};"), again + "}");
            // Closing an iterator may throw, and so cancel a jump.
            let after = format!("{exit}=-1}}while(false)}}");
            self.patches.wrap(guarded, format!("{{{exit}:do{{"), after);
        }
        if it.handler.is_some() {
            self.patches.wrap(guarded, "{try", "}");
        }
    }
}

impl<'a> Visit<'a> for Jumps<'_, 'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let name = |label: &Option<ast::LabelIdentifier<'a>>| Some(label.as_ref()?.name.as_str());
        match node {
            AstKind::BreakStatement(it) => self.jump(it.span, "break", name(&it.label), None),
            AstKind::ContinueStatement(it) => self.jump(it.span, "continue", name(&it.label), None),
            AstKind::ReturnStatement(it) => {
                let value = it.argument.as_ref().map(GetSpan::span);
                self.jump(it.span, "return", None, value);
            }
            _ => {}
        }
        self.path.push(node);
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        self.path.pop();
        if let AstKind::TryStatement(it) = node
            && it.finalizer.is_some()
        {
            self.r#try(it);
        }
    }
}

/// Names the variables for the number of the jump that has ended a `try`, and for its value. The first is a label too.
fn names_of(statement: Span) -> (String, String) {
    let name = |what| format!("{RESERVED_PREFIX}{what}{}", statement.start);
    (name("exit"), name("result"))
}
