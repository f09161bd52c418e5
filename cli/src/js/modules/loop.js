// The iterator of a loop that the engine runs one turn at a time. rewrite/loops.rs says why.
'use strict';

class Loop {
  /** Whether the body has begun, and nothing has stepped or closed the iterator since. */
  isOpen = false;
  /** Whether the iterator has been stepped, and not closed since. */
  #isStepped = false;
  /**
   * What the engine iterates over in each turn, once `watch` has made it.
   * @type {unknown}
   */
  iterable;
  /** @type {any} */
  #iterator;

  /**
   * Returns what the engine iterates over in the place of `iterable`.
   * @param {any} iterable
   * @param {boolean} isAsync
   */
  watch(iterable, isAsync) {
    const key = isAsync ? Symbol.asyncIterator : Symbol.iterator;
    const make = iterable?.[key];
    // The engine throws the right errors.
    if (typeof make !== 'function') return iterable;
    const iterator = (this.#iterator = make.call(iterable));
    if (Object(iterator) !== iterator) return { [key]: () => iterator };
    const { next } = iterator;
    const loop = this;
    const watched = {
      next() {
        loop.isOpen = false;
        loop.#isStepped = true;
        return Reflect.apply(next, iterator, []);
      },
      // The engine closes the iterator only if the loop's head throws.
      get return() {
        if (loop.isOpen || !loop.#isStepped) return undefined;
        loop.#isStepped = false;
        return iterator.return?.bind(iterator);
      },
    };
    return (this.iterable = { [key]: () => watched });
  }

  /** Returns the function that closes the iterator, if that is open and has one. It then counts as closed. */
  takeReturn() {
    this.#isStepped = false;
    if (!this.isOpen) return undefined;
    this.isOpen = false;
    return this.#iterator.return?.bind(this.#iterator);
  }

  /**
   * Throws unless closing the iterator has given an object.
   * @param {unknown} result
   */
  check(result) {
    if (Object(result) !== result) throw new TypeError(`Iterator result ${String(result)} is not an object`);
  }
}

module.exports = { createLoop: () => new Loop() };
