//! Matches short runs of JavaScript's tokens in a text.

use oxc_allocator::Allocator;
use oxc_ast::ast::Expression;
use oxc_parser::Parser;
use oxc_span::SourceType;
use oxc_syntax::identifier::{is_identifier_part, is_identifier_start};

/// What is left of a text.
#[derive(Clone, Copy)]
pub struct Tokens<'t>(&'t str);

impl<'t> Tokens<'t> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'t str) -> Self {
        Self(text)
    }

    /// Moves past `pattern` if it comes next, and returns whether it did.
    pub fn skip(&mut self, pattern: &str) -> bool {
        self.take(pattern).is_some()
    }

    /// Moves past `pattern` if it comes next, and returns the last name or string in it.
    ///
    /// A pattern has spaces between its tokens. `NAME` stands for any name or keyword, and `STRING` for any string.
    pub fn take(&mut self, pattern: &str) -> Option<String> {
        let mut rest = *self;
        let mut found = "";
        for token in pattern.split_whitespace() {
            rest.skip_space();
            match token {
                "NAME" => found = rest.name()?,
                "STRING" => found = rest.string()?,
                word if word.starts_with(is_identifier_start) => {
                    _ = rest.name().filter(|&name| name == word)?
                }
                sign => rest.0 = rest.0.strip_prefix(sign)?,
            }
        }
        *self = rest;
        Some(if found.starts_with(['"', '\'']) {
            unquote(found)
        } else {
            found.into()
        })
    }

    /// Moves past `sign` if it comes next with no space before it, and returns whether it did.
    pub fn skip_adjacent(&mut self, sign: char) -> bool {
        self.0
            .strip_prefix(sign)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    /// Moves past white space and comments.
    pub fn skip_space(&mut self) {
        loop {
            self.0 = self.0.trim_start();
            let end = match self.0.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return,
            };
            self.0 = self.0[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn name(&mut self) -> Option<&'t str> {
        let end = self
            .0
            .find(|c| !is_identifier_part(c))
            .unwrap_or(self.0.len());
        let name;
        (name, self.0) = self.0.split_at(end);
        name.starts_with(is_identifier_start).then_some(name)
    }

    /// Returns a string with its quotes.
    fn string(&mut self) -> Option<&'t str> {
        let quote = self.0.chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let mut is_escaped = false;
        let length = self.0[1..].find(|c| {
            let is_end = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        })?;
        let string;
        (string, self.0) = self.0.split_at(length + 2);
        Some(string)
    }
}

/// Returns the value of a string literal.
fn unquote(literal: &str) -> String {
    match Parser::new(&Allocator::default(), literal, SourceType::cjs()).parse_expression() {
        Ok(Expression::StringLiteral(string)) => string.value.to_string(),
        _ => literal.into(),
    }
}
