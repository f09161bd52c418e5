// `process.stdout` and `process.stderr`, as they are when they lead to a pipe: each write is done at once.
//
// Most programs only call `write`, which needs none of the stream modules. So each starts as an emitter with that
// one method, and turns into a real Writable when anything else of one is used.
'use strict';

const { print } = require('../bindings/host');
const { complete } = require('../bindings/properties');
const EventEmitter = require('../events');

/** What a Writable has beyond an emitter and `write`. */
const STREAM_METHODS = ['cork', 'destroy', 'end', 'pipe', 'setDefaultEncoding', 'uncork', Symbol.asyncDispose];
const STREAM_FIELDS = [
  '_destroy', '_undestroy', '_writableState', '_write', '_writev', 'closed', 'destroyed', 'errored', 'writable',
  'writableAborted', 'writableBuffer', 'writableCorked', 'writableEnded', 'writableFinished', 'writableHighWaterMark',
  'writableLength', 'writableNeedDrain', 'writableObjectMode',
];

/** @type {WeakSet<object>} The outputs that have been ended, after which the pipe takes nothing. */
const shut = new WeakSet();

/** The callback that the console gives a replaced `write`. */
const ignore = () => {};

const brokenPipe = () => Object.assign(new Error('write EPIPE'), { errno: -32, code: 'EPIPE', syscall: 'write' });

/**
 * Turns `output` into a Writable, in place, unless it is one, and returns it.
 * @param {any} output
 */
function becomeStream(output) {
  if (!lightPrototype.isPrototypeOf(output)) return output;
  const { Writable } = require('../stream/writable');
  // A character's bytes may be split between two writes.
  const decoder = new (require('../string_decoder').StringDecoder)();
  Object.setPrototypeOf(output, Writable.prototype);
  Writable.call(output, {
    decodeStrings: false,
    /** @type {(chunk: any, encoding: string, done: (error?: Error) => void) => void} */
    write(chunk, encoding, done) {
      if (shut.has(output)) return done(brokenPipe());
      const isText = typeof chunk === 'string' && /^utf-?8$/i.test(encoding);
      print(isText ? chunk : decoder.write(require('../buffer').Buffer.from(chunk, encoding)), output.fd);
      done();
    },
    /** @param {() => void} done */
    final(done) {
      shut.add(output);
      // The end of a shutdown is reported in the pending phase too.
      require('../bindings/scenario').failToConnect(() => done());
    },
    /** @type {(this: any, error: unknown, done: (error: unknown) => void) => void} It is never left destroyed. */
    destroy(error, done) {
      done(error);
      this._undestroy();
    },
  });
  return output;
}

const lightPrototype = Object.create(EventEmitter.prototype);

/** @type {(this: any, chunk: unknown, ...rest: unknown[]) => boolean} */
lightPrototype.write = function write(chunk, ...rest) {
  const isLight = lightPrototype.isPrototypeOf(this);
  if (isLight && typeof chunk === 'string' && rest.every((argument) => argument === undefined || argument === ignore)) {
    print(chunk, this.fd);
    return true;
  }
  // Not `this.write`, which may be the program's own wrapper round this function.
  return Object.getPrototypeOf(becomeStream(this)).write.call(this, chunk, ...rest);
};

for (const name of STREAM_METHODS) {
  /** @this {any} @param {unknown[]} args */
  const value = function (...args) {
    return Object.getPrototypeOf(becomeStream(this))[name].apply(this, args);
  };
  Object.defineProperty(lightPrototype, name, { value, writable: true, configurable: true });
}

for (const name of STREAM_FIELDS) {
  Object.defineProperty(lightPrototype, name, {
    get() {
      return becomeStream(this)[name];
    },
    set(value) {
      becomeStream(this)[name] = value;
    },
  });
}

complete(lightPrototype, 'process.stdout');

/** @param {1 | 2} fd */
function createOutput(fd) {
  // Boa remembers where a direct prototype has a getter, even if that getter has changed the prototype.
  const output = Object.create(Object.create(lightPrototype));
  EventEmitter.call(output);
  return Object.assign(output, { fd, readable: false, autoClose: true, _isStdio: true });
}

/**
 * Returns what the console writes to. Node's console ignores errors, which come once the output has been ended.
 * @param {any} output
 */
const forConsole = (output) => ({
  /** @param {string} text */
  write(text) {
    const isOpen = lightPrototype.isPrototypeOf(output) || !(shut.has(output) || output.writableEnded);
    if (isOpen) return Object.hasOwn(output, 'write') ? output.write(text, ignore) : output.write(text);
    return output.write(text, (/** @type {unknown} */ error) => {
      if (error && output.listenerCount('error') === 0) output.once('error', ignore);
    });
  },
});

module.exports = { createOutput, forConsole };
