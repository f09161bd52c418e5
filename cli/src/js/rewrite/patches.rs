//! Edits to a text that move no line, and the way back from the edited text to the original.

use std::cmp::Reverse;

use oxc_span::Span;

use super::{LINE_ENDS, cannot_run};
use crate::program::{LineIndex, Mistake};

/// Edits that are yet to be applied. They may be made in any order: text round an outer node goes outside.
#[derive(Default)]
pub struct Patches {
    list: Vec<Patch>,
    /// The first code that no patch can make Boa run rightly.
    pub refusal: Option<Mistake>,
}

struct Patch {
    replaced: Span,
    order: Order,
    text: String,
}

/// Sorts the patches at one place. Of two round the same node, the one that was made first is outside.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    /// Ends the node that starts there, and is the patch of that number.
    Close(Reverse<u32>, Reverse<usize>),
    /// Begins the node that ends there.
    Open(Reverse<u32>),
    Replace,
}

impl Patches {
    /// Adds `text` before the byte `at`, outside all nodes that start there.
    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.open(Span::new(at, u32::MAX), text);
    }

    /// Adds `text` before `node`.
    pub fn open(&mut self, node: Span, text: impl Into<String>) {
        self.push(
            Span::empty(node.start),
            Order::Open(Reverse(node.end)),
            text,
        );
    }

    /// Adds `text` after `node`.
    pub fn close(&mut self, node: Span, text: impl Into<String>) {
        let order = Order::Close(Reverse(node.start), Reverse(self.list.len()));
        self.push(Span::empty(node.end), order, text);
    }

    /// Adds text on either side of `node`.
    pub fn wrap(&mut self, node: Span, before: impl Into<String>, after: impl Into<String>) {
        self.open(node, before);
        self.close(node, after);
    }

    /// Puts `text` in the place of `span`, whose line ends stay. No other patch may lie inside it.
    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.push(span, Order::Replace, text);
    }

    /// Puts `text` in the place of `token`, which stands in the part `between` of `original`.
    pub fn replace_token(&mut self, between: Span, original: &str, token: &str, text: &str) {
        // Only parentheses, spaces and comments stand beside it.
        let parentheses = between.source_text(original).split(token).next();
        let closed = parentheses.unwrap_or_default().matches(')').count();
        self.replace(between, ")".repeat(closed) + text);
    }

    /// Takes out all of `span` but its line ends.
    pub fn remove(&mut self, span: Span) {
        self.replace(span, "");
    }

    /// Has the text refused, because of `what` at `span`.
    pub fn refuse(&mut self, span: Span, what: &str, help: &str) {
        self.refusal
            .get_or_insert_with(|| cannot_run(what, &span, help));
    }

    fn push(&mut self, replaced: Span, order: Order, text: impl Into<String>) {
        let text = text.into();
        self.list.push(Patch {
            replaced,
            order,
            text,
        });
    }

    /// Returns the edited text between `prefix` and `suffix`, and where its parts came from.
    pub fn apply(mut self, prefix: &str, original: &str, suffix: &str) -> (String, Positions) {
        self.list
            .sort_by_key(|patch| (patch.replaced.start, patch.order));
        self.insert(original.len() as u32, suffix);

        let mut text = String::from(prefix);
        let mut copies = vec![Copied::default()];
        let mut done = 0;
        for patch in &self.list {
            let span = patch.replaced;
            copies.push(Copied {
                from: done,
                to: text.len() as u32,
                length: span.start - done,
            });
            text.push_str(Span::new(done, span.start).source_text(original));
            text.push_str(&patch.text);
            text.extend(span.source_text(original).matches(LINE_ENDS));
            done = span.end;
        }

        let lines = LineIndex::new(&text, &LINE_ENDS);
        let edits = vec![copies];
        let positions = Positions { edits, lines };
        (text, positions)
    }
}

/// A run of bytes that is the same in both texts.
#[derive(Debug, Clone, Copy, Default)]
struct Copied {
    from: u32,
    to: u32,
    length: u32,
}

/// Maps places in an edited text to the original.
#[derive(Debug, Clone)]
pub struct Positions {
    /// What each round of edits has copied, from the last round to the first. Its first copy starts both texts.
    edits: Vec<Vec<Copied>>,
    lines: LineIndex,
}

impl Positions {
    /// Maps on to the original of the `earlier` edits, whose result was edited here.
    pub fn after(mut self, earlier: Positions) -> Positions {
        self.edits.extend(earlier.edits);
        self
    }

    /// Returns the byte of the original for a line and a column of the edited text. Past that, it is the end.
    pub fn original_at(&self, line: u32, column: u32) -> u32 {
        self.original(self.lines.byte(line.max(1), column).unwrap_or(u32::MAX))
    }

    /// Returns the byte of the original for a byte of the edited text.
    pub fn original(&self, offset: u32) -> u32 {
        self.edits.iter().fold(offset, |offset, copies| {
            let copy = copies[copies.partition_point(|copy| copy.to <= offset) - 1];
            copy.from + (offset - copy.to).min(copy.length)
        })
    }
}
