//! A JavaScript stream as a host of the library's state machine.
//!
//! Each thing that the machine asks for is a method of the stream's `Core`, in modules/stream/core.js, or of
//! one of its two sides.

use std::rc::Rc;

use boa_engine::{
    Context, JsData, JsNativeError, JsObject, JsResult, JsString, JsValue, js_string,
};
use boa_gc::{Finalize, Trace};
use phaseloop::node;
use phaseloop::node::stream::state::readable::{ReadEvent, ReadHost};
use phaseloop::node::stream::state::writable::{WriteEvent, WriteHost};
use phaseloop::node::stream::state::{Host, State, Step};

use crate::js::held::Held;
use crate::js::{engine, thrown, ticks};

/// The data of the object that JavaScript has for a [`State`].
#[derive(Trace, Finalize, JsData)]
pub struct StateData(#[unsafe_ignore_trace] Rc<State>);

impl StateData {
    /// Makes the object for a new stream.
    pub fn create() -> JsObject {
        JsObject::from_proto_and_data(None, StateData(Rc::new(State::new(0))))
    }

    /// Returns the state behind such an object.
    pub fn state_of(value: &JsValue) -> JsResult<Rc<State>> {
        let state = value
            .as_object()
            .and_then(|object| Some(object.downcast_ref::<StateData>()?.0.clone()));
        state.ok_or_else(|| JsNativeError::typ().with_message("not a stream").into())
    }
}

/// Which of a stream's three objects has a method.
#[derive(Clone, Copy)]
pub enum Part {
    Core,
    Reader,
    Writer,
}

/// A stream of the program's.
#[derive(Clone)]
pub struct JsStream {
    core: Held,
    state: Rc<State>,
}

impl JsStream {
    /// Returns the stream of a `Core`.
    pub fn of(core: &JsValue, context: &mut Context) -> JsResult<JsStream> {
        let state = core.to_object(context)?.get(js_string!("state"), context)?;
        Ok(JsStream {
            core: Held::new(core.clone()),
            state: StateData::state_of(&state)?,
        })
    }

    /// Calls a method of one of its parts.
    pub fn call(&self, part: Part, method: JsString, arguments: &[JsValue]) -> Step<Self, JsValue> {
        engine::enter(|context| {
            let core = self.core.get().to_object(context)?;
            let this = match part {
                Part::Core => core.into(),
                Part::Reader => core.get(js_string!("reader"), context)?,
                Part::Writer => core.get(js_string!("writer"), context)?,
            };
            let method = this.to_object(context)?.get(method, context)?;
            method.to_object(context)?.call(&this, arguments, context)
        })
    }

    /// Calls a method that returns nothing.
    pub fn tell(&self, part: Part, method: JsString, arguments: &[JsValue]) -> Step<Self> {
        self.call(part, method, arguments).map(drop)
    }

    fn ask(&self, part: Part, method: JsString) -> Step<Self, bool> {
        Ok(self.call(part, method, &[])?.to_boolean())
    }

    fn emit(&self, event: JsString) -> Step<Self> {
        self.tell(Part::Core, js_string!("report"), &[event.into()])
    }
}

/// Returns a length or an index, and zero for what is no number.
pub fn to_count(value: &JsValue) -> usize {
    value.as_number().map_or(0, |number| number as usize)
}

/// Returns the first argument of a callback in Node's style.
fn error_or_null(error: Option<&Held>) -> JsValue {
    error.map_or(JsValue::null(), Held::get)
}

impl Host for JsStream {
    type Error = Held;
    type Thrown = node::Error;

    fn state(&self) -> &State {
        &self.state
    }

    fn in_tick(&self, step: impl FnOnce(&Self) -> Step<Self> + 'static) {
        let stream = self.clone();
        let queued = engine::with_context(|context| {
            ticks::queue(move || step(&stream), context)
                .map_err(|error| thrown::from_js(error, context))
        });
        if let Err(error) = queued {
            node::throw_uncaught(error);
        }
    }

    fn keep_error(&self, error: &Held) -> Step<Self> {
        self.tell(Part::Core, js_string!("keepError"), &[error.get()])
    }

    fn call_destroy(&self, error: Option<Held>) -> Step<Self> {
        let error = error.as_ref().map(Held::get);
        self.tell(Part::Core, js_string!("callDestroy"), error.as_slice())
    }

    fn release(&self, open_error: Option<Held>) -> Step<Self> {
        let error = error_or_null(open_error.as_ref());
        self.tell(Part::Core, js_string!("release"), &[error])
    }

    fn start(&self) -> Step<Self> {
        self.tell(Part::Core, js_string!("start"), &[])
    }

    fn report_error(&self, error: Held) -> Step<Self> {
        self.tell(Part::Core, js_string!("reportError"), &[error.get()])
    }

    fn report_close(&self) -> Step<Self> {
        self.tell(Part::Core, js_string!("reportClose"), &[])
    }

    fn has_waiting_writes(&self) -> Step<Self, bool> {
        self.ask(Part::Core, js_string!("hasWaitingWrites"))
    }

    fn fail_waiting_writes(&self) -> Step<Self> {
        self.tell(Part::Writer, js_string!("failWaitingWrites"), &[])
    }
}

impl ReadHost for JsStream {
    fn call_source(&self) -> Step<Self> {
        self.tell(Part::Reader, js_string!("callSource"), &[])
    }

    fn next_length(&self) -> Step<Self, usize> {
        let length = self.call(Part::Reader, js_string!("nextLength"), &[])?;
        Ok(to_count(&length))
    }

    fn emit_next(&self) -> Step<Self, bool> {
        self.ask(Part::Reader, js_string!("emitNext"))
    }

    fn prefetch(&self) -> Step<Self> {
        self.tell(Part::Reader, js_string!("prefetch"), &[])
    }

    fn report_read(&self, event: ReadEvent) -> Step<Self> {
        self.emit(match event {
            ReadEvent::Pause => js_string!("pause"),
            ReadEvent::Resume => js_string!("resume"),
            ReadEvent::Readable => js_string!("readable"),
            ReadEvent::End => js_string!("end"),
        })
    }

    fn after_end(&self) -> Step<Self> {
        self.tell(Part::Reader, js_string!("afterEnd"), &[])
    }

    fn is_data_heard(&self) -> Step<Self, bool> {
        self.ask(Part::Reader, js_string!("isDataHeard"))
    }

    fn is_readable_heard(&self) -> Step<Self, bool> {
        self.ask(Part::Reader, js_string!("isReadableHeard"))
    }
}

impl WriteHost for JsStream {
    type Callback = Held;

    fn next_write_length(&self) -> Step<Self, Option<usize>> {
        let length = self.call(Part::Writer, js_string!("nextWriteLength"), &[])?;
        Ok((!length.is_undefined()).then(|| to_count(&length)))
    }

    fn write_next(&self) -> Step<Self> {
        self.tell(Part::Writer, js_string!("writeNext"), &[])
    }

    fn call_final(&self) -> Step<Self> {
        self.tell(Part::Writer, js_string!("callFinal"), &[])
    }

    fn call_back(&self, callback: &mut Held, error: Option<&Held>) -> Step<Self> {
        let arguments = [callback.get(), error_or_null(error)];
        self.tell(Part::Writer, js_string!("callBack"), &arguments)
    }

    fn call_end_callbacks(&self, error: Option<&Held>) -> Step<Self> {
        let error = error_or_null(error);
        self.tell(Part::Writer, js_string!("callEndCallbacks"), &[error])
    }

    fn report_write(&self, event: WriteEvent) -> Step<Self> {
        self.emit(match event {
            WriteEvent::Drain => js_string!("drain"),
            WriteEvent::Prefinish => js_string!("prefinish"),
            WriteEvent::Finish => js_string!("finish"),
        })
    }

    /// The address serves, since the collector moves nothing and the waiting tick keeps the function alive.
    fn identity(callback: &Held) -> Option<usize> {
        let function = callback.get().as_object()?;
        Some(std::ptr::from_ref(function.as_ref()).addr())
    }
}
