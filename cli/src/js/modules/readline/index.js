// Node's `readline`.
'use strict';

const { codedError, invalidArgValue, validateAbortSignal, validateFunction } = require('../errors');
const { defineMethods, inherit } = require('../stream/base');
const escapes = require('./escapes');
const { BaseInterface, DIALOGUE, question } = require('./interface');

/**
 * An interface whose `question` takes a callback.
 * @type {any}
 * @this {any}
 */
const Interface = function Interface(/** @type {unknown[]} */ ...args) {
  if (!(this instanceof Interface)) return Reflect.construct(Interface, args);
  return BaseInterface.apply(this, args);
};

inherit(Interface, BaseInterface);

defineMethods(Interface.prototype, {
  /** @type {(query: string, options?: any, callback?: unknown) => void} */
  question(query, options, callback) {
    const given = typeof options === 'function' ? options : callback;
    const answer = typeof given === 'function' ? given : undefined;
    const signal = options?.signal || undefined;
    validateAbortSignal(signal, 'options.signal');
    if (signal ? !signal.aborted : answer) this[DIALOGUE].ask(query, answer, signal);
  },
});

Interface.prototype.question[Symbol.for('nodejs.util.promisify.custom')] = question;

/**
 * Writes an escape sequence. If there is none, or no stream, the callback only gets its tick.
 * @type {(stream: any, sequence: string | undefined, callback: any) => boolean}
 */
function send(stream, sequence, callback) {
  if (callback !== undefined) validateFunction(callback, 'callback');
  if (stream !== undefined && stream !== null && sequence !== undefined) return stream.write(sequence, callback);
  if (callback) process.nextTick(callback, null);
  return true;
}

/** @type {(stream: any, x: unknown, y?: unknown, callback?: unknown) => boolean} */
function cursorTo(stream, x, y, callback) {
  if (Number.isNaN(x)) throw invalidArgValue('x', x);
  if (Number.isNaN(y)) throw invalidArgValue('y', y);
  if (stream && typeof x !== 'number' && typeof y === 'number') {
    throw codedError(TypeError, 'ERR_INVALID_CURSOR_POS', 'Cannot set cursor row without setting its column');
  }
  return send(stream, typeof x === 'number' ? escapes.cursorTo(x, y) : undefined, typeof y === 'function' ? y : callback);
}

/** @type {(stream: any, dx: number, dy: number, callback?: unknown) => boolean} */
const moveCursor = (stream, dx, dy, callback) =>
  send(stream, dx || dy ? escapes.moveCursor(dx, dy) : undefined, callback);

/** @type {(stream: any, direction: number, callback?: unknown) => boolean} */
const clearLine = (stream, direction, callback) => send(stream, escapes.clearLine(direction), callback);

/** @type {(stream: any, callback?: unknown) => boolean} */
const clearScreenDown = (stream, callback) => send(stream, escapes.CLEAR_SCREEN_DOWN, callback);

/** @param {unknown[]} args */
const createInterface = (...args) => new Interface(...args);

module.exports = {
  Interface,
  clearLine,
  clearScreenDown,
  createInterface,
  cursorTo,
  moveCursor,
  get promises() {
    return require('./promises');
  },
};
