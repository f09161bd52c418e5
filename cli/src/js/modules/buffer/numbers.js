// The methods of a buffer that read and write numbers, such as `readUInt16LE`. They are made from their names' parts.
'use strict';

const { invalidArgType, outOfRange, validateNumber } = require('../errors');
const { outOfBounds } = require('./bytes');

/** @type {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} */
const methods = {};

/**
 * Throws unless the value is a whole number within the bounds.
 * @type {(value: number, name: string, least: number, most: number) => void}
 */
function checkWhole(value, name, least, most) {
  validateNumber(value, name);
  if (Math.floor(value) !== value) throw outOfRange(name, 'an integer', value);
  if (most < 0) throw outOfBounds();
  if (value < least || value > most) throw outOfRange(name, `>= ${least} and <= ${most}`, value);
}

/**
 * Returns a view of the `size` bytes at `offset`.
 * @type {(buffer: Uint8Array, offset: number, size: number) => DataView}
 */
function field(buffer, offset, size) {
  checkWhole(offset, 'offset', 0, buffer.length - size);
  return new DataView(buffer.buffer, buffer.byteOffset + offset, size);
}

/**
 * Throws unless the value fits in an integer of `size` bytes.
 * @type {(value: number | bigint, size: number, signed: boolean) => void}
 */
function checkFits(value, size, signed) {
  const bits = size * 8 - (signed ? 1 : 0);
  const limit = 2 ** bits;
  const isTooLarge = size === 8 ? value >= limit : value > limit - 1;
  if (!isTooLarge && !(value < (signed ? -limit : 0))) return;
  const n = size === 8 ? 'n' : '';
  const power = `2${n} ** ${bits}${n}`;
  const range = size > 4
    ? `>= ${signed ? `-(${power})` : `0${n}`} and < ${power}`
    : `>= ${signed ? -limit : 0} and <= ${limit - 1}`;
  throw outOfRange('value', range, value);
}

/** @type {(buffer: Uint8Array, offset: number, size: number, signed: boolean, little: boolean) => number} */
function readInteger(buffer, offset, size, signed, little) {
  checkWhole(offset, 'offset', 0, buffer.length - size);
  let value = 0;
  for (let index = 0; index < size; index++) value = value * 256 + buffer[offset + (little ? size - 1 - index : index)];
  return signed && value >= 256 ** size / 2 ? value - 256 ** size : value;
}

/** @type {(buffer: Uint8Array, value: any, offset: number, size: number, signed: boolean, little: boolean) => number} */
function writeInteger(buffer, value, offset, size, signed, little) {
  const number = +value;
  if (size === 1) validateNumber(offset, 'offset');
  checkFits(number, size, signed);
  checkWhole(offset, 'offset', 0, buffer.length - size);
  let rest = Math.trunc(number);
  for (let index = 0; index < size; index++) {
    buffer[offset + (little ? index : size - 1 - index)] = rest;
    rest = Math.floor(rest / 256);
  }
  return offset + size;
}

/**
 * Adds the two methods for a type.
 * @param {string} type
 * @param {typeof methods[string]} read
 * @param {typeof methods[string]} write
 */
function define(type, read, write) {
  methods[`read${type}`] = read;
  methods[`write${type}`] = write;
}

/** @type {(type: string, size: number, signed: boolean, little: boolean) => void} */
function defineInteger(type, size, signed, little) {
  define(type, function (offset = 0) {
    return readInteger(this, offset, size, signed, little);
  }, function (value, offset = 0) {
    return writeInteger(this, value, offset, size, signed, little);
  });
}

/** @type {(type: string, signed: boolean, little: boolean) => void} */
function defineIntegerOfAnySize(type, signed, little) {
  define(type, function (offset, size) {
    if (offset === undefined) throw invalidArgType('offset', 'number', offset);
    checkWhole(size, 'byteLength', 1, 6);
    return readInteger(this, offset, size, signed, little);
  }, function (value, offset, size) {
    checkWhole(size, 'byteLength', 1, 6);
    return writeInteger(this, value, offset, size, signed, little);
  });
}

/** @type {(type: string, signed: boolean, little: boolean) => void} */
function defineBigInt(type, signed, little) {
  define(type, function (offset = 0) {
    return field(this, offset, 8)[signed ? 'getBigInt64' : 'getBigUint64'](0, little);
  }, function (value, offset = 0) {
    checkFits(value, 8, signed);
    field(this, offset, 8).setBigUint64(0, value & 0xffff_ffff_ffff_ffffn, little);
    return offset + 8;
  });
}

/** @type {(type: string, size: number, little: boolean) => void} */
function defineFloat(type, size, little) {
  define(type, function (offset = 0) {
    return field(this, offset, size)[size === 4 ? 'getFloat32' : 'getFloat64'](0, little);
  }, function (value, offset = 0) {
    const number = +value;
    field(this, offset, size)[size === 4 ? 'setFloat32' : 'setFloat64'](0, number, little);
    return offset + size;
  });
}

defineInteger('UInt8', 1, false, true);
defineInteger('Int8', 1, true, true);
for (const order of ['LE', 'BE']) {
  const little = order === 'LE';
  for (const kind of ['UInt', 'Int']) {
    const signed = kind === 'Int';
    defineIntegerOfAnySize(`${kind}${order}`, signed, little);
    defineInteger(`${kind}16${order}`, 2, signed, little);
    defineInteger(`${kind}32${order}`, 4, signed, little);
    defineBigInt(`Big${kind}64${order}`, signed, little);
  }
  defineFloat(`Float${order}`, 4, little);
  defineFloat(`Double${order}`, 8, little);
}

module.exports = methods;
