//! Turns what an observer sees into the events of a trace.

mod frames;
mod rust_program;

use std::collections::{HashMap, HashSet};
use std::panic::Location;
use std::sync::Arc;
use std::{fmt, mem};

use self::frames::Frame;
use super::handles::Handles;
use super::{Event, FORMAT, Id, Kind, Millis, Phase, Place, Queue, Record, Source, Timer};
use crate::node::hooks::{self, AsyncId};
use crate::node::process::ListenerId;
use crate::node::{self, Stage};
use crate::util::location;
use crate::uv;

/// The longest error or context that a trace holds, in bytes.
const LONGEST_VALUE: usize = 200;

/// What the runtime and the loop call the things that a trace gives an [`Id`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Script,
    Resource(AsyncId),
    Listener(ListenerId),
    /// A listener or a handler of a Rust program, by the line that added it.
    Call(&'static Location<'static>),
    Work(uv::Work),
    Pending(uv::Handle),
    Close(uv::Handle),
}

/// Turns the events of a runtime into the records of a trace.
pub struct Recorder {
    sink: Box<dyn FnMut(Record)>,
    /// Reads the current context.
    context: Box<dyn Fn() -> Option<Arc<str>>>,
    /// The context of the last record, which the next ones share.
    last_context: Option<Arc<str>>,
    /// Where the running code is.
    place: Place,
    /// What the running code is making promises with, such as `catch`.
    verb: Option<&'static str>,
    /// The names of the sources that the trace has met.
    files: HashSet<Arc<str>>,
    phase: Phase,
    time: Millis,
    iterations: u64,
    ids: HashMap<Key, Id>,
    /// Where each id was made.
    places: Vec<Place>,
    frames: Vec<Frame>,
    /// The loop has begun this turn, whose `call` waits until the runtime has set its context.
    unannounced: Option<Id>,
    /// Whether the ticks that the runtime queues for itself are left out.
    hides_own_ticks: bool,
    /// Whether the next resource or listener is the runtime's own, whoever its caller is.
    is_next_internal: bool,
    /// The operation that the next pool job is for, such as `readFile`.
    next_job_name: Option<String>,
    /// A drain has begun, whose record waits until it runs something that the trace shows.
    has_unannounced_drain: bool,
    handles: Handles,
}

impl Recorder {
    /// Starts the trace of the program `name`. Each record goes to `sink`.
    pub fn new(name: &str, module: bool, sink: impl FnMut(Record) + 'static) -> Recorder {
        let mut recorder = Recorder {
            sink: Box::new(sink),
            context: Box::new(|| None),
            last_context: None,
            place: Place::default(),
            verb: None,
            files: HashSet::new(),
            phase: Phase::Script,
            time: Millis::default(),
            iterations: 0,
            ids: HashMap::new(),
            places: Vec::new(),
            frames: Vec::new(),
            unannounced: None,
            hides_own_ticks: false,
            is_next_internal: false,
            next_job_name: None,
            has_unannounced_drain: false,
            handles: Handles::default(),
        };
        recorder.record(Event::Start {
            format: FORMAT,
            name: name.to_owned(),
            module,
        });
        recorder
    }

    /// Records a text that places point into.
    pub fn add_source(&mut self, source: Source) {
        self.files.insert(source.name.as_str().into());
        self.record(Event::Source(source));
    }

    /// Sets the function that gives each record its context.
    pub fn read_context_with(&mut self, reader: impl Fn() -> Option<Arc<str>> + 'static) {
        self.context = Box::new(reader);
    }

    /// Returns where the running code is.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Notes that the running code has reached `place`.
    pub fn move_to(&mut self, place: Place) {
        self.place = place;
        self.verb = None;
    }

    /// Names the promises that are made from now until the code moves on, such as `catch`.
    pub fn name_promises(&mut self, verb: &'static str) {
        self.verb = Some(verb);
    }

    /// Names the next pool job after its operation, such as `readFile`.
    pub fn name_next_job(&mut self, name: &str) {
        self.next_job_name = Some(name.to_owned());
    }

    /// Marks the next resource as the runtime's own. If a listener is added next, the trace leaves it out.
    pub fn mark_next_internal(&mut self) {
        self.is_next_internal = true;
    }

    /// Records `event` at the current place.
    pub fn record(&mut self, event: Event) {
        self.record_at(event, self.place.clone());
    }

    /// Records `event` at `place`.
    pub fn record_at(&mut self, event: Event, place: Place) {
        self.announce_turn();
        if mem::take(&mut self.has_unannounced_drain) {
            self.write(Event::Drain, Place::default());
        }
        self.write(event, place);
    }

