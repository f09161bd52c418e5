//! Renames each variable and label called `using`, which Boa takes for a keyword in many places.

use oxc_ast::AstKind;
use oxc_ast::ast::{self, Expression, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::MODULE;
use super::patches::Patches;

const OLD: &str = "using";
const NEW: &str = "ª$using";

/// Adds the patches for all of `program`, which has the text of other passes already.
pub fn rename(program: &ast::Program, patches: &mut Patches) {
    let mut renamer = Renamer {
        patches,
        text: program.source_text,
        first_use: None,
        is_declared: false,
    };
    renamer.visit_program(program);
    if let Some(span) = renamer.first_use.filter(|_| !renamer.is_declared) {
        let what = "a variable called `using` that this text does not declare";
        patches.refuse(span, what, "give it another name");
    }
}

struct Renamer<'p> {
    patches: &'p mut Patches,
    text: &'p str,
    first_use: Option<Span>,
    is_declared: bool,
}

impl Renamer<'_> {
    /// Has a function that would take its name from the variable take the old one.
    fn assignment(&mut self, variable: &impl GetSpan, value: Option<&Expression>) {
        if let Some(value) = value.filter(|it| it.is_anonymous_function_definition())
            && self.is_old(variable)
        {
            let span = value.span();
            self.patches
                .wrap(span, format!("{{{OLD}:"), format!("}}.{OLD}"));
        }
    }

    /// Keeps the key of `{ using }`.
    fn shorthand(&mut self, key: &impl GetSpan) {
        if self.is_old(key) {
            self.patches.insert(key.span().start, format!("{OLD}:"));
        }
    }

    fn is_old(&self, node: &impl GetSpan) -> bool {
        node.span().source_text(self.text) == OLD
    }
}

impl<'a> Visit<'a> for Renamer<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::BindingIdentifier(it) if it.name == OLD => {
                self.is_declared = true;
                self.patches.replace(it.span, NEW);
            }
            AstKind::IdentifierReference(it) if it.name == OLD => {
                self.first_use.get_or_insert(it.span);
                self.patches.replace(it.span, NEW);
            }
            AstKind::LabelIdentifier(it) if it.name == OLD => self.patches.replace(it.span, NEW),
            AstKind::ObjectProperty(it) if it.shorthand => self.shorthand(&it.key),
            AstKind::BindingProperty(it) if it.shorthand => self.shorthand(&it.key),
            AstKind::AssignmentTargetPropertyIdentifier(it) => {
                self.shorthand(&it.binding);
                self.assignment(&it.binding, it.init.as_ref());
            }
            AstKind::VariableDeclarator(it) => self.assignment(&it.id, it.init.as_ref()),
            AstKind::AssignmentExpression(it) => self.assignment(&it.left, Some(&it.right)),
            AstKind::AssignmentPattern(it) => self.assignment(&it.left, Some(&it.right)),
            AstKind::AssignmentTargetWithDefault(it) => {
                self.assignment(&it.binding, Some(&it.init))
            }
            AstKind::Function(it) if it.is_expression() && is_named_so(it) => {
                self.patches
                    .wrap(it.span, format!("({MODULE}.rename("), format!(",'{OLD}'))"));
            }
            AstKind::Class(it) if it.id.as_ref().is_some_and(|id| id.name == OLD) => {
                let block = format!("static{{{MODULE}.rename(this,'{OLD}')}}");
                self.patches.insert(it.body.span.start + 1, block);
            }
            _ => {}
        }
    }

    fn visit_statements(&mut self, it: &oxc_allocator::Vec<'a, Statement<'a>>) {
        if it
            .iter()
            .any(|it| matches!(it, Statement::FunctionDeclaration(it) if is_named_so(it)))
        {
            let statement = format!(";{MODULE}.rename({NEW},'{OLD}');");
            self.patches.insert(it[0].span().start, statement);
        }
        walk::walk_statements(self, it);
    }
}

fn is_named_so(function: &ast::Function) -> bool {
    function.id.as_ref().is_some_and(|id| id.name == OLD)
}
