//! What a file's syntax tells about the errors in it.
//!
//! Boa notes a position only for some expressions, and its messages leave out names. So the outline lists each
//! place that could fail, with V8's words for it. An error gets those words if all places that fit agree.

use std::collections::{HashMap, HashSet};

use oxc_ast::AstKind;
use oxc_ast::ast::{self, BindingPattern, ClassElement, Expression};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use crate::js::rewrite::{Destructuring, INTERMEDIATE, Rewritten, printed};

/// The places of one file that could fail.
#[derive(Default)]
pub struct Outline {
    /// In the order in which they start.
    functions: Vec<Function>,
    /// What a stack calls the code outside any function.
    top_level: &'static str,
    /// For each offset that Boa may report, all the text that it stands for.
    regions: HashMap<u32, Span>,
    /// V8's position for an offset that Boa may report, where they differ.
    positions: HashMap<u32, u32>,
    /// The calls for which Boa reports an offset, by that offset.
    calls: HashMap<u32, Suspect>,
    /// In the order of the text, for each function.
    suspects: HashMap<Option<usize>, Vec<Suspect>>,
    lexicals: HashMap<String, Vec<Lexical>>,
    classes: HashSet<String>,
}

struct Function {
    span: Span,
    parent: Option<usize>,
    /// Its name in a stack.
    name: String,
}

/// A variable that cannot be used before its declaration has run.
struct Lexical {
    scope: Span,
    function: Option<usize>,
    initialized_at: u32,
}

/// A place that could fail.
#[derive(Clone)]
pub struct Suspect {
    /// V8's position for it.
    pub offset: u32,
    pub operation: Operation,
}

/// What could fail at a [`Suspect`].
#[derive(Clone)]
pub enum Operation {
    /// A call or a `new`, with V8's text for what is called.
    Call(Option<String>),
    Variable(String),
    /// An object pattern that the rewriting could not check, with the words for undefined and for null.
    ObjectPattern([Destructuring; 2]),
    /// Such an array pattern, with the name that V8 has for its value, if any.
    ArrayPattern(Option<&'static str>),
    /// A pattern for which V8's words are not known.
    OtherPattern,
    /// A use of a private name, with the message for an object that lacks it.
    Private(String),
    /// A `delete`, with its key if that is written out.
    Delete(Option<String>),
}

impl Outline {
    /// Reads the outline of a text.
    pub fn of(rewritten: &Rewritten) -> Outline {
        rewritten.with_tree(|program| Outline::read(program, rewritten))
    }

    fn read(program: &ast::Program, rewritten: &Rewritten) -> Outline {
        let mut reader = Reader {
            rewritten,
            outline: Outline::default(),
            function: None,
            scopes: Vec::new(),
            classes: Vec::new(),
            prefixes: HashMap::new(),
            assigned: HashSet::new(),
        };
        reader.outline.top_level = if rewritten.is_module {
            ""
        } else {
            "Object.<anonymous>"
        };
        reader.visit_program(program);
        reader.outline
    }

    /// Returns V8's position for an offset that Boa reports.
    pub fn position(&self, offset: u32) -> u32 {
        self.positions.get(&offset).copied().unwrap_or(offset)
    }

    /// Returns what a stack calls the function round `offset`.
    pub fn function_name(&self, offset: u32) -> &str {
        self.function_at(offset)
            .map_or(self.top_level, |index| &self.functions[index].name)
    }

    /// Returns the call whose arguments start at `offset`.
    pub fn call_at(&self, offset: u32) -> Option<&Suspect> {
        self.calls.get(&offset)
    }

    /// Returns whether the file has a class of this name.
    pub fn has_class(&self, name: &str) -> bool {
        self.classes.contains(name)
    }

    /// Returns the places that Boa reports as `offset`, without the [call](Self::call_at) there.
    pub fn suspects_at(&self, offset: u32) -> impl Iterator<Item = &Suspect> {
        // The first byte also stands for the function that is wrapped round the file.
        let region = self.regions.get(&offset).filter(|_| offset > 0).copied();
        let is_inside =
            move |at: u32| region.is_none_or(|region| (region.start..region.end).contains(&at));
        self.suspects_in(self.function_at(offset))
            .filter(move |suspect| is_inside(suspect.offset))
    }

