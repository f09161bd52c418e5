//! Works round the places where Boa's result is not JavaScript's.
//!
//! | written | becomes | since Boa |
//! |---|---|---|
//! | `a ** b`, `a **= b` | `module.power(a, b)`, `a = module.power(a, b)` | gets the last digits wrong |
//! | `a.b **= c` | the same, of `module.exponent(c)` | does the same |
//! | `a \|\|= b`, `a &&= b`, `a ??= b` | `a \|\| (a = b)` and so on | has an assignment round it go to `a` |
//! | `case 1: const a = b` | `case 1: const { a } = { a: b }` | lets another case read `a` too early |
//! | `a / b`, `a % b` | the same, of `module.divisor(b)` | gives 0 for `0 / -5`, and panics at `-2147483648 % -1` |
//! | `of / b`, `async / b` | `(of) / b`, `(async) / b` | takes that slash for the start of a regular expression |
//! | `async(a => b)` | `(async)(a => b)` | takes that call for the start of an arrow function |
//! | `a + a++` | `[a][0] + a++` | reads a variable on the left only after the right |
//! | `f(a++)` | `f((a = - -a, a++))` | gives the old value without making a number of it |
//! | `a = 1; let a;` | the same, and a closure over `a` | checks only such a variable for being initialised |
//! | `(f = () => {}) =>` | `(f = { ['f']: () => {} }['f']) =>` | does not name the default of a parameter |
//! | `` `${this}` ``, `+this` | the same, of `module.primitive(this, hint)` | gives `''` or 0 inside another conversion |
//! | `for (a in b)` | the same, of `module.enumerable(b)` | does not ask a proxy for its prototype |
//! | `class {` | `class { static { module.class(this, start, end); }` | keeps no text of a class |

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, BinaryOperator, Expression, Statement, UnaryOperator};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::MODULE;
use super::patches::Patches;

/// Adds the patches for all of `program`.
pub fn add(program: &ast::Program, patches: &mut Patches) {
    let mut workarounds = Workarounds {
        patches,
        text: program.source_text,
        left_operands: Vec::new(),
        assigned: HashSet::new(),
        discarded: HashSet::new(),
    };
    workarounds.visit_program(program);
}

struct Workarounds<'p, 'a> {
    patches: &'p mut Patches,
    text: &'a str,
    /// The variables on the left of the operators round the current node, each with its whole expression.
    left_operands: Vec<(Span, Span)>,
    /// The names that the text so far assigns to.
    assigned: HashSet<&'a str>,
    /// The expressions whose value nothing uses.
    discarded: HashSet<Span>,
}

impl<'a> Workarounds<'_, 'a> {
    fn binary(&mut self, it: &ast::BinaryExpression) {
        if it.operator == BinaryOperator::Exponential {
            self.patches.wrap(it.span, format!(" {MODULE}.power("), ")");
            let operator = Span::new(it.left.span().end, it.right.span().start);
            return self.patches.replace(operator, ",");
        }
        self.divisor(it.operator, &it.right);
        if let Expression::Identifier(id) = it.left.without_parentheses() {
            self.left_operands.push((id.span, it.span));
        }
        let hint = match it.operator {
            BinaryOperator::Addition => "default",
            other if other.is_arithmetic() || other.is_compare() || other.is_bitwise() => "number",
            _ => return,
        };
        self.converted(&it.left, hint);
        self.converted(&it.right, hint);
    }

    /// Patches the right operand of `/` or `%`, if it could be negative.
    fn divisor(&mut self, operator: BinaryOperator, right: &Expression) {
        if matches!(
            operator,
            BinaryOperator::Division | BinaryOperator::Remainder
        ) && !right.is_literal()
        {
            self.patches
                .wrap(right.span(), format!(" {MODULE}.divisor("), ")");
        }
    }

    fn compound(&mut self, it: &ast::AssignmentExpression) {
        let is_power = it.operator == ast::AssignmentOperator::Exponential;
        if let Some(operator) = it.operator.to_binary_operator() {
            self.divisor(operator, &it.right);
        }
        let ast::AssignmentTarget::AssignmentTargetIdentifier(id) = &it.left else {
            if is_power {
                self.patches
                    .wrap(it.right.span(), format!(" {MODULE}.exponent("), ")");
            }
            return;
        };
        let (before, operator) = match it.operator.to_logical_operator() {
            Some(logical) => (format!(" {} {} (", id.name, logical.as_str()), "="),
            None if is_power => (format!(" {} = {MODULE}.power(", id.name), ","),
            None => return,
        };
        self.patches.wrap(it.span, before, ")");
        let between = Span::new(id.span.end, it.right.span().start);
        self.patches
            .replace_token(between, self.text, it.operator.as_str(), operator);
    }

    /// Declares each constant of `statement` by a pattern. Boa keeps a copy of any other, and reads that unchecked.
    fn uncached(&mut self, statement: &Statement) {
        let Statement::VariableDeclaration(it) = statement else {
            return;
        };
        for variable in it.declarations.iter().filter(|_| it.kind.is_const()) {
            if let (Some(id), Some(value)) = (variable.id.get_binding_identifier(), &variable.init)
            {
                self.patches.wrap(id.span, " {", "}");
                self.patches
                    .wrap(value.span(), format!("{{ ['{}']: ", id.name), "}");
            }
        }
    }

    /// Notes an assignment, and has the operands that wait for its value copied.
    fn assignment(&mut self, variable: Option<&'a str>) {
        self.assigned.extend(variable);
        for (operand, _) in self.left_operands.drain(..) {
            self.patches.wrap(operand, "[", "][0]");
        }
    }

    /// Converts `value` to a primitive if it is `this`, whose own `toString` or `valueOf` may be running.
    fn converted(&mut self, value: &Expression, hint: &str) {
        if let Expression::ThisExpression(this) = value.without_parentheses() {
            let after = format!(", '{hint}')");
            self.patches
                .wrap(this.span, format!(" {MODULE}.primitive("), after);
        }
    }

    /// Adds a closure over each variable of a `let` that `may_be_early` says something could assign to before it.
    fn capture(&mut self, statement: &Statement, may_be_early: impl Fn(&Self, &str) -> bool) {
        let Statement::VariableDeclaration(it) = statement else {
            return;
        };
        let variables = it.declarations.iter().filter(|_| !it.kind.is_var());
        for id in variables.flat_map(|variable| variable.id.get_binding_identifiers()) {
            if may_be_early(self, &id.name) {
                // A declaration, even of nothing, leaves the value of `eval` as it is.
                self.patches
                    .close(it.span, format!("; var {{}} = () => {};", id.name));
            }
        }
    }
}

