// The values that the `using` declarations of one block have taken. `rewrite/using.rs` shows the calls.
'use strict';

const { SuppressedError } = require('./suppressed_error');

class Scope {
  /** @type {{ dispose: (() => unknown) | undefined, isAsync: boolean }[]} */
  #resources = [];
  /** @type {{ error: unknown } | undefined} */
  #failure;
  #hasAwaited = false;
  #mustAwait = false;
  /** @type {unknown} What the block must await, if `disposeOne` says so. */
  result;

  /**
   * Takes a value, and returns it.
   * @param {any} value
   * @param {boolean} isAsync
   */
  add(value, isAsync) {
    if (value === null || value === undefined) {
      this.#resources.push({ dispose: undefined, isAsync });
      return value;
    }
    if (Object(value) !== value) throw new TypeError('An object is expected with `using` declarations');
    const asyncMethod = isAsync ? value[Symbol.asyncDispose] : undefined;
    const method = asyncMethod ?? value[Symbol.dispose];
    if (typeof method !== 'function') {
      const name = asyncMethod === undefined || asyncMethod === null ? 'dispose' : 'asyncDispose';
      throw new TypeError(`Symbol(Symbol.${name}) is not a function`);
    }
    const call = () => Reflect.apply(method, value, []);
    this.#resources.push({ dispose: isAsync && !asyncMethod ? async () => void call() : call, isAsync });
    return value;
  }

  hasMore() {
    return this.#resources.length > 0 || this.#mustAwait;
  }

  /** Disposes of the last value, and returns whether the block must await `result`. */
  disposeOne() {
    this.result = undefined;
    // An `await using` of nothing still awaits once, before any plain `using` is disposed of.
    if (this.#mustAwait && !this.#resources.at(-1)?.isAsync) {
      this.#mustAwait = false;
      return !this.#hasAwaited;
    }
    const { dispose, isAsync = false } = this.#resources.pop() ?? {};
    if (!dispose) {
      this.#mustAwait ||= isAsync;
      return false;
    }
    this.result = dispose();
    this.#hasAwaited ||= isAsync;
    return isAsync;
  }

  /**
   * Notes what the block or a disposal has thrown.
   * @param {unknown} error
   */
  fail(error) {
    const message = 'An error was suppressed during disposal';
    this.#failure = { error: this.#failure ? SuppressedError(error, this.#failure.error, message) : error };
  }

  /** Throws on what was thrown. */
  end() {
    if (this.#failure) throw this.#failure.error;
  }
}

module.exports = { newScope: () => new Scope() };
