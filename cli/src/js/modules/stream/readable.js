// `Readable`: the methods and properties that programs use.
'use strict';

const { complete } = require('../bindings/properties');
const machine = require('../bindings/stream');
const { codedError, outOfRange, validateObject } = require('../errors');
const { Stream, defineHidden, defineMethods, inherit } = require('./base');
const { Core, initialize, lifecycleMethods } = require('./core');
const { ReadableState } = require('./readable_state');

/** @typedef {import('./base').AnyStream} AnyStream */

const MAX_READ = 2 ** 30;

/** @type {any} */
const emitter = Stream.prototype;

/**
 * A stream that gets its data from `_read`.
 * @type {any}
 * @this {AnyStream}
 */
const Readable = function Readable(/** @type {any} */ options) {
  if (!(this instanceof Readable)) return Reflect.construct(Readable, [options]);
  /** @type {AnyStream} */
  const stream = this;
  stream._events ??= { close: undefined, error: undefined, data: undefined, end: undefined, readable: undefined };
  // An old-style duplex stream calls both `Writable` and `Readable` on itself.
  const shared = stream._writableState?.core;
  const core = shared?.stream === stream && !shared.reader ? shared : new Core(stream, options);
  stream._readableState = new ReadableState(core, options, false);
  initialize(stream, options, ['read', 'destroy', 'construct']);
  return stream;
};

inherit(Readable, Stream);

defineMethods(Readable.prototype, {
  ...lifecycleMethods,

  /** @type {(chunk: unknown, encoding?: string) => boolean} */
  push(chunk, encoding) {
    return this._readableState.push(chunk, encoding);
  },

  /** @type {(chunk: unknown, encoding?: string) => boolean} */
  unshift(chunk, encoding) {
    return this._readableState.unshift(chunk, encoding);
  },

  isPaused() {
    return this._readableState.paused || this._readableState.flowing === false;
  },

  /** @param {string} encoding */
  setEncoding(encoding) {
    this._readableState.setEncoding(encoding);
    return this;
  },

  /** @param {any} [size] */
  read(size) {
    if (size === undefined) return this._readableState.read(NaN);
    const wanted = Number.isInteger(size) ? size : Number.parseInt(size, 10);
    if (wanted > MAX_READ && wanted > this._readableState.highWaterMark) throw outOfRange('size', '<= 1GiB', wanted);
    return this._readableState.read(wanted);
  },

  _read() {
    throw require('./errors').streamError('ERR_METHOD_NOT_IMPLEMENTED', '_read()');
  },

  /** @type {(destination: AnyStream, options?: object) => AnyStream} */
  pipe(destination, options) {
    require('./pipe').pipe(this, destination, options);
    return destination;
  },

  /** @param {AnyStream} [destination] */
  unpipe(destination) {
    require('./pipe').unpipe(this, destination);
    return this;
  },

  /** @type {(event: string | symbol, listener: Function) => AnyStream} */
  on(event, listener) {
    emitter.on.call(this, event, listener);
    const side = this._readableState;
    if (event === 'data') {
      side.dataListening = true;
      if (side.isReadableHeard()) side.readableListening = true;
      if (side.flowing !== false) this.resume();
    } else if (event === 'readable') {
      machine.readableListenerAdded(side.core);
    }
    return this;
  },

  /** @type {(event: string | symbol, listener: Function) => AnyStream} */
  removeListener(event, listener) {
    emitter.removeListener.call(this, event, listener);
    if (event === 'readable') machine.readableListenerRemoved(this._readableState.core);
    else if (event === 'data' && this.listenerCount('data') === 0) this._readableState.dataListening = false;
    return this;
  },

  /** @param {unknown[]} event None stands for every event. */
  removeAllListeners(...event) {
    emitter.removeAllListeners.apply(this, event);
    if (event[0] === 'readable' || event[0] === undefined) machine.readableListenerRemoved(this._readableState.core);
    return this;
  },

  resume() {
    machine.resume(this._readableState.core);
    return this;
  },

  pause() {
    machine.pause(this._readableState.core);
    return this;
  },

  /** @param {AnyStream} source */
  wrap(source) {
    return require('./legacy').feed(this, source);
  },

  /** @param {object} [options] */
  iterator(options) {
    if (options !== undefined) validateObject(options, 'options');
    return require('./iterator').iterate(this, options);
  },

  /** @type {(stream: unknown, options?: object) => AnyStream} */
  compose(stream, options) {
    return require('./compose').composeWith(this, stream, options);
  },

  [Symbol.asyncIterator]() {
    return require('./iterator').iterate(this);
  },

  [Symbol.asyncDispose]() {
    return require('./destroying').dispose(this, this.readableEnded, (error, reason) => error === reason);
  },
});

Readable.prototype.addListener = Readable.prototype.on;
Readable.prototype.off = Readable.prototype.removeListener;

defineHidden(Readable.prototype, {
  get readable() {
    const side = this._readableState;
    return Boolean(side) && side.readable !== false && !side.destroyed && !side.errorEmitted && !side.endEmitted;
  },
  set readable(value) {
    if (this._readableState) this._readableState.readable = Boolean(value);
  },
  get readableDidRead() {
    return this._readableState.dataEmitted;
  },
  get readableAborted() {
    const side = this._readableState;
    return side.readable !== false && Boolean(side.destroyed || side.errored) && !side.endEmitted;
  },
  get readableHighWaterMark() {
    return this._readableState.highWaterMark;
  },
  get readableBuffer() {
    return this._readableState?.buffer;
  },
  get readableFlowing() {
    return this._readableState.flowing;
  },
  set readableFlowing(value) {
    if (this._readableState) this._readableState.flowing = value;
  },
  get readableLength() {
    return this._readableState.length;
  },
  get readableObjectMode() {
    return this._readableState?.objectMode ?? false;
  },
  get readableEncoding() {
    return this._readableState?.encoding ?? null;
  },
  get readableEnded() {
    return this._readableState?.endEmitted ?? false;
  },
  get errored() {
    return this._readableState?.errored ?? null;
  },
  get closed() {
    return this._readableState?.closed ?? false;
  },
  get destroyed() {
    return this._readableState?.destroyed ?? false;
  },
  set destroyed(value) {
    if (this._readableState) this._readableState.destroyed = value;
  },
});

/**
 * Adds operators, whose code is loaded when one is first called.
 * @param {string[]} names
 * @param {(result: any) => unknown} convert
 */
function defineOperators(names, convert) {
  for (const name of names) {
    /** @this {AnyStream} */
    function operator(/** @type {unknown[]} */ ...args) {
      if (new.target) throw codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
      return convert(/** @type {any} */ (require('./operators'))[name](this, ...args));
    }
    Object.defineProperty(operator, 'name', { value: name });
    Object.defineProperty(Readable.prototype, name, { value: operator, writable: true, configurable: true });
  }
}

defineOperators(['drop', 'filter', 'flatMap', 'map', 'take'], (values) => Readable.from(values));
defineOperators(['every', 'forEach', 'reduce', 'toArray', 'some', 'find'], (promise) => promise);

Readable.ReadableState = ReadableState;

/** @type {(iterable: unknown, options?: object) => AnyStream} */
Readable.from = (iterable, options) => require('./from').from(Readable, iterable, options);

/** @type {(source: AnyStream, options?: object) => AnyStream} */
Readable.wrap = (source, options) => require('./legacy').wrap(source, options);

complete(Readable, 'node:stream.Readable');

module.exports = { Readable };
