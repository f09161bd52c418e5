//! Adds the checks that let an error have V8's message.
//!
//! V8 names the value and the expression at fault, and Boa's errors know neither. So the operations that fail most
//! often are checked before Boa sees them, and each `catch` hands its error over to be reworded:
//!
//! | written | becomes |
//! |---|---|
//! | `a.b` | `(a ?? module.nullish(a)).b`, where the stand-in throws when it is read or written |
//! | `a.b = c` in strict code | the same, with `a` kept in `module.target` |
//! | `for (a of b)`, `[a] = b` | the same, of `module.iterable(b, 'b')` |
//! | `[...b]` | the same, of `module.elements(b, 'b')`, which also counts them as steps |
//! | `{ a } = b` | `{ a } = module.destructurable(b, "Cannot destructure property 'a' of 'b'")` |
//! | `a in b` | `(value = a) in module.searchable(value, b)` |
//! | `catch (e) {` | `catch (e) { module.caught(e);` |

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, AssignmentTarget, BindingPattern, Expression};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::{ScopeFlags, ScopeId};

use super::patches::Patches;
use super::printed::{printed, printed_iterable};
use super::{MODULE, VALUE};

/// Globals that are hardly ever null or undefined. Checking them would only make every program longer to compile.
const TRUSTED_GLOBALS: [&str; 8] = [
    "console", "process", "Promise", "Math", "JSON", "Object", "Array", "Date",
];

/// Each check in a chain adds parentheses, on which Boa's parser recurses. So only this many may nest.
const MOST_NESTED: u32 = 24;

/// Adds the checks for `program`. Without `is_checked` it only hands over what is caught.
pub fn guard(program: &ast::Program, is_checked: bool, patches: &mut Patches) {
    let mut guards = Guards {
        patches,
        is_checked,
        is_strict: Vec::new(),
        is_synchronous: Vec::new(),
        written: HashSet::new(),
        open_checks: Vec::new(),
    };
    guards.visit_program(program);
}

/// What V8 says when an object pattern meets null or undefined.
#[derive(Clone)]
pub enum Destructuring {
    /// This text, and then ` as it is undefined.`
    Says(String),
    /// What it says for reading this property.
    Reads(String),
}

impl Destructuring {
    /// Returns the words for a binding pattern whose value is called `subject`.
    pub fn of_binding(pattern: &ast::ObjectPattern, subject: &str) -> Self {
        let first = pattern.properties.first();
        let key = first
            .filter(|it| !it.computed)
            .and_then(|it| it.key.static_name());
        let has_default = first.is_some_and(|it| it.value.is_assignment_pattern());
        Self::new(key.as_deref(), has_default, subject)
    }

    fn of_assignment(pattern: &ast::ObjectAssignmentTarget, subject: &str) -> Self {
        use ast::AssignmentTargetProperty as Property;
        match pattern.properties.first() {
            Some(Property::AssignmentTargetPropertyIdentifier(it)) => {
                Self::new(Some(&it.binding.name), it.init.is_some(), subject)
            }
            Some(Property::AssignmentTargetPropertyProperty(it)) if !it.computed => {
                let has_default = !it.binding.is_assignment_target();
                Self::new(it.name.static_name().as_deref(), has_default, subject)
            }
            _ => Self::new(None, false, subject),
        }
    }

    fn new(first_key: Option<&str>, has_default: bool, subject: &str) -> Self {
        match first_key {
            Some(key) if has_default => Self::Reads(key.into()),
            Some(key) => Self::Says(format!(
                "Cannot destructure property '{key}' of '{subject}'"
            )),
            None => Self::Says(format!("Cannot destructure '{subject}'")),
        }
    }
}

struct Guards<'p> {
    patches: &'p mut Patches,
    is_checked: bool,
    /// For each scope round the current node.
    is_strict: Vec<bool>,
    /// For each function round the current node.
    is_synchronous: Vec<bool>,
    /// The properties that are assigned to or deleted.
    written: HashSet<Span>,
    /// The property accesses round the current node that added parentheses.
    open_checks: Vec<Span>,
}

