//! Counts the work of the built-in functions whose time grows with their data, since they pass no markers.

use std::time::Duration;

use boa_engine::object::builtins::JsTypedArray;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, js_string};

use crate::js::{engine, native};
use crate::program::Step;

/// The engine fills, joins or copies so many elements in the time of a step.
const ELEMENTS_PER_STEP: u64 = 2;
/// What a sort is allowed for each comparison: the call, a test and a `return`.
const STEPS_PER_COMPARISON: u64 = 3;

/// Has the methods of typed arrays that visit each element charged, as those of arrays are.
pub fn install(context: &mut Context) -> JsResult<()> {
    let prototype = context
        .intrinsics()
        .constructors()
        .typed_array()
        .prototype();
    for name in ["filter", "forEach", "join", "map", "reduce", "sort"] {
        let wrapper = move |method: &JsObject,
                            this: &JsValue,
                            arguments: &[JsValue],
                            context: &mut Context| {
            let result = method.call(this, arguments, context)?;
            let length = JsTypedArray::from_object(this.to_object(context)?)?.length(context)?;
            charge(name, length as u64);
            Ok(result)
        };
        native::wrap_method(&prototype, name, wrapper, context)?;
    }
    Ok(())
}

/// Counts the steps of a call of the function `name`, before it has spent any time on them.
pub fn before(name: &str, this: &JsValue, arguments: &[JsValue]) -> JsResult<()> {
    let elements = match name {
        "fill" | "join" => length_of(this),
        "from" => length_of(arguments.get_or_undefined(0)),
        "concat" => {
            let arrays = arguments.iter().chain([this]).filter(|it| is_array(it));
            arrays.map(length_of).sum()
        }
        "sort" | "toSorted" => {
            let length = length_of(this);
            // A sort ends, however many comparisons it calls.
            let comparisons = length.saturating_mul(length.max(1).ilog2().into());
            engine::with(|engine| {
                engine
                    .budget
                    .allow_once(comparisons.saturating_mul(STEPS_PER_COMPARISON))
            });
            length
        }
        _ => return Ok(()),
    };
    spend(elements / ELEMENTS_PER_STEP)
}

/// Counts the steps of spreading `value` into an array. Each element passes through an iterator, which is slow.
pub fn before_spread(value: &JsValue) -> JsResult<()> {
    spend(length_of(value).saturating_mul(2))
}

/// Counts `steps` at once, against the limit and against the budget of a search.
pub fn spend(steps: u64) -> JsResult<()> {
    engine::with(|engine| {
        // After its end, the modules still format the error of a run.
        if steps == 0 || engine.check_running().is_err() {
            return Ok(());
        }
        engine.host.show_step(Step::Bulk(steps));
        engine.spend_more(steps);
        engine.check_running()
    })
}

/// Charges the time that Node takes for a call of the function `name`.
pub fn after(name: &str, this: &JsValue, arguments: &[JsValue], result: &JsValue) {
    // The value whose length says how much work it was.
    let measure = match name {
        "from" | "split" | "stringify" => result,
        "parse" => arguments.get_or_undefined(0),
        _ => this,
    };
    charge(name, length_of(measure));
}

/// Charges for a call of the function `name` on so many elements or characters.
fn charge(name: &str, length: u64) {
    let each_ns = match name {
        "stringify" => 2,
        "fill" => 4,
        "parse" => 7,
        "forEach" | "reduce" => 15,
        "filter" | "map" => 20,
        "split" => 30,
        "from" => 50,
        "join" => 70,
        "sort" | "toSorted" => 400,
        _ => return,
    };
    let cost = Duration::from_nanos(length.saturating_mul(each_ns));
    engine::with(|engine| engine.clock.charge(cost));
}

fn is_array(value: &JsValue) -> bool {
    value.as_object().as_ref().is_some_and(JsObject::is_array)
}

/// Returns the length of a string or an array, or else 0. It runs none of the program's code.
fn length_of(value: &JsValue) -> u64 {
    let of_array = || native::own_value(&value.as_object()?, js_string!("length"))?.as_number();
    match value.as_string() {
        Some(text) => text.len() as u64,
        // No array is longer. A built-in function throws for such a length, which a program can catch.
        None => of_array()
            .filter(|&it| it <= u32::MAX.into())
            .unwrap_or(0.0) as u64,
    }
}
