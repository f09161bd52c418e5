// `DisposableStack` and `AsyncDisposableStack`, and the way in which iterators are disposed of.
'use strict';

const { refuse } = require('./bindings/host');
const { newScope } = require('./disposal');

/** @typedef {ReturnType<typeof newScope>} Scope */

/** @type {WeakMap<object, Scope | undefined>} The values of each stack, until it is disposed of or moved. */
const scopes = new WeakMap();

/** Stops the run at a misuse, for which V8's message is not known. */
const misuse = () => refuse('this use of a disposable stack', 'it is disposed of already, or was given no function');

/** @param {object} stack */
const scopeOf = (stack) => scopes.get(stack) ?? misuse();

/**
 * Marks a stack as disposed of, and returns its values if it was not.
 * @param {object} stack
 */
function take(stack) {
  const scope = scopes.get(stack);
  scopes.set(stack, undefined);
  return scope;
}

/**
 * Makes one of the two classes.
 * @param {string} name
 * @param {typeof Symbol.dispose | typeof Symbol.asyncDispose} key
 * @param {Function} dispose
 */
function defineStack(name, key, dispose) {
  const isAsync = key === Symbol.asyncDispose;
  /** @type {(stack: object, callback: unknown, ...args: unknown[]) => void} */
  const addCall = (stack, callback, ...args) =>
    scopeOf(stack).add({ [key]: typeof callback === 'function' ? () => callback(...args) : misuse() }, isAsync);

  class Stack {
    constructor() {
      scopes.set(this, newScope());
    }

    /** @param {unknown} value */
    use(value) {
      return scopeOf(this).add(value, isAsync);
    }

    /** @type {(value: unknown, onDispose: unknown) => unknown} */
    adopt(value, onDispose) {
      addCall(this, onDispose, value);
      return value;
    }

    /** @param {unknown} onDispose */
    defer(onDispose) {
      addCall(this, onDispose);
    }

    move() {
      const moved = new Stack();
      scopes.set(moved, take(this) ?? misuse());
      return moved;
    }

    get disposed() {
      return scopes.get(this) === undefined;
    }
  }
  const method = { value: dispose, writable: true, configurable: true };
  const tag = { value: name, configurable: true };
  Object.defineProperties(Stack.prototype, { [dispose.name]: method, [key]: method, [Symbol.toStringTag]: tag });
  return Object.defineProperty(Stack, 'name', { value: name });
}

/** @this {object} */
function dispose() {
  const scope = take(this);
  while (scope?.hasMore()) {
    try {
      scope.disposeOne();
    } catch (error) {
      scope.fail(error);
    }
  }
  scope?.end();
}

/** @this {object} */
async function disposeAsync() {
  const scope = take(this);
  while (scope?.hasMore()) {
    try {
      if (scope.disposeOne()) await scope.result;
    } catch (error) {
      scope.fail(error);
    }
  }
  scope?.end();
}

/** @this {Iterator<unknown>} */
function disposeIterator() {
  this.return?.();
}

/** @this {AsyncIterator<unknown>} */
async function disposeAsyncIterator() {
  if (this.return !== undefined && this.return !== null) await this.return();
}

module.exports = {
  DisposableStack: defineStack('DisposableStack', Symbol.dispose, dispose),
  AsyncDisposableStack: defineStack('AsyncDisposableStack', Symbol.asyncDispose, disposeAsync),
  disposeIterator,
  disposeAsyncIterator,
};
