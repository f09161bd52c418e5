// Random values. They are seeded, so that a run repeats: they are no secret.
'use strict';

const native = require('../bindings/crypto');
const { charge, random, refuse } = require('../bindings/host');
const { Buffer } = require('../buffer');
const { bytesOf, isArrayBuffer } = require('../buffer/bytes');
const { invalidArgType, outOfRange, validateFunction, validateNumber } = require('../errors');

const LARGEST_INT32 = 2 ** 31 - 1;
const MOST_BYTES = 256 * 2 ** 20;
/** Node's time for a job, and for a byte. */
const JOB_MS = 0.04;
const BYTE_MS = 2.2e-7;
/** How many integers Node's store of random bytes lasts for. Only refilling it takes a job. */
const STORED_INTEGERS = 1024;

/** @param {Uint8Array} bytes */
const fill = (bytes) => bytes.set(new Uint8Array(native.randomBytes(random(), bytes.length)));

/**
 * Returns the part of a buffer that is to be filled.
 * @type {(buffer: any, offset?: number, size?: number) => Uint8Array}
 */
function getRange(buffer, offset = 0, size = undefined) {
  if (!ArrayBuffer.isView(buffer) && !isArrayBuffer(buffer)) {
    throw invalidArgType('buf', ['ArrayBuffer', 'ArrayBufferView'], buffer);
  }
  const unit = Reflect.get(buffer, 'BYTES_PER_ELEMENT') ?? 1;
  validateNumber(offset, 'offset');
  validateNumber(offset * unit, 'offset', 0, buffer.byteLength);
  const start = Math.trunc(offset * unit);
  if (size === undefined) return bytesOf(buffer).subarray(start);
  validateNumber(size, 'size');
  validateNumber(size * unit, 'size', 0, LARGEST_INT32);
  const end = start + size * unit;
  if (end > buffer.byteLength) throw outOfRange('size + offset', `<= ${buffer.byteLength}`, end);
  return bytesOf(buffer).subarray(start, end);
}

/** @type {(buffer: any, offset?: number, size?: number) => any} */
function randomFillSync(buffer, offset, size) {
  const range = getRange(buffer, offset, size);
  charge(range.length * BYTE_MS);
  fill(range);
  return buffer;
}

/** @type {(buffer: any, ...args: any[]) => void} */
function randomFill(buffer, ...args) {
  fillOnPool('randomFill', buffer, args);
}

/** @type {(name: string, buffer: any, args: any[]) => void} */
function fillOnPool(name, buffer, args) {
  const found = args.findIndex((argument) => typeof argument === 'function');
  const place = found === -1 ? 2 : found;
  const range = getRange(buffer, ...args.slice(0, place));
  const callback = args[place];
  validateFunction(callback, 'callback');
  // With nothing to fill, Node calls back at once.
  if (range.length === 0) return void callback(null, buffer);
  require('../pool').queue(name, 'RANDOMBYTESREQUEST', JOB_MS + range.length * BYTE_MS, () => {
    fill(range);
    callback(null, buffer);
  });
}

/** @type {(size: number, callback?: Function) => any} */
function randomBytes(size, callback) {
  validateNumber(size, 'size', 0, LARGEST_INT32);
  if (size > MOST_BYTES) refuse(`over ${MOST_BYTES / 2 ** 20} MiB of random bytes`);
  const buffer = Buffer.alloc(size);
  return callback === undefined ? randomFillSync(buffer) : fillOnPool('randomBytes', buffer, [callback]);
}

let storedIntegers = 0;
/** @type {(() => void)[]} The calls that wait for the store to be refilled. */
let waiting = [];

/** @type {(...args: any[]) => number | undefined} */
function randomInt(...args) {
  const hasMin = args[1] !== undefined && typeof args[1] !== 'function';
  const [min, max, callback] = hasMin ? args : [0, ...args];
  if (callback !== undefined) validateFunction(callback, 'callback');
  if (!Number.isSafeInteger(min)) throw invalidArgType('min', 'a safe integer', min);
  if (!Number.isSafeInteger(max)) throw invalidArgType('max', 'a safe integer', max);
  if (max <= min) throw outOfRange('max', `greater than the value of "min" (${min})`, max);
  if (max - min >= 2 ** 48) throw outOfRange(hasMin ? 'max - min' : 'max', `<= ${2 ** 48 - 1}`, max - min);

  if (storedIntegers === 0 && callback !== undefined) {
    const isFirst = waiting.push(() => randomInt(min, max, callback)) === 1;
    if (isFirst) require('../pool').queue('randomInt', 'RANDOMBYTESREQUEST', JOB_MS, refill);
    return undefined;
  }
  storedIntegers = (storedIntegers || STORED_INTEGERS) - 1;
  const integer = min + Math.floor(random() * (max - min));
  return callback === undefined ? integer : void process.nextTick(callback, undefined, integer);
}

function refill() {
  const calls = waiting;
  waiting = [];
  storedIntegers = STORED_INTEGERS;
  for (const call of calls) call();
}

/** @param {unknown} [options] */
function randomUUID(options) {
  if (options !== undefined) require('../errors').validateObject(options, 'options');
  const bytes = randomBytes(16);
  // Version 4, and the usual variant.
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** @param {any} array */
function getRandomValues(array) {
  if (!ArrayBuffer.isView(array) || !/Int|Uint/.test(Reflect.get(array, Symbol.toStringTag))) {
    const { DOMException } = require('../dom_exception');
    throw new DOMException('The data argument must be an integer-type TypedArray', 'TypeMismatchError');
  }
  if (array.byteLength > 65536) refuse('getRandomValues of over 65,536 bytes, which is an error in Node too');
  return randomFillSync(array);
}

module.exports = { getRandomValues, randomBytes, randomFill, randomFillSync, randomInt, randomUUID };
