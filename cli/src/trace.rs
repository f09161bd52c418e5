//! Tracing a program.
//!
//! ```
//! use phaseloop_cli::scenario::{Limits, Scenario, Source};
//! use phaseloop::lab::trace::{Event, Phase};
//! use phaseloop_cli::trace::Tracer;
//!
//! let source = Source::new("first.kdl", r#"immediate { log "a" }"#);
//! let scenario = Scenario::read(source, &Limits::default())?;
//! let trace = Tracer::default().trace(&scenario)?;
//! let log = trace.records().iter().find(|record| matches!(record.event, Event::Log { .. }));
//! assert_eq!(log.map(|record| record.phase), Some(Phase::Check));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::{error, fmt};

use crate::program::{
    Limits, Line, Mistake, Mistakes, Mode, Printing, Program, Run, Span, Step, Stopped, Stream,
    Translation,
};
use crate::{js, scenario};
use phaseloop::lab::explore::Schedule;
use phaseloop::lab::trace::{
    Event, Language, Limit as TraceLimit, MOST_EVENTS, Place, Record, Recorder, Source, Trace,
};
use phaseloop::node::{self, hooks};
use phaseloop::uv;

const RECORDED: &str = "a recorder makes a valid trace";

/// How to trace a program. The default is the canonical run, within the default limits.
#[derive(Clone, Debug)]
pub struct Tracer {
    /// Bounds on the run.
    pub limits: Limits,
    /// The bound on the trace.
    pub most_events: u64,
    /// Which of the possible runs to record.
    pub schedule: Schedule,
    /// Whether to record a JavaScript program's calls, statements and variables, as is the default.
    pub follows_code: bool,
}

impl Default for Tracer {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            most_events: MOST_EVENTS,
            schedule: Schedule::default(),
            follows_code: true,
        }
    }
}

/// A run that could not be traced to its end.
#[derive(Debug)]
pub struct Unfinished {
    /// Why not.
    pub mistakes: Mistakes,
    /// The events up to there.
    pub beginning: Trace,
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mistakes.fmt(f)
    }
}

impl error::Error for Unfinished {}

impl Tracer {
    /// Runs `program` on the virtual clock, and records it.
    ///
    /// # Errors
    /// If the run is refused, the schedule does not fit it, or the trace grows too long.
    pub fn trace(&self, program: &dyn Program) -> Result<Trace, Unfinished> {
        let records = Rc::new(RefCell::new(Vec::new()));
        let is_full = Rc::new(Cell::new(false));
        // A full trace lets the run go on, since an endless one has a more helpful refusal of its own.
        let keep = {
            let records = records.clone();
            let is_full = is_full.clone();
            let most = self.most_events.max(1);
            move |record: Record| {
                let mut records = records.borrow_mut();
                if (records.len() as u64) < most {
                    records.push(record)
                } else {
                    is_full.set(true)
                }
            }
        };
        let recorder = Recorder::new(
            program.source().name(),
            program.mode() == Mode::Module,
            keep,
        );
        let follows_code = self.follows_code && program.language() == Language::JavaScript;
        let joiner = Rc::new(Joiner::new(
            program,
            recorder,
            is_full.clone(),
            follows_code,
        ));
        let observer = joiner.clone();
        let watcher = joiner.clone();
        let replay = self.schedule.replay();
        let mut run = Run::new(program)
            .limits(&self.limits)
            .runtime(
                replay
                    .runtime()
                    .observe(move |event| observer.observe(event)),
            )
            .watch(move |step| watcher.watch(step));
        if follows_code {
            let follower = joiner.clone();
            run = run.follow_code(move |event, span| follower.follow(event, span));
        }
        let ending = run.print_with(move |line| {
            joiner.print(line);
            Ok(())
        });

        let mut records = records.take();
        let refusal = |message: String| {
            Mistakes::new(program.source().clone(), vec![Mistake::general(message)])
        };
        let mistakes = match (ending, replay.check()) {
            (Err(Stopped::Refused(mistakes)), _) => mistakes,
            (Err(other), _) => refusal(other.to_string()),
            (_, Err(misfit)) => refusal(misfit.to_string()),
            _ if is_full.get() => {
                let mistake = Mistake::general(TraceLimit::Events(self.most_events).to_string())
                    .help("if that is intended, raise it with --max-events");
                Mistakes::new(program.source().clone(), vec![mistake])
            }
            _ => return Ok(Trace::from_records(records).expect(RECORDED)),
        };
        records.pop_if(|last| matches!(last.event, Event::End { .. }));
        Err(Unfinished {
            mistakes,
            beginning: Trace::from_records(records).expect(RECORDED),
        })
    }
}

