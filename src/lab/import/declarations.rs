//! Declarations: which names a block has, and what each starts as.

use std::sync::Arc;

use oxc_ast::ast as js;

use super::build::{declare, lambda, read, undefined};
use super::scopes::Meaning;
use super::statements::Owner;
use super::{Api, Importer, Reading, Term, advice, refuse, span, unsupported};
use crate::lab::scenario::ast::{
    Action, DeclarationKind, Expr, ExprKind, Method, Property, Statement, StatementKind, Variable,
};
use crate::lab::scenario::{Mode, Span};

const PLAIN_PATTERNS: &str = "write `[a, b]` or `{ status, value }`, or take the parts out one by one";

impl<'a> Importer<'a> {
    /// Adds to the innermost scope all that is visible from the top of `statements`.
    pub(super) fn declare_block(&mut self, statements: &'a [js::Statement<'a>], owner: Owner) -> Reading<()> {
        // A function declaration of a script or a function may share its name with a `var` or another one.
        let may_share = owner == Owner::Function || owner == Owner::Program && self.mode == Mode::Script;
        if !matches!(owner, Owner::Block(_)) {
            for name in vars(statements).flat_map(names) {
                self.declare(name.name.as_str(), span(name), Meaning::Open)?;
            }
        }
        for statement in statements {
            let js::Statement::FunctionDeclaration(function) = statement else { continue };
            let Some(name) = &function.id else { continue };
            let is_shared = self.scopes.innermost().bindings.contains_key(name.name.as_str());
            if is_shared && !may_share {
                return declared_twice(name);
            }
            let binding = self.declare(name.name.as_str(), span(name), Meaning::Routine)?;
            (binding.meaning, binding.is_shared) = (Meaning::Routine, is_shared);
        }
        for statement in statements {
            match statement {
                js::Statement::VariableDeclaration(declaration) => self.declare_lexical(declaration)?,
                js::Statement::ImportDeclaration(import) => {
                    import
                        .specifiers
                        .iter()
                        .flatten()
                        .try_for_each(|specifier| self.declare_once(specifier.local()))?;
                }
                js::Statement::ClassDeclaration(_) => return advice::statement(statement),
                _ if statement.is_module_declaration() && !is_empty_export(statement) => {
                    return advice::statement(statement);
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn declare_lexical(&mut self, declaration: &'a js::VariableDeclaration<'a>) -> Reading<()> {
        if declaration.kind.is_var() {
            return Ok(());
        }
        let patterns = declaration.declarations.iter().map(|declarator| &declarator.id);
        patterns.flat_map(names).try_for_each(|name| self.declare_once(name))
    }

    fn declare_once(&mut self, name: &'a js::BindingIdentifier<'a>) -> Reading<()> {
        if self.scopes.innermost().bindings.contains_key(name.name.as_str()) {
            return declared_twice(name);
        }
        self.declare(name.name.as_str(), span(name), Meaning::Open).map(drop)
    }

    /// A function declaration. One that shares its name is a `var`, which must go first in its block.
    pub(super) fn routine(&mut self, routine: &'a js::Function<'a>, owner: Owner) -> Reading<Statement> {
        let place = span(routine);
        let Some(id) = &routine.id else { return refuse("this function needs a name", place, "give it one") };
        let (name, frame) = (Variable::new(&id.name, span(id)), self.scopes.frame);
        if let Owner::Block(block) = owner
            && !frame.is_strict
            && self.survey.count_in(&id.name, frame.span) > self.survey.count_in(&id.name, block)
        {
            let help =
                format!("outside strict mode it leaks out of the block: write `const {} = () => …`", id.name);
            return unsupported(
                "a function declared in a block, whose name is also used outside",
                name.span,
                help,
            );
        }
        let function = self.nested(place, |importer| importer.declared_function(routine))?;
        Ok(match self.scopes.find(&id.name).is_some_and(|binding| binding.is_shared) {
            true => declare(DeclarationKind::Var, name, Expr::new(function, place)),
            false => Statement::new(StatementKind::Define { name, function: Arc::new(function) }, place),
        })
    }

    pub(super) fn declaration(
        &mut self,
        declaration: &'a js::VariableDeclaration<'a>,
        out: &mut Vec<Statement>,
    ) -> Reading<()> {
        let kind = declaration_kind(declaration)?;
        for declarator in &declaration.declarations {
            match (&declarator.id, &declarator.init) {
                (pattern, Some(init)) => {
                    let term = self.term(init)?;
                    self.bind(kind, pattern, term, span(init), out)?;
                }
                (js::BindingPattern::BindingIdentifier(name), None) => {
                    if self
                        .scopes
                        .find(&name.name)
                        .is_some_and(|binding| matches!(binding.meaning, Meaning::Api(_)))
                    {
                        return declared_twice(name);
                    }
                    let variable = Variable::new(&name.name, span(&**name));
                    out.push(Statement::new(
                        StatementKind::Declare { kind, variable, value: None },
                        span(declarator),
                    ));
                }
                (pattern, None) => return refuse("this pattern has no value", span(pattern), "add `= …`"),
            }
        }
        Ok(())
    }

    /// Gives the names of `pattern` their first values.
    pub(super) fn bind(
        &mut self,
        kind: DeclarationKind,
        pattern: &'a js::BindingPattern<'a>,
        term: Term,
        term_span: Span,
        out: &mut Vec<Statement>,
    ) -> Reading<()> {
        use js::BindingPattern::*;
        let place = span(pattern);
        self.nested(place, |importer| match (pattern, term) {
            (BindingIdentifier(name), Term::Api(api)) => importer.bind_api(&name.name, place, api),
            (BindingIdentifier(name), term) => {
                let (clock, value) = importer.timed(term, term_span)?;
                out.push(declare(kind, importer.write_name(&name.name, place, clock)?, value));
                Ok(())
            }
            (ObjectPattern(pattern), Term::Api(Api::Object("Promise.withResolvers()"))) => {
                importer.bind_resolvers(kind, pattern, term_span, out)
            }
            (ObjectPattern(pattern), Term::Api(api)) => {
                keys(pattern)?.into_iter().try_for_each(|(key, target)| {
                    let member = importer.api_member(api, key, span(target))?;
                    importer.bind(kind, target, Term::Api(member), span(target), out)
                })
            }
            (ObjectPattern(pattern), term) => {
                let whole = importer.demand_value(term, term_span)?;
                let whole = importer.keep(whole, "whole", out);
                keys(pattern)?.into_iter().try_for_each(|(key, target)| {
                    let Some(property) = Property::from_word(key) else {
                        return advice::unknown_member(key, span(target));
                    };
                    let part = Expr::new(ExprKind::Property(Box::new(read(&whole)), property), span(target));
                    importer.bind(kind, target, Term::Value(part), span(target), out)
                })
            }
            (ArrayPattern(pattern), term) => {
                let list = importer.demand_value(term, term_span)?;
                importer.bind_items(kind, pattern, list, out)
            }
            (AssignmentPattern(_), _) => unsupported("a default inside a pattern", place, PLAIN_PATTERNS),
        })
    }

    fn bind_items(
        &mut self,
        kind: DeclarationKind,
        pattern: &'a js::ArrayPattern<'a>,
        list: Expr,
        out: &mut Vec<Statement>,
    ) -> Reading<()> {
        // Spreading fails on what cannot be iterated, as the pattern does.
        let place = list.span;
        let spread = Expr::new(ExprKind::Spread(Box::new(list)), place);
        let items = self.keep(Expr::new(ExprKind::List(vec![spread]), place), "items", out);
        let number = |index: usize| Expr::new(ExprKind::Number(index as f64), place);
        for (index, target) in pattern.elements.iter().enumerate() {
            let Some(target) = target else { continue };
            let item =
                Expr::new(ExprKind::Index(Box::new(read(&items)), Box::new(number(index))), span(target));
            self.bind(kind, target, Term::Value(item), span(target), out)?;
        }
        let Some(rest) = &pattern.rest else { return Ok(()) };
        let (target, arguments) = (Box::new(read(&items)), vec![number(pattern.elements.len())]);
        let others = ExprKind::Method { target, optional: false, method: Method::Slice, arguments };
        self.bind(kind, &rest.argument, Term::Value(Expr::new(others, place)), place, out)
    }

    /// `const { promise, resolve, reject } = Promise.withResolvers()`
    fn bind_resolvers(
        &mut self,
        kind: DeclarationKind,
        pattern: &'a js::ObjectPattern<'a>,
        place: Span,
        out: &mut Vec<Statement>,
    ) -> Reading<()> {
        let kept = ["resolve", "reject"].map(|stem| self.temporary(stem, place));
        let given = ["resolve", "reject"].map(|name| Variable::new(name, place));
        out.extend(
            kept.iter().map(|variable| declare(DeclarationKind::Let, variable.clone(), undefined(place))),
        );
        let hand_on = |(to, from): (&Variable, &Variable)| {
            Statement::evaluate(Expr::new(ExprKind::Assign(to.clone(), None, Box::new(read(from))), place))
        };
        let executor = lambda(given.to_vec(), kept.iter().zip(&given).map(hand_on).collect(), place);
        let promise = self.keep(Expr::new(Action::NewPromise(executor), place), "promise", out);
        keys(pattern)?.into_iter().try_for_each(|(key, target)| {
            let part = match key {
                "promise" => &promise,
                "resolve" => &kept[0],
                "reject" => &kept[1],
                _ => return advice::unknown_member(key, span(target)),
            };
            self.bind(kind, target, Term::Value(read(part)), span(target), out)
        })
    }

    /// Declares a parameter. A pattern becomes a plain parameter, and statements that take it apart.
    pub(super) fn parameter(
        &mut self,
        pattern: &'a js::BindingPattern<'a>,
        out: &mut Vec<Statement>,
    ) -> Reading<Variable> {
        for name in names(pattern) {
            self.declare_once(name)?;
        }
        if let js::BindingPattern::BindingIdentifier(name) = pattern {
            return self.write_name(&name.name, span(pattern), None);
        }
        let whole = self.temporary("given", span(pattern));
        self.bind(DeclarationKind::Let, pattern, Term::Value(read(&whole)), span(pattern), out)?;
        Ok(whole)
    }

    /// Puts `value` in a new constant, unless it is one that importing made.
    pub(super) fn keep(&mut self, value: Expr, stem: &str, out: &mut Vec<Statement>) -> Variable {
        if let ExprKind::Variable(variable) = &value.kind
            && self.survey.count(&variable.name) == 0
        {
            return variable.clone();
        }
        let variable = self.temporary(stem, value.span);
        out.push(declare(DeclarationKind::Const, variable.clone(), value));
        variable
    }
}

pub fn declaration_kind(declaration: &js::VariableDeclaration) -> Reading<DeclarationKind> {
    match DeclarationKind::from_word(declaration.kind.as_str()) {
        Some(kind) => Ok(kind),
        None => unsupported("`using`", span(declaration), "use `const`, and clean up in `finally`"),
    }
}

/// `export {}`, which only marks a file as a module.
pub fn is_empty_export(statement: &js::Statement) -> bool {
    matches!(statement, js::Statement::ExportNamedDeclaration(export) if export.specifiers.is_empty())
}

fn declared_twice<T>(name: &js::BindingIdentifier) -> Reading<T> {
    refuse(format!("`{}` is declared twice", name.name), span(name), "rename one of the two")
}

fn keys<'a>(pattern: &'a js::ObjectPattern<'a>) -> Reading<Vec<(&'a str, &'a js::BindingPattern<'a>)>> {
    let key = |property: &'a js::BindingProperty<'a>| match &property.key {
        js::PropertyKey::StaticIdentifier(key) => Some((key.name.as_str(), &property.value)),
        _ => None,
    };
    match pattern.properties.iter().map(key).collect::<Option<Vec<_>>>() {
        Some(keys) if !keys.is_empty() && pattern.rest.is_none() => Ok(keys),
        _ => unsupported("this pattern", span(pattern), PLAIN_PATTERNS),
    }
}

pub fn names<'a>(pattern: &'a js::BindingPattern<'a>) -> Vec<&'a js::BindingIdentifier<'a>> {
    pattern.get_binding_identifiers()
}

/// The patterns of every `var` that belongs to the function with this body.
pub fn vars<'a>(body: &'a [js::Statement<'a>]) -> impl Iterator<Item = &'a js::BindingPattern<'a>> {
    use js::Statement::*;
    let (mut waiting, mut found): (Vec<_>, Vec<&js::VariableDeclaration>) =
        (body.iter().collect(), Vec::new());
    while let Some(statement) = waiting.pop() {
        match statement {
            VariableDeclaration(declaration) => found.push(declaration),
            BlockStatement(block) => waiting.extend(&block.body),
            IfStatement(statement) => {
                waiting.extend([&statement.consequent].into_iter().chain(&statement.alternate))
            }
            SwitchStatement(switch) => waiting.extend(switch.cases.iter().flat_map(|case| &case.consequent)),
            WhileStatement(statement) => waiting.push(&statement.body),
            DoWhileStatement(statement) => waiting.push(&statement.body),
            ForStatement(statement) => {
                if let Some(js::ForStatementInit::VariableDeclaration(declaration)) = &statement.init {
                    found.push(declaration);
                }
                waiting.push(&statement.body);
            }
            ForOfStatement(statement) => {
                if let js::ForStatementLeft::VariableDeclaration(declaration) = &statement.left {
                    found.push(declaration);
                }
                waiting.push(&statement.body);
            }
            TryStatement(statement) => {
                waiting.extend(&statement.block.body);
                waiting.extend(statement.handler.iter().flat_map(|clause| &clause.body.body));
                waiting.extend(statement.finalizer.iter().flat_map(|block| &block.body));
            }
            _ => {}
        }
    }
    let declarations = found.into_iter().filter(|declaration| declaration.kind.is_var());
    declarations.flat_map(|declaration| &declaration.declarations).map(|declarator| &declarator.id)
}
