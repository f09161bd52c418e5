//! A JavaScript function that waits in one of the loop's queues.

use boa_engine::{Context, JsError, JsObject, JsResult, JsString, JsValue};
use phaseloop::node;

use super::held::Held;
use super::timing::cost;
use super::{engine, modules};
use crate::program::{self, Work};

/// A function with its arguments, counted against the run's limits while it waits.
pub struct Callback {
    function: Held,
    arguments: Vec<Held>,
    ticket: Ticket,
}

impl Callback {
    /// Holds `function` for later. It throws Node's error if that is no function.
    pub fn new(
        function: &JsValue,
        arguments: &[JsValue],
        work: Work,
        context: &mut Context,
    ) -> JsResult<Callback> {
        let function = require_function(function, "callback", context)?;
        Ok(Callback {
            function: Held::new(function),
            arguments: arguments.iter().cloned().map(Held::new).collect(),
            ticket: ticket(work),
        })
    }

    /// Calls it from the loop, with the arguments that it was given.
    pub fn call(&self, this: &JsValue) -> node::Result {
        let arguments: Vec<_> = self.arguments.iter().map(Held::get).collect();
        self.call_with(this, &arguments)
    }

    /// Calls it from the loop, with these arguments.
    pub fn call_with(&self, this: &JsValue, arguments: &[JsValue]) -> node::Result {
        self.ticket.redeem();
        let function = self.function.get().as_object().expect("checked in `new`");
        engine::enter(|context| function.call(this, arguments, context).map(drop))
    }
}

/// A waiting callback's place in the run's limits, and in the order of ids.
pub struct Ticket {
    counted: program::Ticket,
    work: Work,
    /// The last async id that was given out before it was queued.
    last_id: f64,
}

impl Ticket {
    /// Notes that the callback begins.
    pub fn redeem(&self) {
        self.counted.redeem();
        engine::with(|engine| {
            engine.promises.waiters.end_reaction();
            engine.resources.note_callback(self.work, self.last_id);
        });
    }
}

/// Counts one more waiting callback, and charges the time that Node takes to queue and run one.
pub fn ticket(work: Work) -> Ticket {
    let takes_a_turn = work >= Work::Close;
    engine::with(|engine| {
        if takes_a_turn {
            engine.clock.note_turn();
        }
        engine
            .clock
            .charge(if takes_a_turn { cost::TURN } else { cost::JOB });
        Ticket {
            counted: engine.budget.ticket(work),
            work,
            last_id: engine.resources.last_id(),
        }
    })
}

/// Returns `value` as a function, or throws Node's error for the argument of this name.
pub fn require_function(value: &JsValue, name: &str, context: &mut Context) -> JsResult<JsObject> {
    if let Some(function) = value.as_callable() {
        return Ok(function);
    }
    let arguments = [
        JsString::from(name).into(),
        JsString::from("function").into(),
        value.clone(),
    ];
    let error = modules::call("errors", "invalidArgType", &arguments, context)?;
    Err(JsError::from_opaque(error))
}