    /// Returns the places in the parameters of each function that Boa calls `name`. Boa has no offset for those.
    pub fn suspects_in_parameters<'o>(
        &'o self,
        name: &'o str,
        text: &'o Rewritten,
    ) -> impl Iterator<Item = &'o Suspect> {
        let functions = text.functions.iter().enumerate();
        let named =
            functions.filter(move |(_, function)| function.name.rsplit('.').next() == Some(name));
        named.flat_map(|(index, function)| {
            self.suspects_in(Some(index))
                .filter(|suspect| suspect.offset < function.body_start)
        })
    }

    /// Returns whether `name` at `offset` may be a variable that is not initialised yet. If not, it is undeclared.
    pub fn is_lexical(&self, name: &str, offset: u32) -> bool {
        self.lexical(name, offset).is_some()
    }

    /// Returns whether `name` at `offset` comes before its declaration, in the same function.
    pub fn is_early(&self, name: &str, offset: u32) -> bool {
        self.lexical(name, offset)
            .is_some_and(|it| offset < it.initialized_at && it.function == self.function_at(offset))
    }

    fn lexical(&self, name: &str, offset: u32) -> Option<&Lexical> {
        let visible = self
            .lexicals
            .get(name)?
            .iter()
            .filter(|it| (it.scope.start..=it.scope.end).contains(&offset));
        visible.min_by_key(|it| it.scope.size())
    }

    fn suspects_in(&self, function: Option<usize>) -> impl Iterator<Item = &Suspect> {
        self.suspects.get(&function).into_iter().flatten()
    }

    fn function_at(&self, offset: u32) -> Option<usize> {
        let last_begun = self
            .functions
            .partition_point(|function| function.span.start < offset)
            .checked_sub(1);
        let mut outwards = std::iter::successors(last_begun, |&index| self.functions[index].parent);
        outwards.find(|&index| offset < self.functions[index].span.end)
    }
}

/// The walk that makes an [`Outline`].
struct Reader<'r, 'a> {
    rewritten: &'r Rewritten,
    outline: Outline,
    function: Option<usize>,
    /// The nodes round the current one in which a `let` can be declared.
    scopes: Vec<Span>,
    classes: Vec<&'a ast::Class<'a>>,
    /// What a stack puts before the names of some functions.
    prefixes: HashMap<Span, &'static str>,
    assigned: HashSet<Span>,
}

impl Reader<'_, '_> {
    fn suspect(&mut self, offset: u32, operation: Operation) {
        self.outline
            .suspects
            .entry(self.function)
            .or_default()
            .push(Suspect { offset, operation });
    }

    fn region(&mut self, offset: u32, span: Span) {
        let region = self.outline.regions.entry(offset).or_insert(span);
        *region = region.merge(span);
    }

    fn declare(&mut self, id: &ast::BindingIdentifier, initialized_at: u32) {
        let lexical = Lexical {
            scope: self.scopes.last().copied().unwrap_or_default(),
            function: self.function,
            initialized_at,
        };
        self.outline
            .lexicals
            .entry(id.name.to_string())
            .or_default()
            .push(lexical);
    }

    fn enter_function(&mut self, span: Span) {
        let index = self.outline.functions.len();
        let name = &self.rewritten.functions[index].name;
        let prefix = self
            .prefixes
            .remove(&span)
            .filter(|_| !name.is_empty())
            .unwrap_or_default();
        let name = format!("{prefix}{name}");
        self.outline.functions.push(Function {
            span,
            parent: self.function,
            name,
        });
        self.function = Some(index);
    }

    /// Notes a call of `callee`, or a `new` at `position`. Boa places a call at its parenthesis, if anywhere.
    fn call(&mut self, call: Span, callee: &Expression, position: Option<u32>, is_placed: bool) {
        let rest = Span::new(callee.span().end, call.end);
        let parenthesis = rest
            .source_text(&self.rewritten.javascript)
            .find('(')
            .map(|at| rest.start + at as u32);
        let offset = position.unwrap_or(match callee {
            Expression::Identifier(id) => id.span.start,
            Expression::StaticMemberExpression(member) => member.property.span.start,
            _ => rest.start,
        });
        let operation = Operation::Call(printed(callee));
        match position.or(parenthesis).filter(|_| is_placed) {
            Some(parenthesis) => {
                self.region(parenthesis, rest);
                self.outline.positions.insert(parenthesis, offset);
                self.outline
                    .calls
                    .insert(parenthesis, Suspect { offset, operation });
            }
            None => self.suspect(offset, operation),
        }
    }