impl<'a> Visit<'a> for Workarounds<'_, 'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::BinaryExpression(it) => self.binary(it),
            AstKind::AssignmentExpression(it) => {
                self.compound(it);
                self.assignment(it.left.get_identifier_name());
            }
            AstKind::IdentifierReference(it) if it.name == "of" || it.name == "async" => {
                let after = self.text[it.span.end as usize..].trim_start();
                let is_division = after.starts_with('/') && !after[1..].starts_with(['/', '*']);
                if is_division || (it.name == "async" && after.starts_with('(')) {
                    self.patches.wrap(it.span, "(", ")");
                }
            }
            AstKind::ForInStatement(it) => {
                let before = format!(" {MODULE}.enumerable((");
                self.patches.wrap(it.right.span(), before, "))");
            }
            AstKind::ExpressionStatement(it) => _ = self.discarded.insert(it.expression.span()),
            AstKind::ForStatement(it) => self.discarded.extend(it.update.iter().map(GetSpan::span)),
            AstKind::UpdateExpression(it) => {
                if let ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(id) = &it.argument
                    && !it.prefix
                    && !self.discarded.contains(&it.span)
                {
                    let name = id.name;
                    self.patches
                        .wrap(it.span, format!("({name} = - -{name}, "), ")");
                }
                self.assignment(it.argument.get_identifier_name());
            }
            AstKind::UnaryExpression(it)
                if it.operator.is_arithmetic() || it.operator == UnaryOperator::BitwiseNot =>
            {
                self.converted(&it.argument, "number");
            }
            AstKind::CallExpression(it) => {
                let argument = it.arguments.first().and_then(ast::Argument::as_expression);
                for (function, hint) in [("String", "string"), ("Number", "number")] {
                    if let Some(value) = argument.filter(|_| it.callee.is_specific_id(function)) {
                        self.converted(value, hint);
                    }
                }
            }
            AstKind::FormalParameter(it) => {
                if let (Some(name), Some(value)) =
                    (it.pattern.get_identifier_name(), &it.initializer)
                    && value
                        .without_parentheses()
                        .is_anonymous_function_definition()
                {
                    self.patches.wrap(
                        value.span(),
                        format!("{{ ['{name}']: "),
                        format!(" }}['{name}']"),
                    );
                }
            }
            AstKind::Class(it) => {
                let Span { start, end, .. } = it.span;
                let block = format!("static {{ {MODULE}.class(this, {start}, {end}); }}");
                self.patches.insert(it.body.span.start + 1, block);
            }
            // Another case can skip the declaration.
            AstKind::SwitchCase(it) => {
                for statement in &it.consequent {
                    self.capture(statement, |_, _| true);
                    self.uncached(statement);
                }
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        self.left_operands
            .pop_if(|(_, whole)| *whole == node.span());
    }

    fn visit_statements(&mut self, it: &oxc_allocator::Vec<'a, Statement<'a>>) {
        for statement in it {
            self.capture(statement, |this, name| this.assigned.contains(name));
            self.visit_statement(statement);
        }
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        // A template with a tag is no such expression, and converts nothing.
        if let Expression::TemplateLiteral(template) = it {
            for value in &template.expressions {
                self.converted(value, "string");
            }
        }
        walk::walk_expression(self, it);
    }
}
