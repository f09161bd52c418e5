// `Duplex`, and a pair of them that are each other's peer.
'use strict';

const { complete } = require('../bindings/properties');
const { defineHidden, defineMethods, inherit } = require('./base');
const { Core, initialize } = require('./core');
const { Readable } = require('./readable');
const { ReadableState } = require('./readable_state');
const { writingMethods, writingProperties } = require('./writable');
const { WritableState } = require('./writable_state');

/** @typedef {import('./base').AnyStream} AnyStream */

const EVENTS = ['close', 'error', 'prefinish', 'finish', 'drain', 'data', 'end', 'readable'];

/**
 * A stream that is both read and written.
 * @type {any}
 * @this {AnyStream}
 */
const Duplex = function Duplex(/** @type {any} */ options) {
  if (!(this instanceof Duplex)) return Reflect.construct(Duplex, [options]);
  /** @type {AnyStream} */
  const stream = this;
  stream._events ??= Object.fromEntries(EVENTS.map((event) => [event, undefined]));
  const core = new Core(stream, options);
  stream._readableState = new ReadableState(core, options, true);
  stream._writableState = new WritableState(core, options, true);
  stream.allowHalfOpen = options?.allowHalfOpen !== false;
  if (options?.readable === false) Object.assign(core.reader, { readable: false, ended: true, endEmitted: true });
  if (options?.writable === false) {
    Object.assign(core.writer, { writable: false, ending: true, ended: true, finished: true });
  }
  initialize(stream, options, ['read', 'write', 'writev', 'destroy', 'final', 'construct']);
  return stream;
};

inherit(Duplex, Readable);
defineMethods(Duplex.prototype, writingMethods);
defineHidden(Duplex.prototype, writingProperties);

complete(Duplex, 'node:stream.Duplex');

/** @param {unknown} body */
Duplex.from = (body) => require('./duplex_from').duplexFrom(body);

/**
 * Makes two streams, each of which reads what is written to the other.
 * @param {object} [options]
 * @returns {AnyStream[]}
 */
function duplexPair(options) {
  class DuplexSide extends Duplex {
    /** @type {DuplexSide} */
    #peer = this;
    /** @type {Function | undefined} Completes the peer's write, once this side has been read. */
    #release = undefined;

    static pair() {
      const sides = [0, 1].map(() => Reflect.construct(DuplexSide, [options]));
      sides[0].#peer = sides[1];
      sides[1].#peer = sides[0];
      return sides;
    }

    _read() {
      const release = this.#release;
      this.#release = undefined;
      release?.();
    }

    /** @type {(chunk: any, encoding: string, callback: () => void) => void} */
    _write(chunk, encoding, callback) {
      if (chunk.length === 0) return process.nextTick(callback);
      this.#peer.push(chunk);
      this.#peer.#release = callback;
    }

    /** @param {Function} callback */
    _final(callback) {
      this.#peer.on('end', callback);
      this.#peer.push(null);
    }

    /** @type {(error: unknown, callback: Function) => void} */
    _destroy(error, callback) {
      const peer = this.#peer;
      const tellPeer = () => {
        if (peer.destroyed) return;
        if (error) peer.destroy();
        else peer.push(null);
      };
      if (!peer.destroyed) process.nextTick(tellPeer);
      callback(error);
    }
  }
  return DuplexSide.pair();
}

module.exports = { Duplex, duplexPair };
