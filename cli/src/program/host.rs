//! What a running program can ask of the tool that runs it.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::rc::Rc;

use phaseloop::lab::trace::Event;
use phaseloop::node::process;

use super::{Limit, Limits, Line, Mistake, Mistakes, Source, Span, Step, Stopped};

/// The exit code of a run that the tool has stopped.
const STOPPED: i32 = 2;

type Print = Box<dyn FnMut(Line) -> io::Result<()>>;

/// Takes the events that follow a program's code, each with its place.
pub(super) type Follower = Box<dyn Fn(Event, Span)>;

/// The tool's side of one run: it takes the program's output and steps, and can stop it.
///
/// Stopping ends the run, and returns. A program asks [`process::has_ended`] and then returns too; nothing that it
/// prints or shows on the way out is passed on.
pub struct Host {
    source: Source,
    limits: Limits,
    time_mask: Option<Rc<str>>,
    watcher: Option<Box<dyn Fn(Step)>>,
    follower: Option<Follower>,
    /// Set if a translation runs in the program's place.
    span_map: OnceCell<Box<dyn Fn(Span) -> Option<Span>>>,
    last_mapped: Cell<Span>,
    print: RefCell<Print>,
    /// Whether the tool takes the beginning of a line before its end is known.
    pub(crate) is_unbuffered: bool,
    printed_bytes: Cell<u64>,
    has_used_randomness: Rc<Cell<bool>>,
    stopped: RefCell<Option<Stopped>>,
}

impl Host {
    pub(super) fn new(
        source: Source,
        limits: Limits,
        time_mask: Option<Rc<str>>,
        watcher: Option<Box<dyn Fn(Step)>>,
        follower: Option<Follower>,
        has_used_randomness: Rc<Cell<bool>>,
        print: Print,
    ) -> Host {
        Host {
            source,
            limits,
            time_mask,
            watcher,
            follower,
            span_map: OnceCell::new(),
            last_mapped: Cell::default(),
            print: RefCell::new(print),
            is_unbuffered: false,
            printed_bytes: Cell::new(0),
            has_used_randomness,
            stopped: RefCell::new(None),
        }
    }

    /// Returns the program's own text, also where a translation runs in its place.
    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    /// Returns the limits of this run. The host enforces the one on output, and the program the others.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Returns what to print in place of the time, if the tool compares outputs.
    pub fn time_mask(&self) -> Option<&str> {
        self.time_mask.as_deref()
    }

    /// Tells the tool what the program is about to do.
    pub fn show_step(&self, step: Step) {
        if let Some(watcher) = &self.watcher
            && !process::has_ended()
        {
            watcher(step.map_span(|span| self.own_span(span)));
        }
    }

    /// Returns whether the tool wants to see calls and variables. Reporting them takes time.
    pub fn follows_code(&self) -> bool {
        self.follower.is_some()
    }

    /// Tells a tool that [follows the code](Self::follows_code) of a call, a statement or the like.
    pub fn show_code(&self, event: Event, span: Span) {
        if let Some(follower) = &self.follower
            && !process::has_ended()
        {
            follower(event, span);
        }
    }

    /// Says that a translation runs, whose spans `map` turns into the program's own.
    pub(crate) fn map_spans(&self, map: impl Fn(Span) -> Option<Span> + 'static) {
        self.span_map.get_or_init(|| Box::new(map));
    }

    /// Returns the program's own span. Code that only the translation has is part of what ran last.
    pub(crate) fn own_span(&self, span: Span) -> Span {
        let Some(map) = self.span_map.get() else {
            return span;
        };
        self.last_mapped.update(|last| map(span).unwrap_or(last));
        self.last_mapped.get()
    }

    /// Prints a line. It stops the run if that passes the limit on output, or fails.
    pub fn print(&self, line: Line) {
        if process::has_ended() {
            return;
        }
        self.printed_bytes
            .update(|bytes| bytes + (line.text.len() + line.ending().len()) as u64);
        if self.printed_bytes.get() > self.limits.output {
            return self.refuse(Limit::Output.passed(&self.limits).at(line.span));
        }
        let span = self.own_span(line.span);
        let printed = self.print.borrow_mut()(Line { span, ..line });
        if let Err(error) = printed {
            self.stop(Stopped::Output(error));
        }
    }

    /// Stops the run because of `mistake`, unless it has ended already.
    pub fn refuse(&self, mistake: Mistake) {
        self.refuse_in(self.source.clone(), mistake);
    }

    /// Like [`refuse`](Self::refuse), for a mistake in another file of the program.
    pub fn refuse_in(&self, mut source: Source, mut mistake: Mistake) {
        if self.span_map.get().is_some() {
            source = self.source.clone();
            mistake.span = mistake.span.map(|span| self.own_span(span));
        }
        self.stop(Stopped::Refused(Mistakes::new(source, vec![mistake])));
    }

    /// Counts a run that has ended by itself as refused.
    pub fn refuse_afterwards(&self, source: Source, mistake: Mistake) {
        let mistakes = Mistakes::new(source, vec![mistake]);
        self.stopped
            .borrow_mut()
            .get_or_insert(Stopped::Refused(mistakes));
    }

    /// Returns whether the tool wants to see the steps.
    pub fn is_watched(&self) -> bool {
        self.watcher.is_some()
    }

    /// Tells the tool, once, that the program has taken a random number.
    pub fn note_randomness(&self) {
        if !self.has_used_randomness.replace(true) {
            self.show_step(Step::Random);
        }
    }

    fn stop(&self, reason: Stopped) {
        if !process::has_ended() {
            self.stopped.replace(Some(reason));
            process::abort_run(STOPPED);
        }
    }

    pub(super) fn take_stopped(&self) -> Option<Stopped> {
        self.stopped.take()
    }
}
