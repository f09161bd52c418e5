// `Writable`: the methods and properties that programs use.
'use strict';

const { complete } = require('../bindings/properties');
const machine = require('../bindings/stream');
const { Stream, defineHidden, defineMethods, inherit } = require('./base');
const { Core, fail, initialize, lifecycleMethods } = require('./core');
const { knownEncoding } = require('./side');
const { WritableState } = require('./writable_state');

/** @typedef {import('./base').AnyStream} AnyStream */

/**
 * A stream that gives its data to `_write`.
 * @type {any}
 * @this {AnyStream}
 */
const Writable = function Writable(/** @type {any} */ options) {
  if (!(this instanceof Writable)) return Reflect.construct(Writable, [options]);
  /** @type {AnyStream} */
  const stream = this;
  stream._events ??= { close: undefined, error: undefined, prefinish: undefined, finish: undefined, drain: undefined };
  // An old-style duplex stream calls both `Readable` and `Writable` on itself.
  const shared = stream._readableState?.core;
  const core = shared?.stream === stream && !shared.writer ? shared : new Core(stream, options);
  stream._writableState = new WritableState(core, options, false);
  initialize(stream, options, ['write', 'writev', 'destroy', 'final', 'construct']);
  return stream;
};

inherit(Writable, Stream);

defineHidden(Writable, {
  /**
   * Counts a duplex stream as writable too, although it inherits from `Readable`.
   * @param {any} value
   */
  [Symbol.hasInstance](value) {
    const inherits = Function.prototype[Symbol.hasInstance].call(this, value);
    return inherits || (this === Writable && value?._writableState instanceof WritableState);
  },
});

/** The methods that a duplex stream has too. @type {Record<string, any> & ThisType<AnyStream>} */
const writingMethods = {
  /** @type {(chunk: unknown, encoding?: unknown, callback?: unknown) => boolean} */
  write(chunk, encoding, callback) {
    if (typeof encoding === 'function') return this._writableState.write(chunk, null, encoding) === true;
    return this._writableState.write(chunk, encoding, callback) === true;
  },

  cork() {
    machine.cork(this._writableState.core);
  },

  uncork() {
    machine.uncork(this._writableState.core);
  },

  /** @param {unknown} encoding */
  setDefaultEncoding(encoding) {
    const name = typeof encoding === 'string' ? encoding.toLowerCase() : encoding;
    this._writableState.defaultEncoding = knownEncoding(name);
    return this;
  },

  /** @type {(chunk: unknown, encoding: string, callback: Function) => void} */
  _write(chunk, encoding, callback) {
    if (!this._writev) throw require('./errors').streamError('ERR_METHOD_NOT_IMPLEMENTED', '_write()');
    this._writev([{ chunk, encoding }], callback);
  },

  _writev: null,

  /** @type {(chunk?: unknown, encoding?: unknown, callback?: unknown) => AnyStream} */
  end(chunk, encoding, callback) {
    if (typeof chunk === 'function') this._writableState.end(null, null, chunk);
    else if (typeof encoding === 'function') this._writableState.end(chunk, null, encoding);
    else this._writableState.end(chunk, encoding, callback);
    return this;
  },
};

/** The properties that a duplex stream has too. @type {Record<string, any> & ThisType<AnyStream>} */
const writingProperties = {
  get writable() {
    const side = this._writableState;
    return Boolean(side) && side.writable !== false && !(side.ending || side.ended || side.destroyed || side.errored);
  },
  set writable(value) {
    if (this._writableState) this._writableState.writable = Boolean(value);
  },
  get writableFinished() {
    return this._writableState?.finished ?? false;
  },
  get writableObjectMode() {
    return this._writableState?.objectMode ?? false;
  },
  get writableBuffer() {
    return this._writableState?.getBuffer();
  },
  get writableEnded() {
    return this._writableState?.ending ?? false;
  },
  get writableNeedDrain() {
    const side = this._writableState;
    return Boolean(side) && side.needDrain && !side.ending && !side.destroyed;
  },
  get writableHighWaterMark() {
    return this._writableState?.highWaterMark;
  },
  get writableCorked() {
    return this._writableState?.corked ?? 0;
  },
  get writableLength() {
    return this._writableState?.length;
  },
};

defineMethods(Writable.prototype, {
  pipe() {
    fail(this, require('./errors').streamError('ERR_STREAM_CANNOT_PIPE'));
  },

  ...writingMethods,
  ...lifecycleMethods,

  [Symbol.asyncDispose]() {
    return require('./destroying').dispose(this, this.writableFinished, (error) => error.name === 'AbortError');
  },
});

defineHidden(Writable.prototype, writingProperties);
defineHidden(Writable.prototype, {
  get writableAborted() {
    const side = this._writableState;
    return side.writable !== false && Boolean(side.destroyed || side.errored) && !side.finished;
  },
  get errored() {
    return this._writableState?.errored ?? null;
  },
  get closed() {
    return this._writableState?.closed ?? false;
  },
  get destroyed() {
    return this._writableState?.destroyed ?? false;
  },
  set destroyed(value) {
    if (this._writableState) this._writableState.destroyed = value;
  },
});

Writable.WritableState = WritableState;

complete(Writable, 'node:stream.Writable');

module.exports = { Writable, writingMethods, writingProperties };
