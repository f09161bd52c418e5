'use strict';
// Compares values by their contents, for `assert` and `util.isDeepStrictEqual`.

const { kindOf, namedKeys } = require('../bindings/types');
const { isBoxed, isError, isUrl, typedArrayName, unbox } = require('./brands');

/**
 * How strictly to compare. `loose` uses `==` and ignores symbols and prototypes, `contents` ignores only prototypes,
 * and `partial` also lets the actual value hold more than the expected one.
 * @typedef {'strict' | 'contents' | 'loose' | 'partial'} Mode
 */

/** @type {(value: unknown) => value is object} */
const isObject = (value) => typeof value === 'object' && value !== null;

/** @type {(object: object, key: PropertyKey) => boolean} */
const isEnumerable = (object, key) => Reflect.apply(Object.prototype.propertyIsEnumerable, object, [key]);

/** @type {(object: object) => string} */
const tagOf = (object) => Reflect.apply(Object.prototype.toString, object, []);

/**
 * Returns the kind by which an object is compared. A proxy is compared through its traps, and a map that has lost its
 * prototype as a plain object.
 * @param {object} object
 */
function comparedKind(object) {
  if (Array.isArray(object)) return 'Array';
  if (tagOf(object) === '[object Object]') return 'Object';
  const kind = kindOf(object);
  if (kind !== 'Proxy' && kind !== 'Object') return kind;
  return isError(object) ? 'Error' : 'Object';
}

/**
 * Tells whether two objects are of the same class.
 * @param {any} actual
 * @param {any} expected
 */
function isSameClass(actual, expected) {
  if (actual.constructor !== undefined && !Object.hasOwn(actual, 'constructor')) {
    return actual.constructor === expected.constructor;
  }
  return Object.getPrototypeOf(actual) === Object.getPrototypeOf(expected);
}

/** @param {ArrayBuffer | ArrayBufferView} data */
function bytesOf(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return new Uint8Array(data);
}

/**
 * Tells whether every item of `part` has a match in `whole`, in the same order.
 * @template T
 * @param {ArrayLike<T>} part
 * @param {ArrayLike<T>} whole
 * @param {(fromWhole: T, fromPart: T) => boolean} matches
 */
function isSubsequence(part, whole, matches) {
  let matched = 0;
  for (let index = 0; matched < part.length; index++) {
    if (whole.length - index < part.length - matched) return false;
    if (matches(whole[index], part[matched])) matched++;
  }
  return true;
}

/**
 * Returns the indices at which an array has an item.
 * @param {unknown[]} array
 */
function indicesOf(array) {
  return Object.keys(array).filter((key) => /^(0|[1-9]\d*)$/.test(key) && Number(key) < array.length);
}

/** One comparison, which remembers the objects that it is inside so as to end on cycles. */
class Comparison {
  #mode;
  #openActual = new Set();
  #openExpected = new Set();

  /** @param {Mode} mode */
  constructor(mode) {
    this.#mode = mode;
  }

