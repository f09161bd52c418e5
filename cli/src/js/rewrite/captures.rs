//! Works round the mistakes in Boa's analysis of scopes.
//!
//! Boa keeps a variable, or `this`, only if it sees a closure use it. It overlooks some uses, so they get a closure
//! that is never called.
//!
//! | written | becomes | since Boa |
//! |---|---|---|
//! | `m() { () => () => this }` | the same, and a closure over `this` in `m` | keeps the `this` of the outer arrow function |
//! | `m() { () => eval(a) }` | the same, and a closure over `this` and `arguments` | does not keep them for `eval` |
//! | `class { [k]() {} }` | the same, and a closure over `k` | does not look at the key of a method |
//! | `(a = 1) => { var a = 2 }` | `(a = 1) => { var unused = a = 2 }` | does not start the `var` with the parameter's value |
//!
//! What that cannot mend is refused: a function or an arrow's `this` in such a key, and such a `var` if it is in a
//! pattern or if a closure holds the parameter.

use oxc_ast::AstKind;
use oxc_ast::ast::{self, ForStatementLeft};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::RESERVED_PREFIX;
use super::patches::Patches;

/// A statement that makes Boa keep the `this` of its function.
pub const KEEP_THIS: &str = "; var {} = () => this;";

/// Adds the patches for all of `program`. Its own body is left to the caller, to end with [`KEEP_THIS`].
pub fn add(program: &ast::Program, patches: &mut Patches) {
    let mut captures = Captures {
        patches,
        functions: Vec::new(),
        loop_head: None,
    };
    captures.visit_program(program);
}

struct Captures<'p, 'a> {
    patches: &'p mut Patches,
    /// The functions and static blocks round the current node, from the outside in.
    functions: Vec<Function<'a>>,
    /// What the latest `for…in` or `for…of` declares.
    loop_head: Option<Span>,
}

#[derive(Default)]
struct Function<'a> {
    is_arrow: bool,
    /// The byte of its closing brace, unless it is an arrow function or a static block.
    brace: Option<u32>,
    keeps_this: bool,
    /// The names of its parameters, unless all are plain.
    parameters: Vec<&'a str>,
    /// The names that the functions in its parameters use.
    captured: Vec<&'a str>,
}

impl<'a> Captures<'_, 'a> {
    fn enter_function(&mut self, list: &ast::FormalParameters<'a>, function: Function<'a>) {
        let is_plain = |it: &ast::FormalParameter| {
            it.initializer.is_none() && it.pattern.get_binding_identifier().is_some()
        };
        let mut parameters = Vec::new();
        let mut uses = Uses::default();
        if !list.items.iter().all(is_plain) {
            let rest = list.rest.iter().map(|it| &it.rest.argument);
            let patterns = list.items.iter().map(|it| &it.pattern).chain(rest);
            let ids = patterns.flat_map(|it| it.get_binding_identifiers());
            parameters.extend(ids.map(|id| id.name.as_str()));
            uses.visit_formal_parameters(list);
        }
        self.functions.push(Function {
            parameters,
            captured: uses.captured,
            ..function
        });
    }

    fn this(&mut self) {
        let mut outwards = self.functions.iter_mut().rev().enumerate();
        if let Some((2.., owner)) = outwards.find(|(_, function)| !function.is_arrow)
            && let Some(brace) = owner.brace
            && !std::mem::replace(&mut owner.keeps_this, true)
        {
            self.patches.insert(brace, KEEP_THIS);
        }
    }

    fn eval(&mut self) {
        let owner = self.functions.iter().rfind(|function| !function.is_arrow);
        if let Some(brace) = owner.and_then(|owner| owner.brace) {
            self.patches
                .insert(brace, "; var {} = () => [this, arguments];");
        }
    }

    fn class(&mut self, body: &ast::ClassBody<'a>) {
        let mut uses = Uses::default();
        for element in &body.body {
            if let ast::ClassElement::MethodDefinition(method) = element {
                uses.visit_property_key(&method.key);
            }
        }
        let is_in_arrow = self.functions.last().is_some_and(|it| it.is_arrow);
        if let Some(span) = uses.function.or(uses.this.filter(|_| is_in_arrow)) {
            let help = "work the name out before the class, and keep it in a variable";
            self.patches
                .refuse(span, "such code in the computed name of a method", help);
        }
        if !uses.variables.is_empty() {
            let block = format!("static {{ () => [{}]; }}", uses.variables.join(", "));
            self.patches.insert(body.span.start + 1, block);
        }
    }

    /// Turns each `var` of a parameter's name into an assignment to the parameter.
    fn variables(&mut self, declaration: &ast::VariableDeclaration<'a>) {
        let Some(function) = self.functions.last() else {
            return;
        };
        let patterns = declaration.declarations.iter().map(|it| &it.id);
        let ids = patterns.flat_map(|it| {
            let ids = it.get_binding_identifiers().into_iter();
            ids.map(|id| (id, it.is_binding_identifier()))
        });
        for (id, is_plain) in ids {
            let name = id.name.as_str();
            if !function.parameters.contains(&name) {
                continue;
            }
            if !is_plain || function.captured.contains(&name) {
                let what = "this `var` with the name of a parameter";
                self.patches.refuse(id.span, what, "rename one of them");
            }
            if self.loop_head == Some(declaration.span) {
                self.patches
                    .replace(Span::new(declaration.span.start, id.span.start), " ");
            } else {
                self.patches
                    .insert(id.span.start, format!("{RESERVED_PREFIX}unused = "));
            }
        }
    }
}

