// What `for await` and an async generator's `yield*` iterate over.
'use strict';

const { toPromise, performThen, rejected } = require('./bindings/promise');

/** @typedef {'next' | 'return' | 'throw'} MethodName */
/** @typedef {(...values: unknown[]) => unknown} Method */

/**
 * Returns a method of `object`, or undefined if it has none.
 * @param {any} object
 * @param {PropertyKey} key
 * @returns {Method | undefined}
 */
function getMethod(object, key) {
  const method = object[key] ?? undefined;
  if (method !== undefined && typeof method !== 'function') throw new TypeError(`${String(method)} is not a function`);
  return method;
}

/**
 * Returns `result`, or throws if it is no object.
 * @param {any} result
 */
function requireObject(result) {
  if (Object(result) !== result) throw new TypeError(`Iterator result ${String(result)} is not an object`);
  return result;
}

/**
 * Makes an async iterator of a plain one: the specification's CreateAsyncFromSyncIterator.
 * @param {any} iterator
 * @returns {Record<MethodName, Method>}
 */
function fromSyncIterator(iterator) {
  const next = iterator.next;

  /**
   * Closes the iterator, and throws `error` whatever that does.
   * @param {unknown} error
   */
  function closeAndThrow(error) {
    try {
      getMethod(iterator, 'return')?.call(iterator);
    } catch {}
    throw error;
  }

  /**
   * Waits for the value of a result.
   * @param {unknown} result
   * @param {boolean} closesOnRejection
   */
  function unwrap(result, closesOnRejection) {
    const done = Boolean(requireObject(result).done);
    const { value } = /** @type {{ value: unknown }} */ (result);
    const onRejected = closesOnRejection && !done ? closeAndThrow : undefined;
    return performThen(toPromise(value), (/** @type {unknown} */ value) => ({ value, done }), onRejected);
  }

  /**
   * Calls `next` or `throw`. Unlike the specification, V8 closes the iterator at any error in that.
   * @param {Method} method
   * @param {unknown[]} values
   */
  function step(method, values) {
    try {
      return unwrap(Reflect.apply(method, iterator, values), true);
    } catch (error) {
      return closeAndThrow(error);
    }
  }

  /** @type {(method: Method) => Method} */
  const rejecting = (method) => (...values) => {
    try {
      return method(...values);
    } catch (error) {
      return rejected(error);
    }
  };

  return {
    next: rejecting((...values) => step(next, values)),
    return: rejecting((...values) => {
      const method = getMethod(iterator, 'return');
      return method ? unwrap(Reflect.apply(method, iterator, values), false) : toPromise({ value: values[0], done: true });
    }),
    throw: rejecting((...values) => {
      const method = iterator.throw ?? undefined;
      if (method !== undefined) return step(method, values);
      const close = getMethod(iterator, 'return');
      if (close) requireObject(close.call(iterator));
      throw new TypeError("The iterator does not provide a 'throw' method.");
    }),
  };
}

/**
 * Returns the async iterator of `iterable`.
 * @param {any} iterable
 */
function getAsyncIterator(iterable) {
  const makeAsync = getMethod(iterable, Symbol.asyncIterator);
  const make = makeAsync ?? getMethod(iterable, Symbol.iterator);
  if (!make) throw new TypeError(`${typeof iterable} is not async iterable`);
  const iterator = make.call(iterable);
  if (Object(iterator) !== iterator) {
    throw new TypeError(`Result of the Symbol.${makeAsync ? 'asyncIterator' : 'iterator'} method is not an object`);
  }
  return makeAsync ? iterator : fromSyncIterator(iterator);
}

/**
 * Wraps `iterable`, so that each result goes through `prepareAwait` before the engine awaits it.
 * @param {unknown} iterable
 * @param {(value: unknown, toResult?: Method) => unknown} prepareAwait `toResult` is for a `return` in `yield*`.
 * @param {boolean} isDelegation Whether this is for `yield*`.
 */
function wrapIterable(iterable, prepareAwait, isDelegation) {
  const iterator = /** @type {any} */ (getAsyncIterator(iterable));
  /** @type {(method: Method | undefined, toResult?: Method) => Method | undefined} */
  const wrap = (method, toResult) =>
    method && ((...values) => prepareAwait(Reflect.apply(method, iterator, values), toResult));
  const next = iterator.next;
  // Without a `return` method, `yield*` awaits the value itself, which the engine must not do unprepared.
  /** @type {Method} */
  const awaitReturned = (returned) => prepareAwait(returned, (value) => ({ value, done: true }));
  let passesReturnOn = isDelegation;
  const wrapper = {
    next: (/** @type {unknown[]} */ ...values) => prepareAwait(Reflect.apply(next, iterator, values)),
    get return() {
      const method = getMethod(iterator, 'return');
      return passesReturnOn ? (wrap(method, requireObject) ?? awaitReturned) : wrap(method);
    },
    get throw() {
      const method = getMethod(iterator, 'throw');
      // Without one, `yield*` only closes the iterator.
      passesReturnOn &&= method !== undefined;
      return wrap(method);
    },
  };
  return { [Symbol.asyncIterator]: () => wrapper };
}

/**
 * `Array.fromAsync`
 * @this {any}
 * @param {any} items
 * @param {Function} [map]
 * @param {unknown} [receiver]
 */
async function fromAsync(items, map, receiver) {
  if (map !== undefined && typeof map !== 'function') throw new TypeError(`${String(map)} is not a function`);
  const isIterable = getMethod(items, Symbol.asyncIterator) ?? getMethod(items, Symbol.iterator);
  const array = Array.of.call(this);
  let index = 0;
  if (isIterable) {
    for await (const item of items) {
      array[index] = map ? await map.call(receiver, item, index) : item;
      index++;
    }
  } else {
    for (const length = Math.trunc(items.length); index < length; index++) {
      const item = await items[index];
      array[index] = map ? await map.call(receiver, item, index) : item;
    }
  }
  array.length = index;
  return array;
}

module.exports = { fromAsync, wrapIterable };
