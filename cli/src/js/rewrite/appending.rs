//! Turns `a += b` into `a = module.append(a, b)` if `a` starts as a text, since Boa would copy all of it each time.
//!
//! `a` is a variable, or a property of a variable or of `this`. The result is the same for any value, so it does no
//! harm that another may have that name.

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, AssignmentOperator, AssignmentTarget, Expression};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::MODULE;
use super::patches::Patches;

/// Adds the patches for all of `program`. It must be the last pass, so that others wrap the whole assignment.
pub fn add(program: &ast::Program, patches: &mut Patches) {
    let mut finder = Finder {
        text: program.source_text,
        ..Finder::default()
    };
    finder.visit_program(program);
    for it in finder.additions {
        let operator = Span::new(it.left.span().end, it.right.span().start);
        if let Some((name, reading)) = name_and_reading(&it.left)
            && finder.texts.contains(name)
            && operator.source_text(program.source_text).trim() == "+="
        {
            patches.replace(operator, format!(" = {MODULE}.append({reading},"));
            patches.close(it.span, ")");
        }
    }
}

/// Returns the name of a variable or a property, and code that reads it without doing anything else.
fn name_and_reading<'a>(target: &AssignmentTarget<'a>) -> Option<(&'a str, String)> {
    let (object, name, access) = match target {
        AssignmentTarget::AssignmentTargetIdentifier(id) => {
            return Some((id.name.as_str(), id.name.into()));
        }
        AssignmentTarget::StaticMemberExpression(it) => (
            &it.object,
            it.property.name,
            format!("['{}']", it.property.name),
        ),
        AssignmentTarget::PrivateFieldExpression(it) => {
            (&it.object, it.field.name, format!(".#{}", it.field.name))
        }
        _ => return None,
    };
    let object = match object {
        Expression::Identifier(id) => id.name.as_str(),
        Expression::ThisExpression(_) => "this",
        _ => return None,
    };
    Some((
        name.as_str(),
        format!("({object} ?? {MODULE}.nullish({object})){access}"),
    ))
}

#[derive(Default)]
struct Finder<'a> {
    text: &'a str,
    /// The variables and properties that start as a text.
    texts: HashSet<&'a str>,
    additions: Vec<&'a ast::AssignmentExpression<'a>>,
}

impl<'a> Visit<'a> for Finder<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let (name, value) = match node {
            AstKind::AssignmentExpression(it) if it.operator == AssignmentOperator::Addition => {
                return self.additions.push(it);
            }
            AstKind::AssignmentExpression(it) => (it.left.span(), Some(&it.right)),
            AstKind::VariableDeclarator(it) => (it.id.span(), it.init.as_ref()),
            AstKind::ObjectProperty(it) => (it.key.span(), Some(&it.value)),
            AstKind::PropertyDefinition(it) => (it.key.span(), it.value.as_ref()),
            _ => return,
        };
        if let Some(Expression::StringLiteral(_) | Expression::TemplateLiteral(_)) = value {
            self.texts
                .extend(name.source_text(self.text).rsplit(['.', '#']).next());
        }
    }
}
