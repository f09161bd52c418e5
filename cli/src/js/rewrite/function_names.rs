//! Has strict code throw when it assigns to the name of a function expression round it, which Boa ignores.
//!
//! The name becomes a property whose setter assigns to a constant. A direct `eval` gets a constant of that name.

use std::cell::{Cell, LazyCell};

use oxc_ast::ast::{self, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::Span;
use oxc_syntax::scope::{ScopeFlags, ScopeId};

use super::VALUE;
use super::patches::Patches;
use super::scopes::Scopes;

/// Adds the patches for all of `program`.
pub fn make_constant(program: &ast::Program, patches: &mut Patches) {
    let mut finder = Finder::default();
    finder.visit_program(program);
    let scopes = LazyCell::new(|| Scopes::of(program));
    for (call, name, function) in finder.evals {
        if !scopes.is_declared_in(name, call.start, function) {
            let before = format!("(({VALUE}) => {{ const {name} = {VALUE}; return (");
            patches.wrap(call, before, format!(") }})({name})"));
        }
    }
    for write in finder.writes {
        let name = write.span.source_text(program.source_text);
        if !scopes.is_declared_in(name, write.span.start, write.function) {
            let key = if write.is_shorthand { name } else { "" };
            let colon = if write.is_shorthand { ":" } else { "" };
            let before = format!("{key}{colon} ({{ get 0() {{ return ");
            patches.wrap(
                write.span,
                before,
                "; }, set 0(a) { const b = 0; b = a; } })[0]",
            );
        }
    }
}

/// The target of an assignment in strict code, inside a function expression of the same name.
struct Write {
    span: Span,
    function: Span,
    /// Whether it is also the key, as in `({ f } = a)`.
    is_shorthand: bool,
}

#[derive(Default)]
struct Finder<'a> {
    /// For each scope round the current node.
    is_strict: Vec<bool>,
    /// The named function expressions round it.
    functions: Vec<(&'a str, Span)>,
    writes: Vec<Write>,
    /// Each call of `eval` in strict code, with each of the functions round it.
    evals: Vec<(Span, &'a str, Span)>,
}

impl Finder<'_> {
    fn target(&mut self, id: &ast::IdentifierReference, is_shorthand: bool) {
        let named = self.functions.iter().rfind(|(name, _)| id.name == *name);
        if let (Some(&(_, function)), Some(true)) = (named, self.is_strict.last()) {
            self.writes.push(Write {
                span: id.span,
                function,
                is_shorthand,
            });
        }
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn enter_scope(&mut self, flags: ScopeFlags, _: &Cell<Option<ScopeId>>) {
        let is_strict = flags.is_strict_mode() || self.is_strict.last() == Some(&true);
        self.is_strict.push(is_strict);
    }

    fn leave_scope(&mut self) {
        self.is_strict.pop();
    }

    fn visit_function(&mut self, it: &ast::Function<'a>, flags: ScopeFlags) {
        let id = it.id.as_ref().filter(|_| it.is_expression());
        self.functions
            .extend(id.map(|id| (id.name.as_str(), it.span)));
        walk::walk_function(self, it, flags);
        self.functions.pop_if(|_| id.is_some());
    }

    fn visit_statements(&mut self, it: &oxc_allocator::Vec<'a, Statement<'a>>) {
        // `Scopes` leaves out the names of functions, and these hide others too.
        let outer = self.functions.clone();
        for statement in it {
            if let Statement::FunctionDeclaration(function) = statement {
                self.functions
                    .retain(|(name, _)| function.name().is_none_or(|it| it != *name));
            }
        }
        walk::walk_statements(self, it);
        self.functions = outer;
    }

    fn visit_call_expression(&mut self, it: &ast::CallExpression<'a>) {
        // Other arguments may have an `await` or a `yield`, which cannot move into an arrow.
        if it.callee.is_specific_id("eval")
            && self.is_strict.last() == Some(&true)
            && let [ast::Argument::StringLiteral(_) | ast::Argument::Identifier(_)] =
                it.arguments[..]
        {
            let functions = self.functions.iter();
            self.evals
                .extend(functions.map(|&(name, function)| (it.span, name, function)));
        }
        walk::walk_call_expression(self, it);
    }

    fn visit_simple_assignment_target(&mut self, it: &ast::SimpleAssignmentTarget<'a>) {
        match it {
            ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(id) => self.target(id, false),
            _ => walk::walk_simple_assignment_target(self, it),
        }
    }

    fn visit_assignment_target_property_identifier(
        &mut self,
        it: &ast::AssignmentTargetPropertyIdentifier<'a>,
    ) {
        self.target(&it.binding, true);
        walk::walk_assignment_target_property_identifier(self, it);
    }
}
