//! Finds the variables that a piece of code names, and whether reading one there could throw.
//!
//! Only names that the program declares count. Reading any other could call a getter of the global object.

use std::collections::HashMap;
use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::{self, Expression};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

/// The most variables that are shown for one line.
const MOST_VARIABLES: usize = 6;
/// The most names that are looked at to find them.
const MOST_MENTIONS: usize = 200;

/// A variable that a probe reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    /// Its name.
    pub name: String,
    /// Whether its declaration may not have run yet. Then the probe gets a function that reads it.
    pub may_throw: bool,
    /// Whether it is a parameter of the function that the probe begins.
    pub is_parameter: bool,
}

/// What declares the names inside a node.
#[derive(Clone, Copy, PartialEq)]
enum Binder {
    Var,
    /// A `let` or a `const`, which can be read from this byte on.
    Lexical(u32),
    Parameter,
    /// A class, or the result of `require`: nothing that a reader wants to see, but it hides outer names.
    Unshown,
    /// The name of a function or an import, which is safe to read wherever it hides another.
    Ignored,
}

struct Declaration {
    at: u32,
    binder: Binder,
    scope: Range<u32>,
    function: Span,
    /// Whether the head of a `for` declares it.
    is_loop_variable: bool,
}

struct Mention<'a> {
    at: u32,
    name: &'a str,
    function: Span,
}

/// The declarations and the uses of all names in a program.
pub struct Scopes<'a> {
    text: &'a str,
    declarations: HashMap<&'a str, Vec<Declaration>>,
    mentions: Vec<Mention<'a>>,
    /// The nodes round the current one, for each purpose.
    binders: Vec<Binder>,
    blocks: Vec<(Span, Block)>,
    functions: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq)]
enum Block {
    /// The scope of `var`.
    Body,
    Loop,
    Switch,
    Plain,
}

/// Stands for the top level where a function is expected.
pub const TOP_LEVEL: Span = Span::new(0, u32::MAX);

