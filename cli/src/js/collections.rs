//! Corrects `clear` of a `Map` or a `Set`, and keeps `delete` quick.
//!
//! While an iterator over it exists, Boa leaves a gap for a deleted entry, and otherwise moves all later ones. It closes
//! the gaps when the last iterator has ended or is collected, and each new iterator walks over them until then.

use boa_engine::builtins::map::ordered_map::OrderedMap;
use boa_engine::builtins::set::ordered_set::OrderedSet;
use boa_engine::object::builtins::{JsMap, JsSet};
use boa_engine::{Context, JsObject, JsResult, JsValue};

use super::{native, watchdog};

/// Fewer entries are quick to move.
const MANY_ENTRIES: usize = 512;
/// Fewer gaps are quick to walk over.
const MANY_GAPS: usize = 2048;

/// Wraps the methods.
pub fn install(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    let (map, set) = (classes.map().prototype(), classes.set().prototype());
    native::wrap_method(&map, "clear", clear_map, context)?;
    native::wrap_method(&set, "clear", clear_set, context)?;
    native::wrap_method(&map, "delete", delete, context)?;
    native::wrap_method(&set, "delete", delete, context)
}

/// Deletes the entries one by one, from the last. Boa would let an iterator miss those that are added next.
fn clear_map(
    boas: &JsObject,
    this: &JsValue,
    _: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let object = this.as_object();
    let Some(mut map) = object
        .as_ref()
        .and_then(JsObject::downcast_mut::<OrderedMap<JsValue>>)
    else {
        return boas.call(this, &[], context);
    };
    // It stops at the oldest entry, since the gaps before that may be many.
    let entries = (0..map.full_len())
        .rev()
        .filter_map(|index| map.get_index(index));
    let keys: Vec<_> = entries
        .take(map.len())
        .map(|(key, _)| key.clone())
        .collect();
    for key in &keys {
        map.remove(key);
    }
    Ok(JsValue::undefined())
}

/// Does what [`clear_map`] does, for a `Set`.
fn clear_set(
    boas: &JsObject,
    this: &JsValue,
    _: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let object = this.as_object();
    let Some(mut set) = object
        .as_ref()
        .and_then(JsObject::downcast_mut::<OrderedSet>)
    else {
        return boas.call(this, &[], context);
    };
    let entries = (0..set.full_len())
        .rev()
        .filter_map(|index| set.get_index(index));
    let values: Vec<_> = entries.take(set.len()).cloned().collect();
    for value in &values {
        set.delete(value);
    }
    Ok(JsValue::undefined())
}

/// Deletes an entry, and has a large collection leave gaps until they are worth closing.
fn delete(
    boas: &JsObject,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let was_there = boas.call(this, arguments, context)?;
    let Some(object) = this.as_object().filter(|_| was_there.to_boolean()) else {
        return Ok(was_there);
    };
    let of_map = object
        .downcast_ref::<OrderedMap<JsValue>>()
        .map(|it| (it.len(), it.full_len()));
    let of_set = object
        .downcast_ref::<OrderedSet>()
        .map(|it| (it.len(), it.full_len()));
    let (entries, places) = of_map.or(of_set).unwrap_or_default();
    let gaps = places - entries;
    if gaps == 0 && entries >= MANY_ENTRIES {
        // Nothing keeps this iterator, so there are gaps until the next collection.
        match of_map {
            Some(_) => drop(JsMap::from_object(object)?.keys(context)?),
            None => drop(JsSet::from_object(object).map(|set| set.keys(context))),
        }
    } else if gaps >= MANY_GAPS.max(watchdog::memory().0.isqrt()) && gaps.is_power_of_two() {
        // By now, walking over the gaps may have taken as long as a collection does.
        boa_gc::force_collect();
    }
    Ok(was_there)
}
