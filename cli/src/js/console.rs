//! Standard output and standard error, and the methods of `console` that only print.

use std::cell::{Cell, RefCell};

use boa_engine::{Context, JsObject, JsResult, JsString, JsValue, js_string};
use phaseloop::lab::trace::Event;

use super::engine::{self, Engine};
use super::held::Held;
use super::timing::cost;
use super::{modules, native, resources, steps};
use crate::program::{Line, Stream};

/// What a run has written that is not a whole line yet.
#[derive(Default)]
pub struct Output {
    partial_lines: RefCell<[String; 2]>,
    writes: Cell<u32>,
    has_formatted: Cell<bool>,
}

impl Output {
    /// Writes `text`, and charges the time that Node takes for it.
    pub fn write(&self, engine: &Engine, stream: Stream, text: &str) {
        let mut partial = std::mem::take(&mut self.partial_lines.borrow_mut()[stream as usize]);
        match text.rsplit_once('\n') {
            Some((lines, rest)) => {
                partial.push_str(lines);
                print(engine, stream, &partial, true);
                partial = rest.into();
            }
            None => partial.push_str(text),
        }
        // A line that never ends must still come up against the limit on output.
        let is_too_long = partial.len() as u64 > engine.host.limits().output;
        if is_too_long || (engine.host.is_unbuffered && !partial.is_empty()) {
            print(engine, stream, &std::mem::take(&mut partial), false);
        }
        self.partial_lines.borrow_mut()[stream as usize] = partial;
        match self.writes.replace(self.writes.get().saturating_add(1)) {
            0 => {
                // The time passes at once, so that a trace shows it at this line.
                engine
                    .host
                    .show_code(Event::FirstPrint, engine.budget.place());
                engine.clock.charge_module("net");
                engine.clock.charge(cost::FIRST_PRINT);
                engine.clock.settle();
            }
            1 => engine.clock.charge(cost::SECOND_PRINT),
            _ => engine.clock.charge(cost::PRINT),
        }
    }

    /// Prints what is left at the end of the run.
    pub fn flush(&self, engine: &Engine) {
        let [stdout, stderr] = self.partial_lines.take();
        for (stream, text) in [(Stream::Stdout, stdout), (Stream::Stderr, stderr)] {
            if !text.is_empty() {
                print(engine, stream, &text, false);
            }
        }
    }
}

fn print(engine: &Engine, stream: Stream, text: &str, has_newline: bool) {
    engine.host.print(Line {
        text,
        has_newline,
        stream,
        span: engine.budget.place(),
        is_hook: engine.resources.is_in_hook(),
    });
}

/// Writes `text` for a native function.
pub fn write(stream: Stream, text: &str, context: &mut Context) -> JsResult<()> {
    engine::lend(context, || {
        engine::with(|engine| engine.output.write(engine, stream, text))
    })
}

/// Returns the stream that has this descriptor.
pub fn stream_of(descriptor: &JsValue) -> Stream {
    match descriptor.as_i32() {
        Some(2) => Stream::Stderr,
        _ => Stream::Stdout,
    }
}

/// The global console, and the JavaScript that its lines pass through once a program has had it loaded.
#[derive(Default)]
pub struct Console {
    object: RefCell<Option<Held>>,
    line_writer: RefCell<Option<Held>>,
    streams: RefCell<[Option<Held>; 2]>,
}

impl Console {
    /// Returns the object that [`new_console`] made.
    pub fn object(&self) -> JsValue {
        self.object
            .borrow()
            .as_ref()
            .map(Held::get)
            .unwrap_or_default()
    }

    /// Sets the function that indents a line within the open groups, and writes it.
    pub fn set_line_writer(&self, writer: Held) {
        self.line_writer.replace(Some(writer));
    }

    /// Sets the object, `process.stdout` or `process.stderr`, whose `write` takes the console's text.
    pub fn set_stream(&self, stream: Stream, object: Held) {
        self.streams.borrow_mut()[stream as usize] = Some(object);
    }
}

/// Writes the console's `text`. Until a program has seen the stream's object, it cannot tell that there is none.
pub fn write_through_stream(stream: Stream, text: &str, context: &mut Context) -> JsResult<()> {
    let object = engine::with(|engine| engine.console.streams.borrow()[stream as usize].clone());
    resources::open_output(stream, context)?;
    if let Some(object) = object.as_ref().map(Held::get) {
        let method = object
            .to_object(context)?
            .get(js_string!("write"), context)?;
        if let Some(method) = method.as_callable() {
            method.call(&object, &[JsString::from(text).into()], context)?;
        }
    } else {
        write(stream, text, context)?;
    }
    resources::follow_console_write(stream, context)
}

/// Makes `console`, with the methods that need no module.
pub fn new_console(context: &Context) -> JsObject {
    let console = native::object(
        &[
            ("log", 0, log),
            ("info", 0, log),
            ("debug", 0, log),
            ("warn", 0, log_error),
            ("error", 0, log_error),
        ],
        context,
    );
    engine::with(|engine| {
        engine
            .console
            .object
            .replace(Some(Held::new(console.clone())))
    });
    console
}

fn log(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    print_line(Stream::Stdout, arguments, context)
}

fn log_error(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    print_line(Stream::Stderr, arguments, context)
}

fn print_line(stream: Stream, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let is_one_string = matches!(arguments, [text] if text.is_string());
    if !is_one_string && !engine::with(|engine| engine.output.has_formatted.replace(true)) {
        engine::with(|engine| engine.clock.charge(cost::FIRST_FORMAT));
        // Node asks standard error whether it has colours.
        resources::open_output(Stream::Stderr, context)?;
    }
    let mut line = if arguments
        .iter()
        .all(|value| prints_as_itself(value, arguments.len()))
    {
        let words = arguments.iter().map(|value| native::text(value, context));
        words.collect::<JsResult<Vec<_>>>()?.join(" ")
    } else {
        engine::with(|engine| engine.spend_more(steps::FORMATTED_LINE));
        let formatted = modules::call("util/format", "format", arguments, context)?;
        native::text(&formatted, context)?
    };
    if let Some(writer) = engine::with(|engine| engine.console.line_writer.borrow().clone()) {
        let arguments = [(stream as i32 + 1).into(), JsString::from(line).into()];
        writer
            .get()
            .to_object(context)?
            .call(&JsValue::undefined(), &arguments, context)?;
    } else {
        line.push('\n');
        write_through_stream(stream, &line, context)?;
    }
    Ok(JsValue::undefined())
}

/// Returns whether `util.format` would only convert `value` to text. Loading it takes longer than a usual run.
fn prints_as_itself(value: &JsValue, argument_count: usize) -> bool {
    if let Some(text) = value.as_string() {
        return argument_count == 1 || !text.contains(b'%');
    }
    if let Some(number) = value.as_number() {
        return number != 0.0 || number.is_sign_positive();
    }
    value.is_boolean() || value.is_null_or_undefined()
}