impl Guards<'_> {
    /// Passes `value` through the method `check` of the module's object, with `text` as a second argument.
    fn check(&mut self, value: &Expression, check: &str, text: Option<String>) {
        let text = text
            .map(|text| format!(", {}", literal(&text)))
            .unwrap_or_default();
        self.patches.wrap(
            value.span(),
            format!(" {MODULE}.{check}("),
            format!("{text})"),
        );
    }

    /// Checks the object of the property access at `access`. `after_stand_in` is added to the stand-in.
    fn receiver(&mut self, access: Span, object: &Expression, after_stand_in: &str) {
        if is_in_optional_chain(object) || matches!(object, Expression::Super(_)) {
            return;
        }
        let is_kept = self.is_strict.last() == Some(&true) && self.written.contains(&access);
        if is_kept
            && !object
                .without_parentheses()
                .is_anonymous_function_definition()
        {
            self.patches
                .wrap(object.span(), format!("({MODULE}.target = "), ")");
        }
        if is_trusted(object) || self.open_checks.len() as u32 >= MOST_NESTED {
            return;
        }
        let (before, after, name) = match object {
            Expression::Identifier(id) => ("(".into(), "", id.name.as_str()),
            Expression::ThisExpression(_) => ("(".into(), "", "this"),
            _ => (format!("(({VALUE} = "), ")", VALUE),
        };
        let stand_in = format!("{MODULE}.nullish({name}){after_stand_in}");
        self.patches
            .wrap(object.span(), before, format!("{after} ?? ({stand_in}))"));
        self.open_checks.push(access);
    }

    /// Checks a `value` that a loop, a spread or a declaration iterates.
    fn iterated(&mut self, value: &Expression, check: &str) {
        let subject = match value.without_parentheses() {
            Expression::ArrayExpression(_) | Expression::StringLiteral(_) => return,
            Expression::CallExpression(it) => printed_iterable(&it.callee).map(or_its_result),
            Expression::NewExpression(it) => printed_iterable(&it.callee).map(or_its_result),
            other => printed_iterable(other),
        };
        if subject.is_some() {
            self.check(value, check, subject);
        }
    }

    /// Checks the `value` of a `for…of`. V8 spells out an object there only if it is constant.
    fn looped_over(&mut self, value: &Expression) {
        let Expression::ObjectExpression(object) = value.without_parentheses() else {
            return self.iterated(value, "iterable");
        };
        let all = |test: fn(&Expression) -> bool| {
            let mut properties = object.properties.iter().map(|it| it.as_property());
            properties.all(|it| {
                it.is_some_and(|it| {
                    it.kind == ast::PropertyKind::Init && !it.computed && test(&it.value)
                })
            })
        };
        if all(|it| it.is_literal() && !matches!(it, Expression::RegExpLiteral(_))) {
            self.iterated(value, "iterable");
        } else if all(|it| it.is_literal() || it.is_identifier_reference() || it.is_function()) {
            self.check(value, "iterable", None);
        }
    }

    fn async_iterated(&mut self, value: &Expression) {
        let is_call = matches!(value.without_parentheses(), Expression::CallExpression(_));
        if let Some(subject) = printed(value) {
            let subject = if is_call {
                or_its_result(subject)
            } else {
                subject
            };
            self.check(value, "asyncIterable", Some(subject));
        }
    }

    fn spread_arguments(&mut self, arguments: &[ast::Argument]) {
        let mut spreads = arguments.iter().filter_map(|argument| match argument {
            ast::Argument::SpreadElement(spread) => Some(&spread.argument),
            _ => None,
        });
        // V8 has a way of its own for one spread at the end, and otherwise builds an array.
        if spreads.clone().count() > 1 || !arguments.last().is_some_and(ast::Argument::is_spread) {
            for value in spreads {
                self.check(value, "iterable", None);
            }
        } else if let Some(value) = spreads.next()
            && let Some(subject) = printed(value)
        {
            self.check(value, "spreadable", Some(subject));
        }
    }

    fn destructured(&mut self, value: &Expression, words: impl FnOnce(&str) -> Destructuring) {
        if is_trusted(value) {
            return;
        }
        match printed(value).map(|subject| words(&subject)) {
            Some(Destructuring::Says(text)) => self.check(value, "destructurable", Some(text)),
            Some(Destructuring::Reads(_)) => self.check(value, "destructurable", None),
            None => {}
        }
    }

    fn declarator(&mut self, pattern: &BindingPattern, value: &Expression) {
        match pattern {
            BindingPattern::ObjectPattern(it) => {
                self.destructured(value, |subject| Destructuring::of_binding(it, subject));
            }
            BindingPattern::ArrayPattern(_) if value.is_member_expression() => {
                self.check(value, "iterable", None)
            }
            BindingPattern::ArrayPattern(_) => self.iterated(value, "iterable"),
            _ => {}
        }
    }

    fn assignment(&mut self, it: &ast::AssignmentExpression) {
        match &it.left {
            AssignmentTarget::ObjectAssignmentTarget(pattern) => {
                self.destructured(&it.right, |subject| {
                    Destructuring::of_assignment(pattern, subject)
                });
            }
            AssignmentTarget::ArrayAssignmentTarget(_)
                if !matches!(it.right, Expression::ArrayExpression(_)) =>
            {
                self.check(&it.right, "iterable", None);
            }
            target if target.is_member_expression() => _ = self.written.insert(target.span()),
            _ => {}
        }
    }

    fn catch(&mut self, clause: &ast::CatchClause) {
        let Some(parameter) = &clause.param else {
            return;
        };
        if let BindingPattern::BindingIdentifier(id) = &parameter.pattern {
            self.patches.insert(
                clause.body.span.start + 1,
                format!("void {MODULE}.caught({});", id.name),
            );
        } else {
            // `catch (P) {…}` becomes `catch (value) { let P = (caught(value)); {…} }`, with the written parentheses.
            let value = format!(" = ({MODULE}.caught({VALUE})");
            self.patches
                .wrap(parameter.span, format!("{VALUE}) {{ let "), value);
            self.patches.wrap(clause.body.span, ";", "}");
        }
    }
}

