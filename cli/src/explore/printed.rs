//! What a run has printed, and what tells its output from another's.

use crate::program::{Line, Span, Stream};

/// All that a run has printed, on both streams.
#[derive(Clone, Default)]
pub(super) struct Printed {
    /// The streams together, as a terminal shows them.
    pub terminal: String,
    writes: Vec<Write>,
}

#[derive(Clone, Copy)]
struct Write {
    /// Where it ends in the terminal's text.
    end: usize,
    stream: Stream,
    span: Span,
}

impl Printed {
    /// Adds what the program has just printed.
    pub fn push(&mut self, line: Line) {
        self.terminal.extend([line.text, line.ending()]);
        self.writes.push(Write {
            end: self.terminal.len(),
            stream: line.stream,
            span: line.span,
        });
    }

    fn texts(&self) -> impl Iterator<Item = (&str, Write)> {
        let mut start = 0;
        self.writes.iter().map(move |&write| {
            let start = std::mem::replace(&mut start, write.end);
            (&self.terminal[start..write.end], write)
        })
    }

    /// Returns what went to one stream.
    pub fn of_stream(&self, stream: Stream) -> String {
        let texts = self.texts().filter(|(_, write)| write.stream == stream);
        texts.map(|(text, _)| text).collect()
    }

    /// Returns the text of each print, and the statement that made it.
    ///
    /// It leaves out the frames of stacks on standard error, which can vary while the order of the messages does not.
    pub fn prints(&self) -> impl Iterator<Item = (String, Span)> {
        self.texts().map(|(text, write)| {
            let is_frame = |index: usize, line: &str| {
                let is_indented = index > 0 && line.starts_with("    ");
                write.stream == Stream::Stderr
                    && is_indented
                    && line.trim_start().starts_with("at ")
            };
            let lines = text.split_inclusive('\n').enumerate();
            let kept = lines.filter(|&(index, line)| !is_frame(index, line));
            (kept.map(|(_, line)| line).collect(), write.span)
        })
    }
}

/// What tells two outputs apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub stdout: String,
    /// The [prints](Printed::prints) of both streams, and then the uncaught error.
    pub messages: String,
    pub exit: u8,
    pub fails: bool,
}

impl Key {
    /// Returns it without the numbers on standard error, where a program that reads the clock may report times.
    pub fn without_times_on_stderr(&self) -> Key {
        Key {
            messages: without_numbers(&self.messages),
            stdout: self.stdout.clone(),
            ..*self
        }
    }

    /// Returns it without the numbers on either stream.
    pub fn without_times(&self) -> Key {
        Key {
            messages: without_numbers(&self.messages),
            stdout: without_numbers(&self.stdout),
            ..*self
        }
    }
}

fn without_numbers(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit() || c == '.', "")
}
