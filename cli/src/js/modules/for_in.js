// What `for…in` goes over in the place of an object that is a proxy or inherits from one.
'use strict';

const { isProxy } = require('./util/types');

/**
 * Returns the keys that V8 collects before the first turn. It asks a proxy only later whether one is enumerable.
 * @param {object} object
 */
function collectKeys(object) {
  const isListed = new Map();
  /** @type {object | null} */
  let holder = object;
  while (holder) {
    for (const key of Object.getOwnPropertyNames(holder)) {
      if (!isListed.has(key)) isListed.set(key, isProxy(holder) || {}.propertyIsEnumerable.call(holder, key));
    }
    const isLast = isProxy(holder) && !isProxy(object);
    holder = Reflect.getPrototypeOf(holder);
    if (isLast) break;
  }
  return [...isListed.keys()].filter((key) => isListed.get(key));
}

/**
 * Returns whether `object` still has `key`, and no proxy hides it.
 * @param {object | null} object
 * @param {PropertyKey} key
 * @returns {boolean}
 */
function isVisited(object, key) {
  if (!object) return false;
  const property = Reflect.getOwnPropertyDescriptor(object, key);
  return property ? property.enumerable || !isProxy(object) : isVisited(Reflect.getPrototypeOf(object), key);
}

/**
 * Returns an object that has all the keys as its own, since the engine does not ask a proxy for its prototype.
 * @param {object} object
 */
function flatten(object) {
  const keys = collectKeys(object);
  return new Proxy({}, {
    ownKeys: () => keys,
    getOwnPropertyDescriptor: (_, key) => ({ enumerable: isVisited(object, key), configurable: true }),
  });
}

module.exports = { flatten };
