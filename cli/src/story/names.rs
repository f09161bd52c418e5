//! What callbacks and promises are called.

use super::narrator::{Narrator, Thing};
use super::words;
use phaseloop::lab::trace::{Id, Job, Kind};

impl Narrator<'_> {
    /// The short name on a callback's card, such as "timeout 5 ms".
    pub(super) fn label(&self, id: Id) -> String {
        let thing = self.thing(id);
        let kind = match (thing.timer, thing.job) {
            (Some(timer), _) => format!("{} {}", self.kind_name(thing), timer.delay),
            (_, Some(Job::Resume)) => return resumption(thing).unwrap_or("after await".into()),
            (_, Some(Job::Reaction)) if !thing.internal => {
                handler_name(thing).unwrap_or("handler").into()
            }
            _ if thing.internal && thing.kind == Kind::Tick && self.code.is_followed => {
                return "Node’s own tick".into();
            }
            _ => self.kind_name(thing),
        };
        match callback_name(thing) {
            Some(name) => format!("{kind}: {name}"),
            None => kind,
        }
    }

    /// The title of the step at which it runs, such as "Run greet, the timeout from line 3".
    pub(super) fn call_title(&self, id: Id) -> String {
        let thing = self.thing(id);
        let noun = self.nameless_noun(id);
        resumption(thing).unwrap_or_else(|| match callback_name(thing) {
            Some(name) => format!("Run {name}, {noun}"),
            None => format!("Run {noun}"),
        })
    }

    /// Its name in a sentence, such as "the timeout from line 3 (greet)".
    pub(super) fn noun(&self, id: Id) -> String {
        let thing = self.thing(id);
        match (thing.job, &thing.function, callback_name(thing)) {
            (Some(Job::Resume), Some(name), _) => format!("the rest of {name}"),
            (.., Some(name)) => format!("{} ({name})", self.nameless_noun(id)),
            _ => self.nameless_noun(id),
        }
    }

    fn nameless_noun(&self, id: Id) -> String {
        let thing = self.thing(id);
        let from = |word| {
            thing.place.map_or_else(String::new, |place| {
                format!(" {word} {}", words::place(place))
            })
        };
        match (thing.kind, thing.job) {
            (Kind::Script, _) => format!("the {}", self.kind_name(thing)),
            (Kind::Immediate, _) if thing.internal => "Node’s empty immediate".into(),
            (Kind::Tick, _) if thing.internal => format!("Node’s own tick{}", from("for")),
            (_, Some(Job::Resume)) => format!("the code after the await{}", from("on")),
            (_, Some(Job::Adoption)) => {
                format!("the job that subscribes {}", self.promise_name(id))
            }
            (_, Some(Job::Forward)) => {
                format!(
                    "the job that passes on the outcome of {}",
                    self.awaited_name(id)
                )
            }
            _ => format!("the {}{}", self.kind_name(thing), from("from")),
        }
    }

    fn kind_name(&self, thing: &Thing) -> String {
        let name = thing.name.as_deref();
        match thing.kind {
            Kind::Script if self.is_module => "module".into(),
            Kind::Script => "script".into(),
            Kind::Tick => "tick".into(),
            Kind::Microtask => "microtask".into(),
            Kind::Timer if thing.timer.is_some_and(|timer| timer.repeats) => "interval".into(),
            Kind::Timer => "timeout".into(),
            Kind::Immediate => "immediate".into(),
            Kind::Work => "I/O callback".into(),
            Kind::Pending => "pending callback".into(),
            Kind::Close => "close callback".into(),
            Kind::Listener => format!("{} listener", name.unwrap_or("process")),
            Kind::Resource => match name {
                Some("Listener") => "listener".into(),
                Some("Handler") => "handler".into(),
                Some("MESSAGEPORT") => "message callback".into(),
                Some("Callback") => "callback".into(),
                // The types of sockets and children say less than the handle's own name.
                Some("TCPWRAP" | "TCPSERVERWRAP" | "PIPEWRAP" | "UDPWRAP" | "PROCESSWRAP")
                    if let Some(handle) = &thing.handle =>
                {
                    format!("{handle} callback")
                }
                _ => format!("{} callback", name.unwrap_or("resource")),
            },
            Kind::Promise => match (thing.job, handler_name(thing)) {
                (Some(Job::Adoption), _) => "subscribe job".into(),
                (Some(Job::Forward), _) => "pass-on job".into(),
                _ if thing.internal => "inner promise job".into(),
                (_, Some(method)) => format!("{method} handler"),
                (_, None) => "promise handler".into(),
            },
        }
    }

    /// "P3", as the list of promises has it.
    pub(super) fn promise_name(&self, id: Id) -> String {
        self.thing(id).promise.map_or_else(
            || "an inner promise".into(),
            |index| format!("P{}", index + 1),
        )
    }

    pub(super) fn awaited_name(&self, id: Id) -> String {
        self.thing(id)
            .on
            .map_or_else(|| "its promise".into(), |on| self.promise_name(on))
    }
}

/// Returns a text such as "main resumes", if `thing` is the rest of a function that has a name.
fn resumption(thing: &Thing) -> Option<String> {
    let name = thing.function.as_ref()?;
    (thing.job == Some(Job::Resume)).then(|| format!("{name} resumes"))
}

/// Returns the name of the function that the program has handed over, if it has one.
fn callback_name(thing: &Thing) -> Option<&str> {
    let is_callback = matches!(thing.job, None | Some(Job::Reaction)) && !thing.internal;
    let name = thing.function.as_deref();
    name.filter(|_| is_callback && thing.kind != Kind::Script)
}

/// The method that added a handler, if the trace tells.
fn handler_name(thing: &Thing) -> Option<&'static str> {
    Some(match thing.name.as_deref()? {
        "then" | "then-or-catch" => "then",
        "catch" => "catch",
        "finally" => "finally",
        "all" => "Promise.all",
        "any" => "Promise.any",
        "race" => "Promise.race",
        "all-settled" => "Promise.allSettled",
        _ => return None,
    })
}
