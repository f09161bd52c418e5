//! The properties that Node's globals, modules and classes have.
//!
//! `tests/js/names/record.js` writes them to `node.txt`. A line has an object's path, such as `node:fs` or
//! `Blob.prototype`, and then a word for each property, with tabs between:
//!
//! | word | is |
//! |---|---|
//! | `EOL` | A value that cannot be imitated: a primitive, an array, or an object that a program may know |
//! | `constants{}` | An object |
//! | `watch(3)` | A function, with its `length` |
//! | `sign(4)=signOneShot` | A function with another `name` |
//! | `Blob(0)@Blob` | A function or a module that is recorded under another path |
//! | `[iterator](0)` | The same, under one of the language's symbols |
//! | `~fips*` | `~` marks a property that is inherited or not enumerable, and `*` an accessor |

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use boa_engine::property::PropertyKey;
use boa_engine::{JsString, JsSymbol};

/// The lines, by their paths.
static LINES: LazyLock<HashMap<&str, Line>> = LazyLock::new(|| {
    let lines = include_str!("node.txt").lines();
    let lines = lines.filter_map(|line| line.split_once('\t'));
    lines
        .map(|(path, words)| (path, (words, OnceLock::new())))
        .collect()
});

/// The words of a line, and what they say once a run has asked.
type Line = (&'static str, OnceLock<Vec<Member>>);

/// A property of one of Node's objects.
#[derive(Clone, Copy)]
pub struct Member {
    /// The path of the object that has it.
    owner: &'static str,
    key: &'static str,
    pub is_enumerable: bool,
    pub is_accessor: bool,
    pub value: Value,
    other_path: Option<&'static str>,
}

/// What a property holds.
#[derive(Clone, Copy)]
pub enum Value {
    Function { name: &'static str, length: usize },
    Object,
    Other,
}

/// Returns the properties of the object at `path` in Node's order, or `None` if it is not recorded.
pub fn members(path: &str) -> Option<&'static [Member]> {
    let (&owner, (words, members)) = LINES.get_key_value(path)?;
    let parse = |word| Member::parse(owner, word);
    Some(members.get_or_init(|| words.split('\t').map(parse).collect()))
}

impl Member {
    fn parse(owner: &'static str, word: &'static str) -> Self {
        let (before, other_path) = word.split_once('@').unzip();
        let rest = before.unwrap_or(word).trim_start_matches('~');
        let (key, rest) = rest.split_at(rest.find(['*', '(', '{']).unwrap_or(rest.len()));
        let value = match rest.trim_start_matches(['*', '(']).split_once(')') {
            Some((length, name)) => Value::Function {
                name: name.strip_prefix('=').unwrap_or(key),
                length: length.parse().expect("the recorder writes a number"),
            },
            None if rest.ends_with("{}") => Value::Object,
            None => Value::Other,
        };
        Self {
            owner,
            key,
            is_enumerable: !word.starts_with('~'),
            is_accessor: rest.starts_with('*'),
            value,
            other_path,
        }
    }

    /// Returns its key.
    pub fn property_key(&self) -> PropertyKey {
        match self.key {
            "[asyncDispose]" => JsSymbol::async_dispose().into(),
            "[asyncIterator]" => JsSymbol::async_iterator().into(),
            "[dispose]" => JsSymbol::dispose().into(),
            "[iterator]" => JsSymbol::iterator().into(),
            "[toPrimitive]" => JsSymbol::to_primitive().into(),
            "[toStringTag]" => JsSymbol::to_string_tag().into(),
            name => JsString::from(name).into(),
        }
    }

    /// Returns the path under which its value is recorded, such as `node:fs.watch`.
    pub fn path(&self) -> String {
        match (self.other_path, self.owner) {
            (Some(path), _) => path.into(),
            (None, "globalThis") => self.key.into(),
            (None, owner) => format!("{owner}.{}", self.key),
        }
    }
}
