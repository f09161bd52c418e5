// What the parts of `Buffer` share: the class of its objects, and the names of encodings.
'use strict';

/** @typedef {import('../bindings/bytes').Encoding} Encoding */

/** The class that buffers really have. It shares its prototype with `Buffer`, whose constructor is deprecated. */
class Bytes extends Uint8Array {}

/**
 * Returns the usual name of an encoding, or `undefined` if there is no such encoding.
 * @param {unknown} name
 * @returns {Encoding | undefined}
 */
function findEncoding(name) {
  const lowered = `${name}`.toLowerCase();
  switch (lowered) {
    case 'utf8': case 'utf-8': return 'utf8';
    case 'utf16le': case 'utf-16le': case 'ucs2': case 'ucs-2': return 'utf16le';
    case 'latin1': case 'binary': return 'latin1';
    case 'ascii': case 'base64': case 'base64url': case 'hex': return lowered;
    default: return undefined;
  }
}

/**
 * Returns the usual name of an encoding, and throws if there is no such encoding.
 * @param {unknown} name
 */
function getEncoding(name) {
  const encoding = findEncoding(name);
  if (encoding !== undefined) return encoding;
  const { codedError } = require('../errors');
  const shown = typeof name === 'object' ? require('../util/format').format('%s', name) : name;
  throw codedError(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${shown}`);
}

/**
 * Returns the memory of any view or array buffer as bytes, without a copy.
 * @param {ArrayBufferView | ArrayBufferLike} source
 * @returns {Uint8Array}
 */
function bytesOf(source) {
  if (!ArrayBuffer.isView(source)) return new Uint8Array(source);
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
}

/**
 * Returns the part of some bytes from `start` to `end`, whatever their class says.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} [end]
 */
const part = (bytes, start, end) => bytesOf(bytes).subarray(start, end);

/**
 * Joins arrays of bytes into a new buffer, which is cut or filled up with zeros to `length`.
 * @param {readonly Uint8Array[]} list
 * @returns {any}
 */
function join(list, length = list.reduce((sum, bytes) => sum + bytes.byteLength, 0)) {
  const joined = new Bytes(length);
  let position = 0;
  for (const bytes of list) {
    const kept = part(bytes, 0, length - position);
    joined.set(kept, position);
    position += kept.length;
  }
  return joined;
}

/**
 * @param {any} value
 * @returns {value is Uint8Array}
 */
const isBytes = (value) => ArrayBuffer.isView(value) && value instanceof Uint8Array;

/**
 * @param {unknown} value
 * @returns {value is ArrayBufferLike}
 */
const isArrayBuffer = (value) => value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

/**
 * Throws unless the value is a buffer or a `Uint8Array`.
 * @param {unknown} value
 * @param {string} name
 */
function validateBytes(value, name) {
  if (!isBytes(value)) throw require('../errors').invalidArgType(name, ['Buffer', 'Uint8Array'], value);
}

/**
 * Makes an `ERR_BUFFER_OUT_OF_BOUNDS`.
 * @param {string} [name]
 */
function outOfBounds(name) {
  const message = name ? `"${name}" is outside of buffer bounds` : 'Attempt to access memory outside buffer bounds';
  return require('../errors').codedError(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', message);
}

module.exports = {
  Bytes, bytesOf, findEncoding, getEncoding, isArrayBuffer, isBytes, join, outOfBounds, part, validateBytes,
};
