//! Finds the wrong declarations that oxc's parser accepts, and that Boa's misses or words as a gap of its own.
//!
//! Boa looks for a name that is declared twice in a block, but not in a function's body.

use std::collections::HashMap;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, BindingIdentifier, Declaration, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::module::declared_by;
use super::parse::syntax_error;
use super::span_of;
use crate::program::Mistake;

const TYPESCRIPT: &str = "`private`, `protected` and `public` belong to TypeScript";

/// Refuses the first such declaration.
pub fn check(program: &ast::Program) -> Result<(), Mistake> {
    let mut checker = Checker::default();
    checker.visit_program(program);
    checker.first_mistake.map_or(Ok(()), Err)
}

/// Makes the mistake for the second declaration of a name.
pub fn declared_twice(id: &BindingIdentifier) -> Mistake {
    let reason = format!("Identifier '{}' has already been declared", id.name);
    syntax_error(&reason, Some(span_of(id)))
}

#[derive(Default)]
struct Checker {
    /// The names of each body round the current node, with whether they may be declared again.
    bodies: Vec<HashMap<String, bool>>,
    /// How many statements are round the current node.
    depth: usize,
    first_mistake: Option<Mistake>,
}

impl Checker {
    fn enter_body(&mut self, statements: &[Statement]) {
        self.bodies.push(HashMap::new());
        for declaration in statements.iter().filter_map(Statement::as_declaration) {
            let may_repeat = match declaration {
                Declaration::VariableDeclaration(variables) => variables.kind.is_var(),
                other => matches!(other, Declaration::FunctionDeclaration(_)),
            };
            for id in declared_by(declaration) {
                self.declare(id, may_repeat);
            }
        }
    }

    fn refuse(&mut self, reason: &str, node: &impl GetSpan) {
        self.first_mistake
            .get_or_insert_with(|| syntax_error(reason, Some(span_of(node))));
    }

    fn declare(&mut self, id: &BindingIdentifier, may_repeat: bool) {
        let body = self.bodies.last_mut().expect("the program is one");
        let earlier = body.insert(id.name.to_string(), may_repeat);
        if earlier.is_some_and(|earlier| !(earlier && may_repeat)) {
            self.first_mistake.get_or_insert_with(|| declared_twice(id));
        }
    }
}

impl<'a> Visit<'a> for Checker {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::Program(it) => self.enter_body(&it.body),
            AstKind::FunctionBody(it) => self.enter_body(&it.statements),
            AstKind::AccessorProperty(it) => self.refuse("Node has no `accessor` fields", it),
            AstKind::PropertyDefinition(it) if it.accessibility.is_some() => {
                self.refuse(TYPESCRIPT, it)
            }
            AstKind::MethodDefinition(it) if it.accessibility.is_some() => {
                self.refuse(TYPESCRIPT, it)
            }
            AstKind::StaticBlock(it) => self.enter_body(&it.body),
            // A `var` belongs to the body, however deep it stands.
            AstKind::VariableDeclaration(it) if it.kind.is_var() => {
                let variables = it.declarations.iter();
                for id in variables.flat_map(|it| it.id.get_binding_identifiers()) {
                    self.declare(id, true);
                }
            }
            _ => {}
        }
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        if it.is_module_declaration() && self.depth > 0 {
            self.refuse(
                "`import` and `export` may stand only at the top level of a module",
                it,
            );
        }
        self.depth += 1;
        walk::walk_statement(self, it);
        self.depth -= 1;
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if let AstKind::FunctionBody(_) | AstKind::StaticBlock(_) = node {
            self.bodies.pop();
        }
    }
}
