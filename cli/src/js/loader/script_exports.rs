//! Finds the names that an ES module may import from a script.
//!
//! Node must know them before the script runs, so it looks for a few forms in the text. It does not parse, so it misses
//! a name that is exported in any other way, and takes `exports.a == 1` for an export. The same holds here.

use std::collections::HashMap;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, Expression, Statement};
use oxc_ast_visit::Visit;

use super::tokens::Tokens;
use crate::js::rewrite::Rewritten;

/// What a script's text shows of its exports.
#[derive(Default)]
pub struct ScriptExports {
    pub names: Vec<String>,
    /// The specifiers of the scripts whose exports it passes on.
    pub passed_on: Vec<String>,
}

/// Returns what the text of `script` shows of its exports.
pub fn find(script: &Rewritten) -> ScriptExports {
    let mut finder = Finder {
        text: &script.javascript,
        depth: 0,
        exports: ScriptExports::default(),
    };
    script.with_tree(|program| {
        finder.visit_program(program);
        finder.exports.passed_on.extend(copied_from(program));
    });
    finder.exports
}

struct Finder<'t> {
    text: &'t str,
    /// How many blocks and functions are open.
    depth: usize,
    exports: ScriptExports,
}

impl Finder<'_> {
    /// Takes note of any form that `text` begins with.
    fn read(&mut self, mut text: Tokens) -> Option<()> {
        if text.skip("module . exports =") {
            self.exports.passed_on.clear();
            if text.skip("{") {
                while self.read_property(&mut text).is_some() && text.skip_adjacent(',') {}
            } else {
                self.read_require(&mut text)?;
            }
        } else if skip_exports(&mut text) {
            let name = text.take(". NAME =").or_else(|| text.take("[ STRING ] ="));
            self.exports.names.extend(name);
        } else if text.skip("Object . defineProperty (") && skip_exports(&mut text) {
            let name = text.take(", STRING , {")?;
            if is_plain_descriptor(text) {
                self.exports.names.push(name);
            }
        } else if self.depth == 0 && (text.skip("__exportStar (") || text.skip("__export (")) {
            // That is what TypeScript makes of `export *`.
            self.read_require(&mut text)?;
        }
        Some(())
    }

    /// Reads a property of the literal in `module.exports = {…}`, as far as it is a name, or a name and a name.
    fn read_property(&mut self, text: &mut Tokens) -> Option<()> {
        if text.skip("...") {
            self.read_require(text)
                .or_else(|| text.take("NAME").map(drop))?;
            text.skip_space();
        } else if let Some(name) = text.take("NAME :").or_else(|| text.take("STRING :")) {
            if self.read_require(text).is_some() {
                // Node stops at the closing parenthesis.
                self.exports.names.push(name);
                return None;
            }
            text.take("NAME")?;
            self.exports.names.push(name);
        } else if !text.skip("get NAME (") {
            self.exports.names.push(text.take("NAME")?);
            text.skip_space();
        }
        Some(())
    }

    fn read_require(&mut self, text: &mut Tokens) -> Option<()> {
        self.exports
            .passed_on
            .push(text.take("require ( STRING )")?);
        Some(())
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let start = match node {
            AstKind::IdentifierReference(it) => it.span.start,
            AstKind::IdentifierName(it) if it.name.starts_with("__export") => it.span.start,
            _ => return self.depth += usize::from(is_block(node)),
        };
        self.read(Tokens::new(&self.text[start as usize..]));
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        self.depth -= usize::from(is_block(node));
    }
}

fn is_block(node: AstKind) -> bool {
    matches!(node, AstKind::BlockStatement(_) | AstKind::FunctionBody(_))
}

fn skip_exports(text: &mut Tokens) -> bool {
    text.skip("exports") || text.skip("module . exports")
}

/// Returns whether a descriptor has, after any `enumerable: true`, a `value` or only a getter that returns `a` or `a.b`.
fn is_plain_descriptor(mut text: Tokens) -> bool {
    text.skip("enumerable : true ,");
    if text.skip("value :") {
        return true;
    }
    let mut skip_one = |forms: &[&str]| forms.iter().any(|form| text.skip(form));
    skip_one(&["get : function NAME", "get : function", "get"])
        && skip_one(&["( ) { return NAME"])
        && skip_one(&[". NAME", "[ STRING ]", ""])
        && skip_one(&["; }", "}"])
        && skip_one(&[", } )", "} )"])
}

/// Returns the specifiers of what Babel and Rollup make of `export *`, at the top level:
/// `var a = require('…'); Object.keys(a).forEach(function (key) { if (key === 'default' …`.
fn copied_from(program: &ast::Program) -> Vec<String> {
    let mut specifiers = HashMap::new();
    let mut copied = Vec::new();
    for statement in &program.body {
        match statement {
            Statement::VariableDeclaration(it) => {
                specifiers.extend(it.declarations.first().and_then(|variable| {
                    Some((
                        variable.id.get_identifier_name()?,
                        required_whole(variable.init.as_ref()?)?,
                    ))
                }))
            }
            Statement::ExpressionStatement(it) => {
                let source = source_of_copying_loop(&it.expression);
                copied.extend(source.and_then(|source| specifiers.get(&source.name).cloned()));
            }
            _ => {}
        }
    }
    copied
}

/// Returns `a`, if `expression` is a loop over `Object.keys(a)` that first compares each key with `'default'`.
fn source_of_copying_loop<'e, 'a>(
    expression: &'e Expression<'a>,
) -> Option<&'e ast::IdentifierReference<'a>> {
    let for_each = as_call(expression).filter(|call| call.callee_name() == Some("forEach"))?;
    let keys = as_call(for_each.callee.as_member_expression()?.object())?;
    let ast::Argument::FunctionExpression(function) = for_each.arguments.first()? else {
        return None;
    };
    let Statement::IfStatement(guard) = function.body.as_ref()?.statements.first()? else {
        return None;
    };
    let comparison = match &guard.test {
        Expression::LogicalExpression(both) => &both.left,
        only => only,
    };
    let skips_default = matches!(comparison, Expression::BinaryExpression(it) if it.right.is_specific_string_literal("default"));
    let source = keys
        .arguments
        .first()?
        .as_expression()?
        .get_identifier_reference();
    source.filter(|_| skips_default && keys.callee.is_specific_member_access("Object", "keys"))
}

/// Returns the specifier, if `expression` begins with `require('…')`. Node does not look at what follows.
fn required(expression: &Expression) -> Option<String> {
    if let Some(member) = expression.as_member_expression() {
        return required(member.object());
    }
    let call = as_call(expression)?;
    let specifier = call.common_js_require().map(|it| it.value.to_string());
    specifier.or_else(|| required(&call.callee))
}

/// Does what [`required`] does, also inside Babel's `_interopRequireWildcard(…)`.
fn required_whole(expression: &Expression) -> Option<String> {
    if let Some(call) = as_call(expression)
        && call.callee.is_specific_id("_interopRequireWildcard")
    {
        return required(call.arguments.first()?.as_expression()?);
    }
    required(expression)
}

fn as_call<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e ast::CallExpression<'a>> {
    match expression {
        Expression::CallExpression(call) => Some(call),
        _ => None,
    }
}
