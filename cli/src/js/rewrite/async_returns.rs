//! Refuses an async generator's `return` of a value before a `finally` that has a `try` in it.
//!
//! Boa would return what a failed call has left on its stack. `jumps.rs` cannot put such a `return` off until after the
//! `finally`, since it would await once more there.

use oxc_ast::AstKind;
use oxc_ast::ast;
use oxc_ast_visit::Visit;
use oxc_span::Span;

use super::jumps::in_function;
use super::patches::Patches;

/// Refuses the first such `return` in `program`.
pub fn check(program: &ast::Program, patches: &mut Patches) {
    let mut checker = Checker {
        patches,
        path: Vec::new(),
        returns: Vec::new(),
    };
    checker.visit_program(program);
}

struct Checker<'p, 'a> {
    patches: &'p mut Patches,
    /// The nodes round the current one.
    path: Vec<AstKind<'a>>,
    /// Each `finally` that such a `return` so far would run, and that `return`.
    returns: Vec<(Span, Span)>,
}

impl<'a> Visit<'a> for Checker<'_, 'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        if let AstKind::ReturnStatement(_) | AstKind::TryStatement(_) = node
            && let [AstKind::Function(function), inside @ ..] = in_function(&self.path)
            && function.r#async
            && function.generator
        {
            let blocks = inside
                .iter()
                .filter_map(|it| it.as_try_statement()?.finalizer.as_ref());
            for block in blocks.map(|block| block.span) {
                let earlier = self.returns.iter().find(|it| it.0 == block);
                match (node, earlier) {
                    (AstKind::ReturnStatement(it), None)
                        if it.argument.is_some() && it.span < block =>
                    {
                        self.returns.push((block, it.span));
                    }
                    (AstKind::TryStatement(it), Some(&(_, at))) if it.span > block => {
                        let what = "this `return` before a `finally` that has a `try` in it";
                        let help = "move that `try` into a function of its own";
                        self.patches.refuse(at, what, help);
                    }
                    _ => {}
                }
            }
        }
        self.path.push(node);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.path.pop();
    }
}