impl<'a> Visit<'a> for Guards<'_> {
    fn enter_scope(&mut self, flags: ScopeFlags, _: &std::cell::Cell<Option<ScopeId>>) {
        let is_strict = flags.is_strict_mode() || self.is_strict.last() == Some(&true);
        self.is_strict.push(is_strict);
    }

    fn leave_scope(&mut self) {
        self.is_strict.pop();
    }

    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::CatchClause(it) => self.catch(it),
            _ if !self.is_checked => {}
            AstKind::StaticMemberExpression(it) if !it.optional => {
                self.receiver(it.span, &it.object, "")
            }
            AstKind::ComputedMemberExpression(it) if !it.optional => {
                self.receiver(it.span, &it.object, "")
            }
            AstKind::PrivateFieldExpression(it) if !it.optional => {
                // A stand-in cannot notice a private name, so the check uses it as a public one.
                let write = if self.written.contains(&it.span) {
                    " = 0"
                } else {
                    ""
                };
                self.receiver(
                    it.span,
                    &it.object,
                    &format!("['#{}']{write}", it.field.name),
                );
            }
            AstKind::AssignmentExpression(it) => self.assignment(it),
            AstKind::UpdateExpression(it) => _ = self.written.insert(it.argument.span()),
            AstKind::UnaryExpression(it) if it.operator.is_delete() => {
                _ = self.written.insert(it.argument.span())
            }
            AstKind::VariableDeclarator(it) => {
                if let Some(value) = &it.init {
                    self.declarator(&it.id, value);
                }
            }
            AstKind::ForOfStatement(it) if it.r#await => self.async_iterated(&it.right),
            AstKind::ForOfStatement(it) => self.looped_over(&it.right),
            AstKind::ArrayExpression(it) => {
                for element in &it.elements {
                    if let ast::ArrayExpressionElement::SpreadElement(spread) = element {
                        self.iterated(&spread.argument, "elements");
                    }
                }
            }
            AstKind::CallExpression(it) => self.spread_arguments(&it.arguments),
            AstKind::BinaryExpression(it) if it.operator.is_in() => {
                self.patches
                    .wrap(it.left.span(), format!("({VALUE} = "), ")");
                self.patches.wrap(
                    it.right.span(),
                    format!(" {MODULE}.searchable({VALUE}, "),
                    ")",
                );
            }
            AstKind::YieldExpression(it)
                if it.delegate && self.is_synchronous.last() == Some(&true) =>
            {
                if let Some(value) = &it.argument {
                    self.check(value, "iterable", None);
                }
            }
            AstKind::Function(it) => self.is_synchronous.push(!it.r#async),
            AstKind::NewExpression(it) => self.spread_arguments(&it.arguments),
            AstKind::Class(it) => {
                if let Some(heritage) = &it.heritage {
                    self.check(&heritage.expression, "extendable", None);
                }
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if let AstKind::Function(_) = node {
            self.is_synchronous.pop();
        }
        if self.open_checks.last() == Some(&node.span()) {
            self.open_checks.pop();
        }
    }
}

fn or_its_result(callee: String) -> String {
    format!("{callee} is not a function or its return value")
}

/// Returns `text` as a string literal on one line.
fn literal(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
}

/// Returns whether `value` needs no check for null and undefined.
fn is_trusted(value: &Expression) -> bool {
    match value.without_parentheses() {
        Expression::Identifier(id) => TRUSTED_GLOBALS.contains(&id.name.as_str()),
        Expression::CallExpression(call) => {
            call.callee.as_member_expression().is_some_and(|method| {
                method.object().is_specific_id("Promise")
                    || matches!(
                        method.static_property_name(),
                        Some("then" | "catch" | "finally")
                    )
            })
        }
        Expression::NullLiteral(_) => false,
        Expression::ArrayExpression(_)
        | Expression::ObjectExpression(_)
        | Expression::NewExpression(_)
        | Expression::TemplateLiteral(_)
        | Expression::ClassExpression(_)
        | Expression::ImportMeta(_) => true,
        other => other.is_literal() || other.is_function(),
    }
}

/// Returns whether `object` holds a `?.` that can skip what follows it, which parentheses would prevent.
pub fn is_in_optional_chain(mut object: &Expression) -> bool {
    loop {
        object = match (object, object.as_member_expression()) {
            (Expression::CallExpression(call), _) if call.optional => return true,
            (Expression::CallExpression(call), _) => &call.callee,
            (_, Some(member)) if member.optional() => return true,
            (_, Some(member)) => member.object(),
            _ => return false,
        };
    }
}
