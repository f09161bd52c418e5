//! V8's messages for the commonest mistakes in a regular expression.

/// Returns V8's message for the one that Boa gave for `pattern` and `flags`.
pub fn explain(message: &str, pattern: &str, flags: &str) -> Option<String> {
    if message.contains("regular expression flag") {
        return Some(format!(
            "Invalid flags supplied to RegExp constructor '{flags}'"
        ));
    }
    // These flags make more things a mistake, and V8 sorts a longer list.
    if flags.contains(['u', 'v']) || !flags.chars().is_sorted() {
        return None;
    }
    let reason = match message.strip_prefix("failed to create matcher: ")? {
        "Unbalanced parenthesis" if !pattern.contains(')') => "Unterminated group",
        "Unbalanced parenthesis" if !pattern.contains('(') => "Unmatched ')'",
        "Unbalanced bracket" if !pattern.ends_with('\\') => "Unterminated character class",
        "Invalid atom character" if !pattern.contains("(?") => "Nothing to repeat",
        "Incomplete escape" => "\\ at end of pattern",
        other if other.starts_with("Range values reversed") => {
            "Range out of order in character class"
        }
        _ => return None,
    };
    Some(format!(
        "Invalid regular expression: /{pattern}/{flags}: {reason}"
    ))
}