impl<'a> Scopes<'a> {
    /// Looks through `program`.
    pub fn of(program: &ast::Program<'a>) -> Scopes<'a> {
        let mut scopes = Scopes {
            text: program.source_text,
            declarations: HashMap::new(),
            mentions: Vec::new(),
            binders: Vec::new(),
            blocks: vec![(TOP_LEVEL, Block::Body)],
            functions: vec![TOP_LEVEL],
        };
        scopes.visit_program(program);
        scopes.mentions.sort_by_key(|mention| mention.at);
        scopes
    }

    /// Returns what to show for the code at `node`, by a probe at the byte `at` in `function`.
    ///
    /// These are the variables on its first line, as far as it goes, and those before `head_end` that no inner function holds. A
    /// loop's variable counts in an inner function too, since what that captures is the point of many puzzles.
    pub fn readings(&self, node: Span, head_end: u32, at: u32, function: Span) -> Vec<Reading> {
        let first = self.mentions.partition_point(|it| it.at < node.start);
        let mentions = self.mentions[first..].iter().take(MOST_MENTIONS);
        let line_length = node.source_text(self.text).find('\n');
        let line_end = line_length.map_or(node.end, |length| node.start + length as u32);
        let inside = mentions.take_while(|it| it.at < head_end.max(line_end));
        let before = self.mentions[..first].iter().rev().take(MOST_VARIABLES);
        let before = before.take_while(|it| {
            it.function == function
                && !self.text[it.at as usize..node.start as usize].contains('\n')
        });
        let mut readings = Vec::<Reading>::new();
        for mention in inside.chain(before) {
            let Some(declared) = self.resolve(mention.name, at) else {
                continue;
            };
            let meant = self.resolve(mention.name, mention.at);
            let is_wanted =
                mention.at < line_end || mention.function == function || declared.is_loop_variable;
            if is_wanted
                && declared.binder != Binder::Unshown
                && meant.is_some_and(|meant| meant.at == declared.at)
                && !(at..node.end).contains(&declared.at)
                && readings.iter().all(|it| it.name != mention.name)
            {
                readings.push(Reading {
                    name: mention.name.into(),
                    may_throw: declared.function != function
                        || matches!(declared.binder, Binder::Lexical(from) if from > at),
                    is_parameter: declared.binder == Binder::Parameter && declared.function == node,
                });
            }
        }
        readings.truncate(MOST_VARIABLES);
        readings
    }

    /// Returns whether `name` at the byte `at` means a variable that is declared inside `node`.
    pub fn is_declared_in(&self, name: &str, at: u32, node: Span) -> bool {
        self.resolve(name, at)
            .is_some_and(|it| (node.start..node.end).contains(&it.at))
    }

    /// Returns the declaration that `name` means at the byte `at`.
    fn resolve(&self, name: &str, at: u32) -> Option<&Declaration> {
        let declarations = self.declarations.get(name)?.iter();
        declarations
            .filter(|it| it.scope.contains(&at))
            .min_by_key(|it| it.scope.len())
    }

    fn function(&self) -> Span {
        *self.functions.last().expect("the top level stays")
    }

    fn mention(&mut self, name: &'a str, at: u32) {
        // These are names in one place, and to Boa keywords in another.
        if !["await", "yield"].contains(&name) {
            let function = self.function();
            self.mentions.push(Mention { at, name, function });
        }
    }

    fn declare(&mut self, name: &'a str, at: u32) {
        let mut binder = self.binders.last().copied().unwrap_or(Binder::Ignored);
        let mut blocks = self.blocks.iter().rev();
        let innermost = blocks.clone().next().map(|&(_, kind)| kind);
        let &(block, kind) = blocks
            .find(|(_, kind)| binder != Binder::Var || *kind == Block::Body)
            .expect("the top level stays");
        match binder {
            Binder::Ignored => return,
            // A `case` can jump over the declaration.
            Binder::Lexical(_) if kind == Block::Switch => binder = Binder::Lexical(u32::MAX),
            _ => {}
        }
        let declaration = Declaration {
            at,
            binder,
            // A probe at the first byte of a node stands before it.
            scope: block.start + u32::from(block != TOP_LEVEL)..block.end,
            function: self.function(),
            is_loop_variable: innermost == Some(Block::Loop),
        };
        self.declarations.entry(name).or_default().push(declaration);
        self.mention(name, at);
    }
}

fn binder_of(node: AstKind) -> Option<Binder> {
    let is_require = |value: &Expression| matches!(value, Expression::CallExpression(call) if call.callee.is_specific_id("require"));
    Some(match node {
        AstKind::VariableDeclaration(it) if it.kind.is_var() => Binder::Var,
        AstKind::VariableDeclaration(it) => Binder::Lexical(it.span.end),
        AstKind::VariableDeclarator(it) if it.init.as_ref().is_some_and(is_require) => {
            Binder::Unshown
        }
        AstKind::FormalParameters(_) => Binder::Parameter,
        AstKind::CatchParameter(it) => Binder::Lexical(it.span.end),
        AstKind::Class(_) => Binder::Unshown,
        AstKind::Function(_) => Binder::Ignored,
        _ => return None,
    })
}

fn block_of(node: AstKind) -> Option<(Span, Block)> {
    let kind = match node {
        AstKind::FunctionBody(_) | AstKind::StaticBlock(_) => Block::Body,
        AstKind::ForStatement(_) | AstKind::ForInStatement(_) | AstKind::ForOfStatement(_) => {
            Block::Loop
        }
        AstKind::SwitchStatement(it) => {
            let cases = Span::new(it.discriminant.span().end, it.span.end);
            return Some((cases, Block::Switch));
        }
        AstKind::BlockStatement(_) | AstKind::CatchClause(_) => Block::Plain,
        _ if is_function(node) => Block::Plain,
        _ => return None,
    };
    Some((node.span(), kind))
}

/// Returns whether the code in `node` runs in a call of its own.
pub fn is_function(node: AstKind) -> bool {
    matches!(
        node,
        AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) | AstKind::StaticBlock(_)
    )
}

impl<'a> Visit<'a> for Scopes<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.binders.extend(binder_of(node));
        self.blocks.extend(block_of(node));
        match node {
            AstKind::IdentifierReference(it) => self.mention(it.name.as_str(), it.span.start),
            AstKind::BindingIdentifier(it) => self.declare(it.name.as_str(), it.span.start),
            _ if is_function(node) => self.functions.push(node.span()),
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        self.binders.pop_if(|_| binder_of(node).is_some());
        self.blocks.pop_if(|_| block_of(node).is_some());
        self.functions.pop_if(|_| is_function(node));
    }
}
