//! Turns a message of Boa's into V8's.

use boa_engine::property::PropertyKey;
use boa_engine::{Context, JsString, JsValue, js_string};

use super::checks::cannot_read;
use super::frames::{Frame, Place};
use super::outline::{Operation, Outline, Suspect};
use super::values::{self, type_not_iterable};
use super::{built_ins, messages};
use crate::js::code::{Code, Position};
use crate::js::rewrite::{Destructuring, RESERVED_PREFIX};
use crate::js::{engine, native};
use crate::program::Span;

/// What is known of an error.
#[derive(Default)]
pub struct Reworded {
    /// V8's message.
    pub message: Option<JsString>,
    /// The expression that failed, if that is known better than from Boa's position.
    pub position: Option<Position>,
}

impl Reworded {
    /// A message that needed no position.
    pub fn plain(message: &str) -> Reworded {
        Reworded {
            message: Some(message.into()),
            position: None,
        }
    }
}

/// Returns whether `message` is Boa's for a variable that the rewriting added.
pub fn is_about_added_name(message: &str) -> bool {
    matches!(
        message.strip_prefix(RESERVED_PREFIX),
        Some("arguments is not defined" | "default is not defined" | "using is not defined")
    )
}

/// Works out what V8 says in place of `message`. There is no `frame` if a built-in function has just failed.
pub fn reword(message: &str, frame: Option<&Frame>, context: &mut Context) -> Reworded {
    if let Some(message) = frame
        .is_none()
        .then(|| built_ins::explain(message, context))
        .flatten()
    {
        return Reworded {
            message: Some(message),
            position: None,
        };
    }
    if let Some(message) = messages::translate(message) {
        return Reworded::plain(&message);
    }
    match frame {
        Some(Frame {
            name,
            place: Place::File(file, offset),
        }) => {
            let code = engine::with(|engine| engine.file(*file));
            let scene = Scene {
                code: &code,
                file: *file,
                offset: *offset,
                function: name,
            };
            code.is_users
                .then(|| scene.reword(message, context))
                .flatten()
                .unwrap_or_default()
        }
        // Text for `eval` has no outline, and a variable that it lacks is nearly always undeclared.
        Some(_) if message.ends_with(" is not defined") => Reworded::plain(message),
        _ => Reworded::default(),
    }
}

/// Where in the user's code an error was raised.
struct Scene<'s> {
    code: &'s Code,
    file: usize,
    offset: Option<u32>,
    function: &'s str,
}

