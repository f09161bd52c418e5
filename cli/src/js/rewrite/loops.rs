//! Works round the loops in which Boa loses its place.
//!
//! Boa keeps a function's iterators on a stack. It leaves one there at a `break` to an outer label, at a generator's
//! `return()`, and when a `for…in` throws. It takes off one too many when the iterator of an array pattern throws, or
//! one that a jump closes. So a loop in which that could happen is started afresh for each turn, on a `Loop` of
//! `modules/loop.js` that has the real iterator:
//!
//! | written | becomes |
//! |---|---|
//! | such a `for (a of b) S` | `try { c: for (;;) { for (a of loop(b)) { S; continue c } break } } finally { close }` |
//! | such a `for (a in b)`, or one inside a `for…of` or `for…in` | `for (a of keys(b))` |
//! | `a: b: for (…) continue a`, where Boa would run the loop's head again | `a: b: for (…) continue b` |

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, Expression, ForStatementLeft, Statement};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::jumps::{in_function, target_of};
use super::patches::Patches;
use super::{ITERATE, RESERVED_PREFIX, VALUE};

/// Adds the patches for all of `program`.
pub fn add(program: &ast::Program, patches: &mut Patches) {
    let mut loops = Loops {
        patches,
        text: program.source_text,
        path: Vec::new(),
        unsafe_loops: HashSet::new(),
        continues: Vec::new(),
    };
    loops.visit_program(program);
    for (jump, target, last_label) in loops.continues {
        let own_label = loops.unsafe_loops.get(&target).map(|&it| name_of(it));
        if let Some(label) = own_label.or(last_label) {
            loops.patches.replace(jump, format!("continue {label};"));
        }
    }
}

struct Loops<'p, 'a> {
    patches: &'p mut Patches,
    text: &'a str,
    /// The nodes round the current one.
    path: Vec<AstKind<'a>>,
    /// The loops that cannot rely on Boa's stack.
    unsafe_loops: HashSet<Span>,
    /// Each `continue`, its loop, and that loop's last label if it names an earlier one.
    continues: Vec<(Span, Span, Option<String>)>,
}

impl<'a> Loops<'_, 'a> {
    /// Notes the innermost node that `goes_on` after a fault in the stack. The loops from there outwards are unsafe.
    fn upset_from(&mut self, goes_on: impl Fn(&AstKind) -> bool) {
        let outwards = in_function(&self.path).iter().rev();
        let loops = outwards.skip_while(|it| !goes_on(it));
        self.unsafe_loops
            .extend(loops.filter(|it| has_iterator(it)).map(GetSpan::span));
    }

    fn jump(&mut self, span: Span, keyword: &str, label: Option<&ast::LabelIdentifier>) {
        let inside = &self.path[target_of(&self.path, keyword, label.map(|it| &*it.name))..];
        let is_labelled = |it: &&AstKind| matches!(it, AstKind::LabeledStatement(_));
        let (labels, inside) = inside.split_at(inside.iter().take_while(is_labelled).count());
        let Some((target, left)) = inside.split_first() else {
            return;
        };
        if keyword == "continue" {
            let last_label = match labels {
                [_, .., AstKind::LabeledStatement(last)] => Some(last.label.name.into()),
                _ => None,
            };
            self.continues.push((span, target.span(), last_label));
        }
        // Of a loop's labels, Boa knows only the last as its own.
        let leaves_target = keyword == "break" && labels.len() > 1;
        if left.iter().any(has_iterator) || leaves_target && has_iterator(target) {
            self.upset_from(|it| keyword == "break" || matches!(it, AstKind::TryStatement(_)));
        }
    }

    fn for_in(&mut self, it: &ast::ForInStatement) {
        let is_unsafe = self.unsafe_loops.contains(&it.span);
        let has_value =
            matches!(&it.left, ForStatementLeft::VariableDeclaration(it) if it.has_init());
        if has_value && is_unsafe {
            let what = "this `for…in`, whose variable has a value";
            self.patches.refuse(it.span, what, "leave that value out");
        }
        if has_value || !is_unsafe && !in_function(&self.path).iter().any(has_iterator) {
            return;
        }
        let between = Span::new(it.left.span().end, it.right.span().start);
        self.patches.replace_token(between, self.text, "in", " of ");
        // Like the iterator that it stands for, it has nothing to close.
        let keys = "((keys) => (keys.return = void 0, keys))(\
                    (function* (object) { for (const key in object) yield key; })((";
        self.restart_each_turn(it.span, &it.right, &it.body, false);
        self.wrap_iterable(it.span, &it.right, keys, ")))");
    }

    fn restart_each_turn(&mut self, span: Span, of: &Expression, body: &Statement, awaits: bool) {
        if !self.unsafe_loops.contains(&span) {
            return;
        }
        let name = name_of(span);
        let wait = if awaits { "await" } else { "" };
        let close = format!(
            "let {VALUE}={name}.takeReturn();if({VALUE}){{{VALUE}={wait} {VALUE}();{name}.check({VALUE})}}"
        );
        self.patches.wrap(
            span,
            format!("{{const {name}={ITERATE}();try{{{name}:for(;;){{"),
            format!("break}}}}catch({VALUE}){{try{{{close}}}catch{{}}throw {VALUE}}}finally{{{close}}}}}"),
        );
        let watch = format!(" {name}.iterable??{name}.watch(");
        self.wrap_iterable(span, of, &watch, &format!(",{awaits})"));
        self.patches.wrap(
            body.span(),
            format!("{{{name}.isOpen=true;"),
            format!(";continue {name}}}"),
        );
    }

    /// Adds text round the `iterable` of a loop, outside that of other passes.
    fn wrap_iterable(&mut self, whole: Span, iterable: &Expression, before: &str, after: &str) {
        let Span { start, end, .. } = iterable.span();
        self.patches.insert(start, before);
        self.patches.close(Span::new(whole.start + 1, end), after);
    }
}

impl<'a> Visit<'a> for Loops<'_, 'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::BreakStatement(it) => self.jump(it.span, "break", it.label.as_ref()),
            AstKind::ContinueStatement(it) => self.jump(it.span, "continue", it.label.as_ref()),
            AstKind::ReturnStatement(it) => self.jump(it.span, "return", None),
            AstKind::YieldExpression(_) => self.upset_from(|_| true),
            // A pattern would close the iterator of a `for await` without waiting.
            AstKind::ArrayPattern(_) | AstKind::ArrayAssignmentTarget(_) => {
                self.upset_from(|it| match it {
                    AstKind::ForOfStatement(it) => it.r#await && it.right.span() < node.span(),
                    other => matches!(other, AstKind::TryStatement(_)),
                });
            }
            _ => {}
        }
        self.path.push(node);
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        self.path.pop();
        match node {
            AstKind::ForInStatement(it) => self.for_in(it),
            AstKind::ForOfStatement(it) => {
                self.restart_each_turn(it.span, &it.right, &it.body, it.r#await);
            }
            _ => {}
        }
    }
}

/// Names the `Loop` and the label of the loop at `span`.
fn name_of(span: Span) -> String {
    format!("{RESERVED_PREFIX}loop{}", span.start)
}

fn has_iterator(node: &AstKind) -> bool {
    matches!(
        node,
        AstKind::ForOfStatement(_) | AstKind::ForInStatement(_)
    )
}