    /// Notes a pattern whose value V8 calls `subjects` if it is undefined or null.
    fn pattern(
        &mut self,
        pattern: &BindingPattern,
        subjects: [&str; 2],
        iterable: Option<&'static str>,
    ) {
        let operation = match pattern {
            BindingPattern::ObjectPattern(it) => Operation::ObjectPattern(
                subjects.map(|subject| Destructuring::of_binding(it, subject)),
            ),
            BindingPattern::ArrayPattern(_) => Operation::ArrayPattern(iterable),
            _ => return,
        };
        self.suspect(pattern.span().start, operation);
    }

    /// Notes a pattern that is part of another.
    fn inner_pattern(&mut self, pattern: &BindingPattern, is_element: bool) {
        let first_key = |object: &ast::ObjectPattern| {
            Some(object.properties.first()?.key.static_name()?.to_string())
        };
        let operation = match pattern {
            BindingPattern::BindingIdentifier(_) => return,
            BindingPattern::AssignmentPattern(it) if it.left.is_binding_identifier() => return,
            BindingPattern::ObjectPattern(it) => first_key(it).map(|key| {
                Operation::ObjectPattern([
                    Destructuring::Reads(key.clone()),
                    Destructuring::Reads(key),
                ])
            }),
            BindingPattern::ArrayPattern(_) if is_element => Some(Operation::ArrayPattern(None)),
            _ => None,
        };
        self.suspect(
            pattern.span().start,
            operation.unwrap_or(Operation::OtherPattern),
        );
    }

    fn parameter(&mut self, it: &ast::FormalParameter) {
        for id in it.pattern.get_binding_identifiers() {
            self.declare(id, it.span.end);
        }
        match &it.initializer {
            None => self.pattern(&it.pattern, ["undefined", "object null"], None),
            Some(_) if it.pattern.is_array_pattern() => {
                self.suspect(it.span.start, Operation::OtherPattern)
            }
            Some(_) => self.pattern(&it.pattern, [&INTERMEDIATE.repeat(3); 2], None),
        }
    }

    fn private_member(&mut self, it: &ast::PrivateFieldExpression) {
        let name = it.field.name;
        let declaration = self.classes.iter().rev().find_map(|class| {
            let is_named = |member: &&ClassElement| {
                member
                    .property_key()
                    .and_then(ast::PropertyKey::private_name)
                    == Some(name)
            };
            Some((class, class.body.body.iter().find(is_named)?))
        });
        let message = match declaration {
            Some((class, ClassElement::MethodDefinition(method))) => {
                let class = class.id.as_ref().map_or("anonymous", |id| id.name.as_str());
                let what = if method.r#static {
                    "class"
                } else {
                    "an instance of class"
                };
                format!("Receiver must be {what} {class}")
            }
            _ if self.assigned.contains(&it.span) => {
                format!(
                    "Cannot write private member #{name} to an object whose class did not declare it"
                )
            }
            _ => format!(
                "Cannot read private member #{name} from an object whose class did not declare it"
            ),
        };
        self.suspect(it.field.span.start, Operation::Private(message));
    }

    /// Notes a property access, which Boa places at its key, and its check, which it places after the object.
    fn member(&mut self, member: Span, object: &Expression, key: Span, is_computed: bool) {
        self.region(key.start, member);
        if !is_computed {
            self.outline.positions.insert(object.span().end, key.start);
        }
    }

    fn variables(&mut self, it: &ast::VariableDeclaration) {
        for variable in &it.declarations {
            if variable.init.is_none() {
                self.pattern(&variable.id, [".for"; 2], Some(".for"));
            }
            if !it.kind.is_var() {
                for id in variable.id.get_binding_identifiers() {
                    // A default in a pattern may use the names before it.
                    let is_simple = variable.id.is_binding_identifier();
                    self.declare(
                        id,
                        if is_simple {
                            variable.span.end
                        } else {
                            id.span.end
                        },
                    );
                }
            }
        }
    }
}