impl Scene<'_> {
    fn reword(&self, message: &str, context: &mut Context) -> Option<Reworded> {
        if let Some(name) = message.strip_suffix(" is not defined") {
            return Some(self.unavailable(name));
        }
        if let Some(key) = message.strip_prefix("cannot set non-writable property: ") {
            return self
                .refused_write(key, context)
                .map(|message| Reworded::plain(&message));
        }
        if let Some(name) = messages::assigned_variable(message) {
            return Some(self.unavailable(name));
        }
        match message {
            "not a callable function" => self.bad_callee("is not a function"),
            "not a constructor" => self.bad_callee("is not a constructor"),
            "access of uninitialized binding" => self.agree(|suspect| match &suspect.operation {
                Operation::Variable(name) if self.outline().is_early(name, suspect.offset) => {
                    Some(Some(too_early(name)))
                }
                _ => None,
            }),
            "Cannot destructure 'undefined' value" => {
                self.agree(|suspect| destructuring(suspect, false))
            }
            "Cannot destructure 'null' value" => self.agree(|suspect| destructuring(suspect, true)),
            "Private element does not exist on object" => {
                self.agree(|suspect| match &suspect.operation {
                    Operation::Private(message) => Some(Some(message.clone())),
                    _ => None,
                })
            }
            "Cannot delete property" => {
                let target = self
                    .target()?
                    .as_object()
                    .filter(|target| !values::has_proxy(target))?;
                let described = values::describe(&target.into(), context);
                self.agree(|suspect| match &suspect.operation {
                    Operation::Delete(key) => Some(
                        key.as_ref()
                            .map(|key| format!("Cannot delete property '{key}' of {described}")),
                    ),
                    _ => None,
                })
            }
            "class constructor cannot be invoked without 'new'" => {
                let callee = self.callee()?;
                let mut names = callee
                    .rsplit('.')
                    .skip_while(|name| matches!(*name, "call" | "apply"));
                let class = names.next()?;
                let has_it =
                    |code: &Code| (code.is_users && code.outline().has_class(class)).then_some(());
                engine::with(|engine| engine.find_in_files(has_it))?;
                Some(Reworded::plain(&format!(
                    "Class constructor {class} cannot be invoked without 'new'"
                )))
            }
            _ => match messages::not_iterable_type(message) {
                Some(kind) => self.not_iterable(kind),
                None => messages::translate_in_call(message, self.callee()?)
                    .map(|message| Reworded::plain(&message)),
            },
        }
    }

    fn outline(&self) -> &Outline {
        self.code.outline()
    }

    /// Returns V8's text for what is being called, if Boa's position is that of a call.
    fn callee(&self) -> Option<&str> {
        match &self.outline().call_at(self.offset?)?.operation {
            Operation::Call(callee) => callee.as_deref(),
            _ => None,
        }
    }

    /// Returns the object of the latest assignment or `delete` in strict code.
    fn target(&self) -> Option<JsValue> {
        let hooks = engine::with(|engine| engine.errors.hooks.borrow().get(&self.file).cloned())?;
        native::own_value(&hooks.get().as_object()?, js_string!("target"))
    }

    /// Returns the places that fit Boa's position, each with what `words` says of it.
    ///
    /// `words` gives `None` for a place that cannot be the one, and `Some(None)` if V8's message is not known.
    fn candidates(
        &self,
        words: impl Fn(&Suspect) -> Option<Option<String>>,
    ) -> Vec<(u32, Option<String>)> {
        let judge = |suspect: &Suspect| Some((suspect.offset, words(suspect)?));
        let outline = self.outline();
        let mut found: Vec<_> = match self.offset {
            Some(offset) => outline.suspects_at(offset).filter_map(judge).collect(),
            None => outline
                .suspects_in_parameters(self.function, &self.code.rewritten)
                .filter_map(judge)
                .collect(),
        };
        // Unless a call came in between, the last statement that began is the one that failed.
        let last = engine::with(|engine| engine.position());
        let is_in_last =
            |&(offset, _): &(u32, _)| (last.span.start..last.span.end).contains(&offset);
        if self.offset.is_some() && last.file == self.file && found.iter().any(is_in_last) {
            found.retain(is_in_last);
        }
        found
    }

    /// Returns the message that all candidates have, with the position of the first.
    fn agree(&self, words: impl Fn(&Suspect) -> Option<Option<String>>) -> Option<Reworded> {
        self.verdict(self.candidates(words))
    }

    fn verdict(&self, candidates: Vec<(u32, Option<String>)>) -> Option<Reworded> {
        let (start, message) = candidates.first()?;
        let is_agreed = candidates.iter().all(|(_, other)| other == message);
        Some(Reworded {
            message: message.as_deref().filter(|_| is_agreed).map(JsString::from),
            position: Some(Position {
                file: self.file,
                span: Span {
                    start: *start,
                    end: *start,
                },
            }),
        })
    }

    /// Words the use of a variable that is undeclared or not initialised yet. Boa does not tell the two apart.
    fn unavailable(&self, name: &str) -> Reworded {
        let name = name.trim_start_matches(RESERVED_PREFIX);
        let words_at = |offset| {
            if name == "default" || self.outline().is_lexical(name, offset) {
                too_early(name)
            } else {
                format!("{name} is not defined")
            }
        };
        let found = self.agree(|suspect| {
            matches!(&suspect.operation, Operation::Variable(used) if used == name)
                .then(|| Some(words_at(suspect.offset)))
        });
        found.unwrap_or_else(|| Reworded::plain(&words_at(self.offset.unwrap_or_default())))
    }

    fn bad_callee(&self, predicate: &str) -> Option<Reworded> {
        let words = |suspect: &Suspect| match &suspect.operation {
            Operation::Call(callee) => Some(
                callee
                    .as_ref()
                    .map(|callee| format!("{callee} {predicate}")),
            ),
            _ => None,
        };
        // Among the arguments there may be calls that have no position of their own.
        let mut candidates = self.candidates(words);
        let is_printing = self.callee() == Some("console.log") && !candidates.is_empty();
        let placed = self
            .offset
            .and_then(|offset| self.outline().call_at(offset))
            .filter(|_| !is_printing);
        candidates.extend(placed.and_then(|call| Some((call.offset, words(call)?))));
        self.verdict(candidates)
    }

    fn not_iterable(&self, kind: &str) -> Option<Reworded> {
        // V8 would add the value of any other type, which Boa leaves out.
        let by_type = matches!(kind, "object" | "function" | "symbol" | "bigint")
            .then(|| type_not_iterable(kind));
        if matches!(
            self.callee(),
            Some("WeakMap" | "WeakSet" | "AggregateError")
        ) {
            return by_type.as_deref().map(Reworded::plain);
        }
        self.agree(|suspect| match &suspect.operation {
            Operation::ArrayPattern(Some(subject)) => {
                Some(Some(format!("{subject} is not iterable")))
            }
            Operation::ArrayPattern(None) => Some(by_type.clone()),
            Operation::OtherPattern => Some(None),
            _ => None,
        })
    }

    fn refused_write(&self, key: &str, context: &mut Context) -> Option<String> {
        match self.callee() {
            // These globals are assigned to without an object, so the target is an older one.
            _ if matches!(key, "NaN" | "Infinity" | "undefined") => Some(format!(
                "Cannot assign to read only property '{key}' of object '#<Object>'"
            )),
            // An assignment has the position of a `new` that it starts with.
            Some(_) if self.code.rewritten.javascript[self.offset? as usize..].starts_with('(') => {
                None
            }
            _ => values::refused_write(
                &self.target().filter(|target| !target.is_undefined())?,
                key,
                context,
            ),
        }
    }
}

fn too_early(name: &str) -> String {
    format!("Cannot access '{name}' before initialization")
}

/// Returns V8's message for a pattern that met null or undefined.
fn destructuring(suspect: &Suspect, is_null: bool) -> Option<Option<String>> {
    let (value, with_type) = if is_null {
        ("null", "object null")
    } else {
        ("undefined", "undefined")
    };
    Some(Some(match &suspect.operation {
        Operation::ObjectPattern(words) => match &words[usize::from(is_null)] {
            Destructuring::Says(words) => format!("{words} as it is {value}."),
            Destructuring::Reads(key) => {
                cannot_read(value, &PropertyKey::from(JsString::from(key.as_str())))
            }
        },
        Operation::ArrayPattern(Some(subject)) => format!("{subject} is not iterable"),
        Operation::ArrayPattern(None) => type_not_iterable(with_type),
        Operation::OtherPattern => return Some(None),
        _ => return None,
    }))
}
