//! The first thing in which two outputs differ, in words.

use std::fmt;

use phaseloop::lab::trace::printable;

use super::trial::Ended;
use crate::program::{Source, Span};

const LONGEST_TEXT: usize = 40;
const LONGEST_ERROR: usize = 80;

/// The first thing in which an output differs from the canonical one. It displays as a clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    usual: Next,
    other: Next,
}

/// What a run does after the lines that both have printed.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Next {
    Print { place: String, what: String },
    Uncaught(String),
    Exit(u8),
}

/// The prints of a run, each with the statement that made it.
type Prints = Vec<(String, Span)>;

impl Difference {
    /// Finds where the output of `other` leaves that of `usual`.
    pub(super) fn between(usual: &Ended, other: &Ended, source: &Source) -> Difference {
        let runs = [usual, other];
        // Words are easier to find again than blank lines and colours, so those count only if nothing else differs.
        let mut prints = runs.map(readable_prints);
        if first_unequal(&prints).is_none() {
            prints = runs.map(|ended| ended.printed.prints().collect());
        }
        let index = first_unequal(&prints).unwrap_or(usize::MAX);
        let texts =
            (prints.each_ref()).map(|prints| prints.get(index).map_or("", |print| &print.0));
        let [ours, theirs] = texts.map(readable);
        let pairs = ours.chars().zip(theirs.chars());
        let shared = pairs.take_while(|(a, b)| a == b).count();

        let [usual, other] = [0, 1].map(|run| match prints[run].get(index) {
            Some((text, span)) => Next::Print {
                place: format!(
                    "{}:{}",
                    printable(source.name(), usize::MAX),
                    source.line(*span)
                ),
                what: quote(&readable(text), shared),
            },
            None => match runs[run].uncaught.as_deref() {
                Some(error) => Next::Uncaught(printable(&readable(error), LONGEST_ERROR)),
                None => Next::Exit(runs[run].exit),
            },
        });
        Difference { usual, other }
    }
}

fn readable_prints(ended: &Ended) -> Prints {
    let prints = ended.printed.prints();
    let prints = prints.map(|(text, span)| (readable(&text), span));
    prints.filter(|(text, _)| !text.is_empty()).collect()
}

/// Returns the words of a text on one line, without colours.
fn readable(text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn first_unequal([ours, theirs]: &[Prints; 2]) -> Option<usize> {
    let mut indices = 0..ours.len().max(theirs.len());
    indices.find(|&index| ours.get(index).map(|it| &it.0) != theirs.get(index).map(|it| &it.0))
}

/// Quotes a line, shortened so that what follows its first `shared` characters is still seen.
fn quote(line: &str, shared: usize) -> String {
    if line.is_empty() {
        return "an empty line".to_owned();
    }
    if shared < LONGEST_TEXT {
        return format!("`{}`", printable(line, LONGEST_TEXT));
    }
    let end: String = line.chars().skip(shared - LONGEST_TEXT / 2).collect();
    format!("`…{}`", printable(&end, LONGEST_TEXT))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.other {
            Next::Print { place, what } => write!(f, "{place} prints {what}")?,
            Next::Uncaught(error) => write!(f, "the program ends with `{error}`")?,
            Next::Exit(code) => write!(f, "the program exits with code {code}")?,
        }
        match (&self.usual, &self.other) {
            (Next::Print { what, .. }, Next::Print { what: other, .. }) if what == other => {
                f.write_str(" with other colours or spacing")
            }
            (usual, other) if usual == other => f.write_str(" after other output"),
            (Next::Print { place, what }, _) => write!(f, " where {place} printed {what}"),
            (Next::Uncaught(error), _) => write!(f, " where this run ended with `{error}`"),
            (Next::Exit(code), _) => write!(f, " where this run exited with code {code}"),
        }
    }
}