/// Returns whether a `let` directly in `node` belongs to it.
fn is_scope(node: AstKind) -> bool {
    node.is_function_like()
        || matches!(
            node,
            AstKind::Program(_)
                | AstKind::BlockStatement(_)
                | AstKind::StaticBlock(_)
                | AstKind::SwitchStatement(_)
                | AstKind::ForStatement(_)
                | AstKind::ForInStatement(_)
                | AstKind::ForOfStatement(_)
        )
}

impl<'a> Visit<'a> for Reader<'_, 'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        if is_scope(node) {
            let is_file = matches!(node, AstKind::Program(_));
            self.scopes.push(if is_file {
                Span::new(0, u32::MAX)
            } else {
                node.span()
            });
        }
        match node {
            _ if node.is_function_like() => self.enter_function(node.span()),
            AstKind::IdentifierReference(it) => {
                self.suspect(it.span.start, Operation::Variable(it.name.to_string()))
            }
            AstKind::CallExpression(it) => {
                let is_placed =
                    !it.optional && !crate::js::rewrite::is_in_optional_chain(&it.callee);
                self.call(it.span, &it.callee, None, is_placed);
            }
            AstKind::NewExpression(it) => self.call(it.span, &it.callee, Some(it.span.start), true),
            AstKind::TaggedTemplateExpression(it) => self.call(it.span, &it.tag, None, false),
            AstKind::StaticMemberExpression(it) => {
                self.member(it.span, &it.object, it.property.span, false)
            }
            AstKind::ComputedMemberExpression(it) => {
                self.member(it.span, &it.object, it.expression.span(), true)
            }
            AstKind::PrivateFieldExpression(it) => {
                self.member(it.span, &it.object, it.field.span, false);
                self.private_member(it);
            }
            AstKind::AssignmentExpression(it) if it.operator.is_assign() => {
                _ = self.assigned.insert(it.left.span())
            }
            AstKind::UnaryExpression(it) if it.operator.is_delete() => {
                let key = it
                    .argument
                    .as_member_expression()
                    .and_then(|member| match member {
                        ast::MemberExpression::ComputedMemberExpression(it)
                            if it.expression.is_number_literal() =>
                        {
                            printed(&it.expression)
                        }
                        _ => member.static_property_name().map(String::from),
                    });
                self.suspect(it.span.start, Operation::Delete(key));
            }
            AstKind::VariableDeclaration(it) => self.variables(it),
            AstKind::VariableDeclarator(it) if matches!(&it.init, Some(Expression::ClassExpression(class)) if class.id.is_none()) =>
            {
                self.outline
                    .classes
                    .extend(it.id.get_identifier_name().map(String::from));
            }
            AstKind::FormalParameter(it) => self.parameter(it),
            AstKind::CatchParameter(it) => self.pattern(&it.pattern, [".catch"; 2], Some(".catch")),
            AstKind::BindingProperty(it) => self.inner_pattern(&it.value, false),
            AstKind::ArrayPattern(it) => {
                for element in it.elements.iter().flatten() {
                    self.inner_pattern(element, true);
                }
            }
            AstKind::ImportDeclaration(it) => {
                for specifier in it.specifiers.iter().flatten() {
                    self.declare(specifier.local(), 0);
                }
            }
            AstKind::Class(it) => {
                self.classes.push(it);
                if let Some(id) = &it.id {
                    self.outline.classes.insert(id.name.to_string());
                    if it.is_declaration() {
                        self.declare(id, it.body.span.start);
                    }
                }
            }
            AstKind::MethodDefinition(it) if it.kind.is_constructor() => {
                _ = self.prefixes.insert(it.value.span, "new ")
            }
            AstKind::ObjectProperty(it) => _ = self.prefixes.insert(it.value.span(), "Object."),
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if is_scope(node) {
            self.scopes.pop();
        }
        if node.is_function_like() {
            self.function = self
                .function
                .and_then(|index| self.outline.functions[index].parent);
        } else if let AstKind::Class(_) = node {
            self.classes.pop();
        }
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        self.region(it.span().start, it.span());
        oxc_ast_visit::walk::walk_expression(self, it);
    }
}
