// `FileHandle`: an open file, with the promise form of each operation on its descriptor.
'use strict';

const { complete } = require('../bindings/properties');
const EventEmitter = require('../events');
const { TRANSFERS, named, stepsOf } = require('./operations');
const { runPromise } = require('./steps');

/** The operation behind each method. */
const METHODS = {
  appendFile: 'writeFile', chmod: 'fchmod', datasync: 'fdatasync', sync: 'fsync', read: 'read', readv: 'readv',
  readFile: 'readFile', stat: 'fstat', truncate: 'ftruncate', utimes: 'futimes', write: 'write', writev: 'writev',
  writeFile: 'writeFile',
};

class FileHandle extends EventEmitter {
  #fd;
  /** How many operations are under way. Closing waits for them. */
  #users = 0;
  /** @type {Promise<void> | undefined} */
  #closed;
  /** @type {(() => void) | undefined} */
  #closeWhenUnused;

  /** @param {number} fd */
  constructor(fd) {
    super();
    this.#fd = fd;
    // Programs pass it on alone, as in `.finally(handle.close)`.
    this.close = named('close', () => this.#close());
  }

  get fd() {
    return this.#fd;
  }

  /** @param {object} [options] */
  createReadStream(options) {
    return require('./streams').createReadStream(undefined, { ...options, fd: this });
  }

  /** @param {object} [options] */
  createWriteStream(options) {
    return require('./streams').createWriteStream(undefined, { ...options, fd: this });
  }

  /** @param {object} [options] */
  readLines(options) {
    return require('../readline').createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }

  async [Symbol.asyncDispose]() {
    await this.close();
  }

  #close() {
    if (this.#fd === -1) return Promise.resolve();
    if (this.#closed) return this.#closed;
    this.#closed = new Promise((resolve, reject) => {
      this.#closeWhenUnused = () => {
        const steps = stepsOf('close', 'promise', [this.#fd]);
        this.#fd = -1;
        runPromise('close', steps).then(resolve, reject);
      };
    });
    if (this.#users === 0) this.#closeWhenUnused?.();
    this.emit('close');
    return this.#closed;
  }

  /**
   * Runs an operation, and keeps the file open until it ends.
   * @param {string} name
   * @param {any[]} args
   */
  async #run(name, args) {
    if (this.#fd === -1) throw Object.assign(new Error('file closed'), { code: 'EBADF', syscall: name });
    this.#users++;
    try {
      if (name === 'writeFile') return await require('./promises').writeFile(this, ...args);
      const result = await runPromise(name, stepsOf(name, 'promise', [this.#fd, ...args]));
      const keys = TRANSFERS[name];
      return keys ? { __proto__: null, [keys[0]]: result[0], [keys[1]]: result[1] } : result;
    } finally {
      if (--this.#users === 0) this.#closeWhenUnused?.();
    }
  }

  static {
    for (const [method, name] of Object.entries(METHODS)) {
      /** @type {(this: FileHandle, ...args: unknown[]) => Promise<unknown>} */
      const value = function (...args) {
        return this.#run(name, args);
      };
      Object.defineProperty(this.prototype, method, { value: named(method, value), writable: true, configurable: true });
    }
  }
}

complete(FileHandle.prototype, 'FileHandle');

module.exports = { FileHandle };
