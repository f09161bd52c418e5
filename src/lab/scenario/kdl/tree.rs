//! Collects the events of the KDL reader into nodes, without recursion.

use just_kdl::dom::{self, Event, Value};
use just_kdl::lexer::LexerError;
use just_kdl::reader::{Reader, ReaderError};

use crate::lab::scenario::inline::number_text;
use crate::lab::scenario::{Limit, Limits, Mistake, Span};

pub struct Node {
    pub verb: String,
    pub verb_span: Span,
    /// From the verb to the last entry.
    pub span: Span,
    pub entries: Vec<Entry>,
    pub children: Vec<Node>,
}

/// An argument, or with a key a property.
pub struct Entry {
    pub key: Option<String>,
    pub annotation: Option<String>,
    pub value: Value,
    pub span: Span,
}

impl Entry {
    /// The value as JavaScript would turn it into a string.
    pub fn text(&self) -> String {
        match &self.value {
            Value::String(text) => text.to_string(),
            Value::Number(number) => number_text(number.coerce_to_f64()),
            Value::Bool(value) => value.to_string(),
            Value::Null => "null".to_owned(),
        }
    }
}

pub fn parse(text: &str, limits: &Limits) -> Result<Vec<Node>, Mistake> {
    let (mut top_level, mut open) = (Vec::new(), Vec::<Node>::new());
    for event in Reader::new(text.as_bytes()) {
        let (event, span) =
            event.map_err(|(error, span)| syntax_mistake(&error, span.into(), open.last()))?;
        let span = Span::from(span);
        match event {
            Event::Node { .. } if open.len() as u64 > limits.nesting => {
                return Err(Limit::Nesting.passed(limits).at(span));
            }
            Event::Node { name, .. } => {
                open.push(Node {
                    verb: name.into(),
                    verb_span: span,
                    span,
                    entries: Vec::new(),
                    children: Vec::new(),
                });
            }
            Event::Entry(dom::Entry { name, r#type, value }) => {
                if let Some(node) = open.last_mut() {
                    node.span.end = span.end;
                    node.entries.push(Entry {
                        key: name.map(Into::into),
                        annotation: r#type.map(Into::into),
                        value,
                        span,
                    });
                }
            }
            Event::Children => {}
            Event::End => {
                // Spare capacity would be most of the memory that a large file takes.
                let node = open.pop().map(|mut node| {
                    node.entries.shrink_to_fit();
                    node.children.shrink_to_fit();
                    node
                });
                open.last_mut().map_or(&mut top_level, |parent| &mut parent.children).extend(node);
            }
        }
    }
    Ok(top_level)
}

fn syntax_mistake(error: &ReaderError, span: Span, innermost: Option<&Node>) -> Mistake {
    use LexerError::*;
    let one_byte = |at: usize| Span::from(at..at + 1);
    let (message, span, help) = match *error {
        ReaderError::UnclosedOpen => {
            ("this block is never closed", innermost.map_or(span, |node| node.span), "add the missing `}`")
        }
        ReaderError::UnmatchedClose => ("this `}` closes nothing", span, "remove it, or add the missing `{`"),
        ReaderError::ExpectedBlock => (
            "a statement ends with its block",
            span,
            "start the next one on a new line, or put `;` before it",
        ),
        ReaderError::ExpectedEntrySpace => (
            "a space is missing before this",
            span,
            "put text in double quotes, and write a quote inside it as \\\"",
        ),
        ReaderError::ExpectedString(_) => {
            ("a statement must start here", span, "a block's `{` belongs on the line of its statement")
        }
        ReaderError::Lexer(UnexpectedStringNewline(_)) => {
            ("this text is never closed", span, "add the missing `\"`")
        }
        ReaderError::Lexer(UnexpectedEof(_)) => {
            ("the file ends inside a text or a comment", span, "add the missing `\"` or `*/`")
        }
        ReaderError::Lexer(InvalidNumber) => (
            "this is not a number",
            span,
            "times are milliseconds without a unit; text goes in double quotes",
        ),
        ReaderError::Lexer(UnexpectedKeyword) => (
            "this word needs a `#` or quotes",
            span,
            "write #true, #false or #null, or put text in double quotes",
        ),
        ReaderError::Lexer(InvalidEscape(at) | BadUnicodeEscape(at)) => {
            ("this is not an escape", one_byte(at), "use \\n, \\t, \\\", \\\\ or \\u{…}")
        }
        ReaderError::Lexer(InvalidCharacter(at)) => (
            "this character cannot stand here",
            one_byte(at),
            "put text in double quotes, and write an invisible character as \\u{…}",
        ),
        ReaderError::Lexer(BadRawString) => ("`#` cannot stand here", span, "a comment starts with `//`"),
        ReaderError::Lexer(MissingStringNewline | BadEndString(_) | BadIndent(_)) => (
            "this multi-line text is malformed",
            span,
            "end the line after the first \"\"\", and indent every line as far as the last \"\"\", which stands alone",
        ),
        _ => ("this is not valid KDL", span, "a statement looks like `timeout 10 name=t { log \"text\" }`"),
    };
    Mistake::new(message, span).help(help)
}
