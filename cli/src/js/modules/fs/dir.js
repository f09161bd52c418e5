// `Dir`, which hands out the entries of a directory one at a time.
'use strict';

const native = require('../bindings/fs');
const { refuse } = require('../bindings/host');
const { errors, getInteger, getOptions, getPath } = require('./arguments');
const { call } = require('./calls');
const { list } = require('./directories');
const { TICK, job, runAsync, runPromise, runSync } = require('./steps');

/** @typedef {import('./steps').Steps} Steps */
/** @typedef {(error: unknown, entry?: unknown) => void} Callback */

/** Node gives all jobs of a directory this type, whatever the form. */
const TYPE = 'FSREQCALLBACK';

class Dir {
  #path;
  /** @type {unknown[]} */
  #entries;
  /** How many entries have been handed out, and how many fetched. */
  #taken = 0;
  #fetched = 0;
  #batchSize;
  #isClosed = false;
  /** @type {(() => void)[] | undefined} While a job is out, the calls that wait for it. */
  #waiting;

  /**
   * @param {string} path
   * @param {unknown[]} entries
   * @param {number} batchSize
   */
  constructor(path, entries, batchSize) {
    this.#path = path;
    this.#entries = entries;
    this.#batchSize = batchSize;
  }

  get path() {
    return this.#path;
  }

  /** @param {Callback} [callback] */
  read(callback) {
    if (callback !== undefined) this.#checkOpen();
    return this.#start('read', this.#read(), callback);
  }

  readSync() {
    return this.#runSync(this.#read());
  }

  /** @param {Callback} [callback] */
  close(callback) {
    return this.#start('close', this.#close(), callback);
  }

  closeSync() {
    this.#runSync(this.#close());
  }

  async *entries() {
    try {
      for (let entry = await this.read(); entry !== null; entry = await this.read()) yield entry;
    } finally {
      await this.close();
    }
  }

  [Symbol.asyncIterator]() {
    return this.entries();
  }

  [Symbol.dispose]() {
    if (!this.#isClosed) this.closeSync();
  }

  async [Symbol.asyncDispose]() {
    if (!this.#isClosed) await this.close();
  }

  #checkOpen() {
    if (this.#isClosed) throw errors().codedError(Error, 'ERR_DIR_CLOSED', 'Directory handle was closed');
  }

  /** @returns {Steps} */
  *#read() {
    this.#checkOpen();
    if (this.#taken < this.#fetched) {
      const entry = this.#entries[this.#taken++];
      yield TICK;
      return entry;
    }
    this.#waiting = [];
    yield job(() => {}, 0, TYPE);
    const waiting = this.#waiting;
    this.#fetched = Math.min(this.#fetched + this.#batchSize, this.#entries.length);
    this.#waiting = undefined;
    if (waiting.length > 0) process.nextTick(() => waiting.forEach((start) => start()));
    return this.#taken < this.#fetched ? this.#entries[this.#taken++] : null;
  }

  /** @returns {Steps} */
  *#close() {
    this.#checkOpen();
    this.#isClosed = true;
    yield job(() => {}, 0, TYPE);
  }

  /** @param {Steps} steps */
  #runSync(steps) {
    if (this.#waiting === undefined) return runSync(steps);
    const message = 'Cannot do synchronous work on directory handle with concurrent asynchronous operations';
    throw errors().codedError(Error, 'ERR_DIR_CONCURRENT_OPERATION', message);
  }

  /**
   * Runs an operation once no job is out, in the promise form if there is no callback.
   * @param {string} name
   * @param {Steps} steps
   * @param {Callback} [callback]
   * @returns {Promise<any> | undefined}
   */
  #start(name, steps, callback) {
    if (callback === undefined) {
      if (this.#waiting === undefined) return runPromise(name, steps);
      return new Promise((resolve, reject) => {
        this.#start(name, steps, (error, entry) => (error ? reject(error) : resolve(entry)));
      });
    }
    errors().validateFunction(callback, 'callback');
    if (this.#waiting) {
      this.#waiting.push(() => this.#start(name, steps, callback));
      return undefined;
    }
    try {
      runAsync(name, steps, 'callback', ({ value, error, failed }) => (failed ? callback(error) : callback(null, value)));
    } catch (error) {
      process.nextTick(callback, error);
    }
    return undefined;
  }
}

/** @type {import('./steps').Operation} */
function* opendir(form, file, options) {
  const path = getPath(file);
  const { encoding, recursive, bufferSize = 32 } = getOptions(options);
  if (recursive) refuse('the recursive option of fs.opendir', 'fs.readdir has the same option');
  getInteger(bufferSize, 'options.bufferSize', 1, 2 ** 32 - 1);
  const entries = yield job(() => {
    call('opendir', form === 'sync' ? [] : [path], () => native.readdir(path));
    return list(path, { encoding, withFileTypes: true });
  }, 0, TYPE);
  return new Dir(path, entries, bufferSize);
}

module.exports = { Dir, opendir };