    fn write(&mut self, event: Event, place: Place) {
        self.time = node::try_with_loop(uv::Loop::elapsed).map_or(self.time, Millis::from);
        let context = (self.context)().map(shortened);
        if context.as_deref() != self.last_context.as_deref() {
            self.last_context = context.map(Arc::from);
        }
        let context = self.last_context.clone();
        (self.sink)(Record {
            event,
            phase: self.phase,
            time: self.time,
            place,
            context,
        });
    }

    fn place_of(&self, id: Id) -> Place {
        self.places[id.0 as usize - 1].clone()
    }

    /// Records what an observer of the runtime has seen.
    pub fn observe(&mut self, event: node::Event<'_>) {
        use node::Event as Seen;
        match event {
            Seen::Loop(event) => self.observe_loop(event),
            Seen::Stage(stage) => self.begin_stage(stage),
            Seen::Init {
                id, kind, caller, ..
            } => self.init(id, kind, is_internal(caller)),
            Seen::Before(id) => self.begin(Key::Resource(id)),
            Seen::After(id) => self.end(Key::Resource(id)),
            Seen::ListenerAdded { .. } if self.is_next_internal => self.is_next_internal = false,
            Seen::ListenerAdded { id, event, caller } => {
                self.create(
                    Key::Listener(id),
                    Kind::Listener,
                    Some(event),
                    is_internal(caller),
                );
            }
            Seen::ListenerBegin(id) => self.begin(Key::Listener(id)),
            Seen::ListenerEnd(id) => self.end(Key::Listener(id)),
            Seen::DrainBegin if self.hides_own_ticks => {
                self.end_turn();
                self.has_unannounced_drain = true;
            }
            Seen::DrainBegin => self.between_callbacks(Event::Drain),
            Seen::DrainEnd if self.has_unannounced_drain => self.has_unannounced_drain = false,
            Seen::DrainEnd => self.record(Event::Drained),
            Seen::Uncaught(error) => self.record(Event::Uncaught {
                error: shortened(error),
            }),
            Seen::End(code) => self.record(Event::End { code }),
            event => {
                if let Some(event) = self.about_resource(event) {
                    self.record(event);
                }
            }
        }
    }

    /// Translates an event about a resource, unless the trace does not know that resource.
    fn about_resource(&self, event: node::Event<'_>) -> Option<Event> {
        use node::Event as Seen;
        let id_of = |id| self.ids.get(&Key::Resource(id)).copied();
        Some(match event {
            Seen::TimerStarted {
                id,
                delay,
                due,
                repeats,
                referenced,
            } => {
                let timer = Some(Timer {
                    delay: delay.into(),
                    due: due.into(),
                    repeats,
                    referenced,
                });
                Event::Queue {
                    id: id_of(id)?,
                    queue: Queue::Timer,
                    job: None,
                    timer,
                }
            }
            Seen::JobQueued(id, job) => Event::Queue {
                id: id_of(id)?,
                queue: Queue::Microtask,
                job: Some(job.into()),
                timer: None,
            },
            Seen::Waits { id, on, job } => Event::Wait {
                id: id_of(id)?,
                on: id_of(on)?,
                job: job.into(),
            },
            Seen::Cleared(id) => Event::Clear { id: id_of(id)? },
            Seen::Referenced(id, referenced) => Event::Ref {
                id: id_of(id)?,
                referenced,
            },
            Seen::Settled(id, error) => Event::Settle {
                id: id_of(id)?,
                error: error.map(shortened),
            },
            Seen::UnhandledRejection(id, _) => Event::UnhandledRejection { id: id_of(id)? },
            Seen::RejectionHandled(id) => Event::RejectionHandled { id: id_of(id)? },
            _ => return None,
        })
    }

