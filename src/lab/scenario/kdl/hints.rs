//! Names the real cause when a mistake comes from pasted JavaScript or a word processor's quotes.

use crate::lab::scenario::{Mistake, Source};

const JAVASCRIPT: [&str; 12] = [
    "console.",
    "=>",
    "setTimeout",
    "setImmediate",
    "setInterval",
    "queueMicrotask",
    "process.",
    "Promise",
    "require(",
    "import ",
    "use strict",
    "()",
];

pub fn explain(mistake: Mistake, source: &Source) -> Mistake {
    let Some(span) = mistake.span.filter(|_| mistake.limit.is_none()) else { return mistake };
    let (before, marked, after) = source.around(span);
    let line = [before, marked, after].concat();
    let unquoted: String = line.split('"').step_by(2).collect();
    let code = unquoted.split("//").next().unwrap_or_default();
    let is_declaration = ["const ", "let ", "var "].iter().any(|word| code.trim_start().starts_with(word));
    let is_javascript = JAVASCRIPT.iter().any(|sign| code.contains(sign)) && code.contains(['(', '\''])
        || is_declaration && code.contains(" = ")
        || ["function ", "for (", "if (", "while ("].iter().any(|start| code.contains(start))
            && code.contains('(');
    if is_javascript {
        return Mistake::new("this looks like JavaScript, not a scenario", span).help(
            "save it as a .js file and give that to phaseloop; `phaseloop import` turns it into a scenario",
        );
    }
    if code.contains(['“', '”', '„', '‘', '’']) {
        return Mistake::new("curly quotes do not make a text", span)
            .help("replace them with straight ones: \"…\"");
    }
    mistake
}
