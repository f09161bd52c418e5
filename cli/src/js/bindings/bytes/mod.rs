//! What `Buffer` does to many bytes at once, and how bytes pass between JavaScript and Rust.

mod encodings;
mod numbers;

use boa_engine::object::builtins::{AlignedVec, JsArrayBuffer, JsSharedArrayBuffer, JsTypedArray};
use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsString, JsValue};

use crate::js::native;

pub fn make(context: &Context) -> JsObject {
    native::object(
        &[
            ("encode", 2, encode),
            ("decode", 2, decode),
            ("compare", 2, compare),
            ("find", 4, find),
            ("isUtf8", 1, is_utf8),
            ("detach", 1, detach),
            ("addNumberMethods", 1, numbers::add_methods),
        ],
        context,
    )
}

/// Calls `read` with the bytes of a typed array.
pub fn with_bytes<R>(
    value: &JsValue,
    context: &mut Context,
    read: impl FnOnce(&[u8]) -> R,
) -> JsResult<R> {
    let array = JsTypedArray::from_object(value.to_object(context)?)?;
    let start = array.byte_offset(context)?;
    let range = start..start + array.byte_length(context)?;
    let memory = array.buffer(context)?.to_object(context)?;
    let Ok(buffer) = JsArrayBuffer::from_object(memory.clone()) else {
        return Ok(read(
            &JsSharedArrayBuffer::from_object(memory)?.to_vec()[range],
        ));
    };
    // A buffer that has been transferred has no bytes.
    let bytes = buffer.data();
    Ok(read(&bytes.as_deref().unwrap_or_default()[range]))
}

/// Returns a copy of the bytes of a typed array.
pub fn bytes_of(value: &JsValue, context: &mut Context) -> JsResult<Vec<u8>> {
    with_bytes(value, context, <[u8]>::to_vec)
}

/// Makes an `ArrayBuffer` with these bytes.
pub fn array_buffer(bytes: &[u8], context: &mut Context) -> JsResult<JsValue> {
    Ok(JsArrayBuffer::from_byte_block(AlignedVec::from_slice(0, bytes), context)?.into())
}

fn encode(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let text = arguments.get_or_undefined(0).to_string(context)?;
    // Where a character stands for one byte, Node looks only at its low one.
    let low_bytes = || text.iter().map(|unit| unit as u8).collect::<Vec<_>>();
    let bytes = match native::text(arguments.get_or_undefined(1), context)?.as_str() {
        "utf8" => text.to_std_string_lossy().into_bytes(),
        "utf16le" => text.iter().flat_map(u16::to_le_bytes).collect(),
        "latin1" | "ascii" => low_bytes(),
        "base64" | "base64url" => encodings::from_base64(&low_bytes()),
        "hex" => encodings::from_hex(&low_bytes()),
        _ => return Err(JsNativeError::typ().into()),
    };
    array_buffer(&bytes, context)
}

fn decode(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let encoding = native::text(arguments.get_or_undefined(1), context)?;
    let of_units = |units: Vec<u16>| JsString::from(&units[..]);
    with_bytes(arguments.get_or_undefined(0), context, |bytes| {
        let text = match encoding.as_str() {
            "utf8" => JsString::from(&*String::from_utf8_lossy(bytes)),
            "utf16le" => {
                let (pairs, _) = bytes.as_chunks();
                of_units(pairs.iter().copied().map(u16::from_le_bytes).collect())
            }
            "latin1" => of_units(bytes.iter().copied().map(u16::from).collect()),
            "ascii" => of_units(bytes.iter().map(|byte| u16::from(byte & 0x7f)).collect()),
            "base64" => encodings::to_base64(bytes, false).into(),
            "base64url" => encodings::to_base64(bytes, true).into(),
            "hex" => encodings::to_hex(bytes).into(),
            _ => return Err(JsNativeError::typ().into()),
        };
        Ok(text.into())
    })?
}

fn compare(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let second = bytes_of(arguments.get_or_undefined(1), context)?;
    with_bytes(arguments.get_or_undefined(0), context, |first| {
        (first.cmp(&second) as i32).into()
    })
}

fn find(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let needle = bytes_of(arguments.get_or_undefined(1), context)?;
    let step = arguments.get_or_undefined(2).to_u32(context)? as usize;
    let wants_last = arguments.get_or_undefined(3).to_boolean();
    with_bytes(arguments.get_or_undefined(0), context, |haystack| {
        let places = haystack
            .len()
            .saturating_add(1)
            .saturating_sub(needle.len());
        let mut places = (0..places).step_by(step.max(1));
        let matches = |&place: &usize| haystack[place..].starts_with(&needle);
        let found = if wants_last {
            places.rfind(matches)
        } else {
            places.find(matches)
        };
        found.map_or(JsValue::from(-1), JsValue::from)
    })
}

fn is_utf8(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    with_bytes(arguments.get_or_undefined(0), context, |bytes| {
        str::from_utf8(bytes).is_ok().into()
    })
}

fn detach(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let buffer = JsArrayBuffer::from_object(arguments.get_or_undefined(0).to_object(context)?)?;
    buffer.detach(&JsValue::undefined())?;
    Ok(JsValue::undefined())
}

/// Returns whether `value` is a buffer that has been transferred.
pub fn is_detached(value: &JsValue) -> bool {
    let buffer = value
        .as_object()
        .and_then(|object| JsArrayBuffer::from_object(object).ok());
    buffer.is_some_and(|buffer| buffer.data().is_none())
}