    fn observe_loop(&mut self, event: uv::Event) {
        match event {
            uv::Event::Iteration => {
                self.iterations += 1;
                self.enter(
                    Phase::Pending,
                    Event::Iteration {
                        number: self.iterations,
                    },
                );
            }
            uv::Event::Phase(phase) => self.enter(phase.into(), Event::Phase),
            uv::Event::Sleep(timeout) => self.between_callbacks(Event::Sleep {
                timeout: timeout.map(Millis::from),
            }),
            uv::Event::Awake => self.record(Event::Wake),
            uv::Event::Blocked(duration) => self.record(Event::Busy {
                duration: duration.into(),
            }),
            uv::Event::WorkQueued(work) => {
                self.enqueue(Key::Work(work), Kind::Work, Queue::Pool, false);
                self.record_thread(work);
            }
            uv::Event::PendingQueued(handle) => {
                self.enqueue(Key::Pending(handle), Kind::Pending, Queue::Pending, false);
            }
            uv::Event::CloseQueued(handle) => {
                if let Some(id) = self.ids.remove(&Key::Pending(handle)) {
                    self.record(Event::Clear { id });
                }
                self.enqueue(Key::Close(handle), Kind::Close, Queue::Close, false);
            }
            uv::Event::Opened(..) => {}
            uv::Event::WorkDone(work) => self.begin_turn(Key::Work(work)),
            uv::Event::Turn(handle, _) => match self.phase {
                Phase::Pending => self.begin_turn(Key::Pending(handle)),
                Phase::Close => self.begin_turn(Key::Close(handle)),
                _ => self.end_turn(),
            },
        }
    }

    /// Records when a job that was just queued has its thread, if the clock is virtual.
    fn record_thread(&mut self, work: uv::Work) {
        let planned = node::try_with_loop(|lp| lp.virtual_thread_time(work));
        if let Some((threads, time)) = planned.flatten() {
            self.record(Event::Thread {
                id: self.ids[&Key::Work(work)],
                threads: threads as u32,
                start: time.start.into(),
                end: time.end.into(),
            });
        }
    }

    fn begin_stage(&mut self, stage: Stage) {
        if stage == Stage::Exit {
            // `exit` can be emitted from inside any callback.
            self.phase = Phase::Exit;
            return self.record(Event::Phase);
        }
        self.enter(stage.into(), Event::Phase);
        if stage == Stage::Script {
            self.create(Key::Script, Kind::Script, None, false);
            self.begin_turn(Key::Script);
            self.announce_turn();
        }
    }

    fn enter(&mut self, phase: Phase, event: Event) {
        self.end_turn();
        self.phase = phase;
        self.write(event, Place::default());
    }

    fn between_callbacks(&mut self, event: Event) {
        self.end_turn();
        self.record(event);
    }

    fn init(&mut self, id: AsyncId, kind: &'static str, internal: bool) {
        let key = Key::Resource(id);
        let internal = mem::take(&mut self.is_next_internal) || internal;
        match kind {
            hooks::TICK if internal && self.hides_own_ticks => {}
            hooks::TICK => self.enqueue(key, Kind::Tick, Queue::Tick, internal),
            hooks::MICROTASK => self.enqueue(key, Kind::Microtask, Queue::Microtask, internal),
            hooks::IMMEDIATE => self.enqueue(key, Kind::Immediate, Queue::Immediate, internal),
            hooks::TIMEOUT => _ = self.create(key, Kind::Timer, None, internal),
            hooks::PROMISE => {
                let verb = self.verb.filter(|_| !internal);
                self.create(key, Kind::Promise, verb, internal);
            }
            _ => _ = self.create(key, Kind::Resource, Some(kind), internal),
        }
    }

    fn create(&mut self, key: Key, kind: Kind, name: Option<&str>, internal: bool) -> Id {
        self.places.push(self.place.clone());
        let id = Id(self.places.len() as u32);
        self.ids.insert(key, id);
        let by = self.frames.last().map(|frame| frame.id);
        self.record(Event::Create {
            id,
            kind,
            name: name.map(str::to_owned),
            by,
            internal,
        });
        id
    }

    fn enqueue(&mut self, key: Key, kind: Kind, queue: Queue, internal: bool) {
        let name = self.next_job_name.take_if(|_| kind == Kind::Work);
        let id = self.create(key, kind, name.as_deref(), internal);
        self.record(Event::Queue {
            id,
            queue,
            job: None,
            timer: None,
        });
    }
}

/// Returns whether `caller` is in the runtime's own code.
fn is_internal(caller: &'static Location<'static>) -> bool {
    location::of_user(caller).is_none()
}

/// Returns the start of the text of `value`. It stops the writing early, since one huge value may be shown by every event.
fn shortened(value: impl fmt::Display) -> String {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fitting = text.floor_char_boundary(LONGEST_VALUE - self.0.len());
            self.0.push_str(&text[..fitting]);
            if fitting == text.len() {
                Ok(())
            } else {
                Err(fmt::Error)
            }
        }
    }
    let mut text = Bounded(String::new());
    _ = fmt::write(&mut text, format_args!("{value}"));
    text.0
}