impl<'a> Visit<'a> for Captures<'_, 'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::Function(it) => {
                let function = Function {
                    brace: it.body.as_ref().map(|body| body.span.end - 1),
                    ..Function::default()
                };
                self.enter_function(&it.params, function);
            }
            AstKind::ArrowFunctionExpression(it) => {
                let function = Function {
                    is_arrow: true,
                    ..Function::default()
                };
                self.enter_function(&it.params, function);
            }
            // Boa always keeps its `this`.
            AstKind::StaticBlock(_) => self.functions.push(Function::default()),
            AstKind::ThisExpression(_) => self.this(),
            AstKind::CallExpression(it) if it.callee.is_specific_id("eval") => self.eval(),
            AstKind::ClassBody(it) => self.class(it),
            AstKind::ForInStatement(ast::ForInStatement { left, .. })
            | AstKind::ForOfStatement(ast::ForOfStatement { left, .. }) => {
                if let ForStatementLeft::VariableDeclaration(it) = left {
                    self.loop_head = Some(it.span);
                }
            }
            AstKind::VariableDeclaration(it) if it.kind.is_var() => self.variables(it),
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if let AstKind::Function(_)
        | AstKind::ArrowFunctionExpression(_)
        | AstKind::StaticBlock(_) = node
        {
            self.functions.pop();
        }
    }
}

/// Collects what some nodes take from the scope round them.
#[derive(Default)]
struct Uses<'a> {
    /// The variables, as far as a static block may name them.
    variables: Vec<&'a str>,
    /// Those of them that are used inside a function or a class.
    captured: Vec<&'a str>,
    /// The latest function or class that is in no other.
    function: Option<Span>,
    this: Option<Span>,
}

impl<'a> Visit<'a> for Uses<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let is_inside = |function: Span| function.contains_inclusive(node.span());
        let is_in_function = self.function.is_some_and(is_inside);
        match node {
            AstKind::IdentifierReference(it) if it.name != "arguments" && it.name != "await" => {
                self.variables.push(it.name.as_str());
                self.captured
                    .extend(is_in_function.then(|| it.name.as_str()));
            }
            AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) | AstKind::Class(_)
                if !is_in_function =>
            {
                self.function = Some(node.span());
            }
            AstKind::ThisExpression(it) => self.this = Some(it.span),
            _ => {}
        }
    }
}