  /**
   * @param {any} actual
   * @param {any} expected
   * @returns {boolean}
   */
  values(actual, expected) {
    if (Object.is(actual, expected)) return true;
    if (!isObject(actual) || !isObject(expected)) {
      return this.#mode === 'loose' && !isObject(actual) && !isObject(expected) && actual == expected;
    }
    if (this.#mode === 'strict' && !isSameClass(actual, expected)) return false;
    const kind = comparedKind(actual);
    if (kind !== comparedKind(expected) || tagOf(actual) !== tagOf(expected)) return false;

    // Two cycles are equal if they close at the same step.
    const closed = [this.#openActual.has(actual), this.#openExpected.has(expected)];
    if (closed[0] || closed[1]) return closed[0] && closed[1];
    this.#openActual.add(actual);
    this.#openExpected.add(expected);
    const isEqual = this.#builtInState(kind, actual, expected) && this.#properties(kind, actual, expected);
    this.#openActual.delete(actual);
    this.#openExpected.delete(expected);
    return isEqual;
  }

  /**
   * @param {number} actual
   * @param {number} expected
   */
  #sizes(actual, expected) {
    return this.#mode === 'partial' ? actual >= expected : actual === expected;
  }

  /**
   * Compares the enumerable own properties, apart from a list's items.
   * @param {string | undefined} kind
   * @param {any} actual
   * @param {any} expected
   */
  #properties(kind, actual, expected) {
    const keysOf = (/** @type {object} */ object) =>
      (kind === 'Array' || kind === 'TypedArray' ? namedKeys(object) : Reflect.ownKeys(object))
        .filter((key) => (this.#mode !== 'loose' || typeof key === 'string') && isEnumerable(object, key));
    const keys = keysOf(expected);
    return this.#sizes(keysOf(actual).length, keys.length) &&
      keys.every((key) => isEnumerable(actual, key) && this.values(actual[key], expected[key]));
  }

  /**
   * Compares what two objects of one kind hold apart from their properties.
   * @param {string | undefined} kind
   * @param {any} actual
   * @param {any} expected
   */
  #builtInState(kind, actual, expected) {
    switch (kind) {
      case 'Array':
        return this.#sizes(actual.length, expected.length) && this.#arrays(actual, expected);
      case 'Map':
      case 'Set':
        return this.#sizes(actual.size, expected.size) && this.#collections(kind === 'Map', actual, expected);
      case 'TypedArray':
      case 'DataView':
      case 'ArrayBuffer':
      case 'SharedArrayBuffer':
        return this.#binary(actual, expected);
      case 'Date':
        return Object.is(Date.prototype.getTime.call(actual), Date.prototype.getTime.call(expected));
      case 'RegExp':
        return ['source', 'flags', 'lastIndex'].every((key) => actual[key] === expected[key]);
      case 'Error':
        return this.#errors(actual, expected);
      // Their contents cannot be seen, so each equals only itself.
      case 'WeakMap':
      case 'WeakSet':
      case 'Promise':
        return false;
      default:
        if (isBoxed(actual)) return Object.is(unbox(actual), unbox(expected));
        return !isUrl(actual) || actual.href === expected.href;
    }
  }

  /**
   * @param {any} actual
   * @param {any} expected
   */
  #arrays(actual, expected) {
    if (this.#mode === 'partial') {
      return isSubsequence(indicesOf(expected), indicesOf(actual), (a, b) => this.values(actual[a], expected[b]));
    }
    for (let index = 0; index < expected.length; index++) {
      if (Object.hasOwn(actual, index) && Object.hasOwn(expected, index)) {
        // Node's loose comparison lets an expected `null` stand for any item.
        if (this.#mode === 'loose' && expected[index] === null) continue;
        if (!this.values(actual[index], expected[index])) return false;
        continue;
      }
      // An array with holes may be vastly longer than its items are many.
      const indices = indicesOf(expected);
      return indices.length === indicesOf(actual).length && indices.slice(index).every((key) =>
        Object.hasOwn(actual, key) && this.values(actual[key], expected[key]));
    }
    return true;
  }

  /**
   * Pairs each expected member of a map or set with an actual one of its own, in any order.
   * @param {boolean} isMap
   * @param {any} actual
   * @param {any} expected
   */
  #collections(isMap, actual, expected) {
    /** @type {(actualKey: unknown, key: unknown) => boolean} */
    const sameValue = (actualKey, key) => !isMap || this.values(actual.get(actualKey), expected.get(key));
    const paired = new Set();
    const sought = [];
    for (const key of expected.keys()) {
      if (actual.has(key) && sameValue(key, key)) paired.add(key);
      else if (isObject(key) || this.#mode === 'loose') sought.push(key);
      else return false;
    }
    if (sought.length === 0) return true;

    const candidates = [...actual.keys()].filter((key) => !paired.has(key));
    return sought.every((key) => {
      const index = candidates.findIndex((candidate) => this.values(candidate, key) && sameValue(candidate, key));
      return index !== -1 && candidates.splice(index, 1);
    });
  }

  /**
   * @param {any} actual
   * @param {any} expected
   */
  #binary(actual, expected) {
    const name = typedArrayName(actual);
    if (name !== typedArrayName(expected) || !this.#sizes(actual.byteLength, expected.byteLength)) return false;
    // Loosely, 0 equals -0, whose bytes differ.
    const byValue = this.#mode === 'loose' && name?.startsWith('Float');
    const [part, whole] = byValue ? [expected, actual] : [bytesOf(expected), bytesOf(actual)];
    if (!byValue && part.length === whole.length) return require('../bindings/bytes').compare(part, whole) === 0;
    return isSubsequence(part, whole, (a, b) => a === b);
  }

  /**
   * Compares the properties that make up an error although they are not enumerable.
   * @param {any} actual
   * @param {any} expected
   */
  #errors(actual, expected) {
    const isLeftOpen = (/** @type {string} */ key) =>
      this.#mode === 'partial' && (expected[key] === undefined || (key === 'message' && expected[key] === ''));
    return this.#sizes(Number(Object.hasOwn(actual, 'cause')), Number(Object.hasOwn(expected, 'cause'))) &&
      ['message', 'name', 'cause', 'errors'].every((key) =>
        isEnumerable(expected, key) || isLeftOpen(key) || this.values(actual[key], expected[key]));
  }
}

/**
 * Tells whether two values have equal contents.
 * @param {unknown} actual
 * @param {unknown} expected
 * @param {Mode} mode
 */
const isDeepEqual = (actual, expected, mode) => new Comparison(mode).values(actual, expected);

/**
 * @param {unknown} actual
 * @param {unknown} expected
 * @param {unknown} [skipPrototype]
 */
const isDeepStrictEqual = (actual, expected, skipPrototype) =>
  isDeepEqual(actual, expected, skipPrototype ? 'contents' : 'strict');

module.exports = { isDeepEqual, isDeepStrictEqual };
