// The `buffer` module: how buffers are made. Their methods are in the files beside this one.
//
// Node cuts small buffers from a shared pool, and leaves "unsafe" ones as it found them. Here each has memory of its
// own, which starts as zeros.
'use strict';

const native = require('../bindings/bytes');
const { codedError, invalidArgType, validateArray, validateInteger, validateNumber } = require('../errors');
const {
  Bytes, bytesOf, findEncoding, getEncoding, isArrayBuffer, isBytes, join, outOfBounds, validateBytes,
} = require('./bytes');
const { methods, printing } = require('./methods');

const MAX_LENGTH = Number.MAX_SAFE_INTEGER;
const MAX_STRING_LENGTH = 536870888;

let hasWarned = false;

/**
 * Makes a buffer in the old way, which guesses between `alloc` and `from`.
 * @type {any}
 */
const Buffer = function Buffer(/** @type {any} */ value, /** @type {any} */ encoding, /** @type {any} */ length) {
  if (!hasWarned) {
    hasWarned = true;
    const message = 'Buffer() is deprecated due to security and usability issues. Please use the Buffer.alloc(), ' +
      'Buffer.allocUnsafe(), or Buffer.from() methods instead.';
    process.emitWarning(message, 'DeprecationWarning', 'DEP0005');
  }
  if (typeof value !== 'number') return from(value, encoding, length);
  if (typeof encoding === 'string') throw invalidArgType('string', 'string', value);
  return allocate(value);
};

/**
 * @param {number} size
 * @returns {any}
 */
function allocate(size) {
  validateNumber(size, 'size', 0, MAX_LENGTH);
  return new Bytes(size);
}

/**
 * Makes a buffer from a string or a list of numbers, or over the memory of an array buffer.
 * @param {any} value
 * @param {any} [encodingOrOffset]
 * @param {any} [length]
 * @returns {any}
 */
function from(value, encodingOrOffset, length) {
  if (typeof value === 'string') {
    const isNamed = typeof encodingOrOffset === 'string' && encodingOrOffset !== '';
    return new Bytes(native.encode(value, isNamed ? getEncoding(encodingOrOffset) : 'utf8'));
  }
  if (isArrayBuffer(value)) return viewOf(value, encodingOrOffset, length);
  if (typeof value === 'object' && value !== null) {
    const inner = value.valueOf?.();
    if (inner !== value && (typeof inner === 'string' || (typeof inner === 'object' && inner !== null))) {
      return from(inner, encodingOrOffset, length);
    }
    if (value.length !== undefined || isArrayBuffer(value.buffer)) return copyOf(value);
    if (value.type === 'Buffer' && Array.isArray(value.data)) return copyOf(value.data);
    const text = value[Symbol.toPrimitive]?.('string');
    if (typeof text === 'string') return from(text, encodingOrOffset);
  }
  throw invalidArgType('first argument', ['string', 'Buffer', 'ArrayBuffer', 'Array', 'Array-like Object'], value);
}

/** @param {ArrayLike<number>} list */
function copyOf(list) {
  if (typeof list.length !== 'number' || !(list.length > 0)) return new Bytes(0);
  const buffer = new Bytes(list.length);
  buffer.set(list);
  return buffer;
}

/**
 * @param {any} memory
 * @param {unknown} offset
 * @param {unknown} length
 */
function viewOf(memory, offset, length) {
  const start = Number(offset) || 0;
  const room = memory.byteLength - start;
  if (room < 0) throw outOfBounds('offset');
  const size = length === undefined ? room : Math.max(Number(length) || 0, 0);
  if (size > room) throw outOfBounds('length');
  if (start <= -1) throw new RangeError(`Start offset ${start} is outside the bounds of the buffer`);
  return new Bytes(memory, start, size);
}

Buffer.prototype = Bytes.prototype;
Buffer.prototype.constructor = Buffer;
Object.setPrototypeOf(Buffer, Uint8Array);
Object.defineProperty(Buffer, Symbol.species, { value: Bytes, configurable: true });