/// Joins what the program tells with what the runtime does, in one recording.
struct Joiner {
    source: crate::program::Source,
    /// Rust code reports no steps, so its places come from the runtime's events.
    is_rust: bool,
    translation: Option<Translation>,
    recorder: RefCell<Recorder>,
    is_full: Rc<Cell<bool>>,
    follows_code: bool,
    /// Whether the code that is about to use the loop is one of Node's modules, if the program has told.
    is_caller_built_in: Cell<Option<bool>>,
}

impl Joiner {
    fn new(
        program: &dyn Program,
        mut recorder: Recorder,
        is_full: Rc<Cell<bool>>,
        follows_code: bool,
    ) -> Joiner {
        let source = program.source().clone();
        let language = program.language();
        recorder.add_source(Source {
            name: source.name().into(),
            language,
            text: source.text().into(),
            translation: false,
        });
        let translation = match language {
            Language::JavaScript => None,
            _ => program.javascript(Printing::Console),
        };
        if let Some(translation) = &translation {
            recorder.add_source(Source {
                name: source.name().into(),
                language: Language::JavaScript,
                text: translation.text.clone(),
                translation: true,
            });
        }
        recorder.read_context_with(program.context_reader());
        Joiner {
            source,
            is_rust: language == Language::Rust,
            translation,
            recorder: RefCell::new(recorder),
            is_full,
            follows_code,
            is_caller_built_in: Cell::new(None),
        }
    }

    fn observe(&self, event: node::Event<'_>) {
        // These come while values are dropped, which can be in the middle of recording.
        if self.is_full.get() || matches!(event, node::Event::Destroy(_)) {
            return;
        }
        let mut recorder = self.recorder.borrow_mut();
        let is_built_in = match event {
            node::Event::Loop(uv::Event::Blocked(_)) => None,
            _ => self.is_caller_built_in.take(),
        };
        match event {
            // Only Node's own native code queues a tick without saying who calls.
            node::Event::Init {
                kind: hooks::TICK, ..
            } if self.follows_code && is_built_in != Some(false) => {
                recorder.mark_next_internal();
            }
            node::Event::Uncaught(error) | node::Event::UnhandledRejection(_, error) => {
                // A translation's spans are not those of the source.
                if let (Some(span), None) = (js::place_of_uncaught(error), &self.translation) {
                    recorder.move_to(self.place(span, &Place::default()));
                }
            }
            _ => {}
        }
        match event {
            // A process keeps only the low byte.
            node::Event::End(code) => recorder.observe(node::Event::End(code & 0xff)),
            event if self.is_rust => recorder.observe_rust(event),
            node::Event::Settled(id, Some(error))
                if let Some(error) = scenario::javascript_error(error) =>
            {
                recorder.observe(node::Event::Settled(id, Some(&error)));
            }
            node::Event::Uncaught(error) if let Some(error) = scenario::javascript_error(error) => {
                recorder.observe(node::Event::Uncaught(&error));
            }
            event => recorder.observe(event),
        }
    }

    fn watch(&self, step: Step) {
        if self.is_full.get() {
            return;
        }
        let mut recorder = self.recorder.borrow_mut();
        match step {
            Step::Statement(span) | Step::Action(span) | Step::Resume(span) => {
                let place = self.place(span, recorder.place());
                recorder.move_to(place);
            }
            Step::Job(_, name) => recorder.name_next_job(name),
            Step::Internal => recorder.mark_next_internal(),
            Step::Promise(verb) => {
                recorder.name_promises(verb);
                let is_handler = ["then", "then-or-catch", "catch"].contains(&verb);
                if is_handler && self.is_caller_built_in.get() == Some(true) {
                    recorder.mark_next_internal();
                }
            }
            Step::Caller { is_built_in } => self.is_caller_built_in.set(Some(is_built_in)),
            Step::Random => recorder.record(Event::Random),
            _ => {}
        }
    }

    fn follow(&self, event: Event, span: Span) {
        if !self.is_full.get() {
            let place = self.place(span, &Place::default());
            self.recorder.borrow_mut().record_at(event, place);
        }
    }

    /// Returns the place of `span`. What has no line of its own in the translation is part of the `running` statement.
    fn place(&self, span: Span, running: &Place) -> Place {
        let js_line = self
            .translation
            .as_ref()
            .and_then(|translation| translation.line(span).or(running.js_line));
        Place {
            file: self.is_rust.then(|| self.source.name().into()),
            line: Some(self.source.line(span)),
            js_line,
        }
    }

    fn print(&self, line: Line) {
        self.is_caller_built_in.take();
        let mut recorder = self.recorder.borrow_mut();
        let text = line.text.into();
        let event = match line.stream {
            Stream::Stdout => Event::Log {
                text,
                hook: line.is_hook,
            },
            Stream::Stderr => Event::LogError { text },
        };
        // A hook prints in the middle of other code, and must not move its place.
        if line.is_hook {
            recorder.record_at(event, self.place(line.span, &Place::default()));
        } else {
            recorder.record(event);
        }
    }
}