Object.assign(Buffer, {
  poolSize: 65536,
  from,

  /** @param {any} view */
  copyBytesFrom(view, offset = 0, /** @type {number} */ length) {
    if (!ArrayBuffer.isView(view) || view instanceof DataView) throw invalidArgType('view', 'TypedArray', view);
    validateInteger(offset, 'offset', 0);
    if (length !== undefined) validateInteger(length, 'length', 0);
    const end = length === undefined ? undefined : offset + length;
    return copyOf(bytesOf(/** @type {Uint8Array} */ (view).subarray(offset, end)));
  },

  /** @param {number[]} bytes */
  of: (...bytes) => copyOf(bytes),

  /** @type {(size: number, fill?: unknown, encoding?: string) => Uint8Array} */
  alloc(size, fill, encoding) {
    const buffer = allocate(size);
    return fill === undefined || size === 0 ? buffer : buffer.fill(fill, 0, buffer.length, encoding);
  },

  allocUnsafe: (/** @type {number} */ size) => allocate(size),
  allocUnsafeSlow: (/** @type {number} */ size) => allocate(size),
  isBuffer: (/** @type {unknown} */ value) => value instanceof Buffer,

  /** @type {(first: Uint8Array, second: Uint8Array) => number} */
  compare(first, second) {
    validateBytes(first, 'buf1');
    validateBytes(second, 'buf2');
    return native.compare(first, second);
  },

  isEncoding: (/** @type {unknown} */ name) => typeof name === 'string' && findEncoding(name) !== undefined,

  /** @type {(list: Uint8Array[], length?: number) => Uint8Array} */
  concat(list, length) {
    validateArray(list, 'list');
    if (list.length === 0) return new Bytes(0);
    if (length !== undefined) validateInteger(length, 'length', 0);
    for (let index = 0; index < list.length; index++) validateBytes(list[index], `list[${index}]`);
    return join(list, length);
  },

  /** @type {(value: unknown, encoding?: string) => number} */
  byteLength(value, encoding) {
    if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return value.byteLength;
    if (typeof value !== 'string') throw invalidArgType('string', ['string', 'Buffer', 'ArrayBuffer'], value);
    const name = findEncoding(encoding) ?? 'utf8';
    // For these Node trusts the text to be well-formed.
    if (name === 'hex') return value.length >>> 1;
    if (name.startsWith('base64')) return (value.replace(/(?<=.)=?=$|^=$/s, '').length * 3) >>> 2;
    return native.encode(value, name).byteLength;
  },
});

native.addNumberMethods(Buffer.prototype);
Object.assign(Buffer.prototype, methods);
for (const [name, source] of [['parent', 'buffer'], ['offset', 'byteOffset']]) {
  Object.defineProperty(Buffer.prototype, name, {
    enumerable: true,
    get() {
      return isBytes(this) ? Reflect.get(this, source) : undefined;
    },
  });
}

/** @param {any} input */
function checkedBytes(input) {
  if (isArrayBuffer(input) || (ArrayBuffer.isView(input) && !(input instanceof DataView))) return bytesOf(input);
  throw invalidArgType('input', ['ArrayBuffer', 'Buffer', 'TypedArray'], input);
}

/** @param {string} message */
const invalidCharacter = (message) => new (require('../dom_exception').DOMException)(message, 'InvalidCharacterError');

/** @param {number} count */
function requireInput(count) {
  if (count === 0) throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "input" argument must be specified');
}

/**
 * Encodes a string of bytes as base64.
 * @param {unknown} input
 */
function btoa(input) {
  requireInput(arguments.length);
  const text = `${input}`;
  if (/[^\0-\xff]/.test(text)) throw invalidCharacter('Invalid character');
  return from(text, 'latin1').toString('base64');
}

/**
 * Decodes base64 to a string of bytes. Unlike `Buffer.from`, it forgives only white space.
 * @param {unknown} input
 */
function atob(input) {
  requireInput(arguments.length);
  const text = `${input}`.replace(/[\t\n\f\r ]/g, '');
  const digits = text.replace(/==?$/, '');
  const isMalformed = /[^A-Za-z0-9+/]/.test(digits);
  if (!isMalformed && digits.length % 4 === 1) {
    throw invalidCharacter('The string to be decoded is not correctly encoded.');
  }
  if (isMalformed || (digits !== text && text.length % 4 !== 0)) throw invalidCharacter('Invalid character');
  return from(digits, 'base64').toString('latin1');
}

module.exports = {
  Buffer,
  isUtf8: (/** @type {unknown} */ input) => native.isUtf8(checkedBytes(input)),
  isAscii: (/** @type {unknown} */ input) => !/[^\0-\x7f]/.test(native.decode(checkedBytes(input), 'latin1')),
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  btoa,
  atob,
  constants: Object.freeze({ MAX_LENGTH, MAX_STRING_LENGTH }),
  get INSPECT_MAX_BYTES() {
    return printing.mostBytes;
  },
  set INSPECT_MAX_BYTES(count) {
    validateNumber(count, 'INSPECT_MAX_BYTES', 0);
    printing.mostBytes = count;
  },
};
