// The object that `import * as` gives: a live view of a module's exports, which cannot be changed.
'use strict';

const { markAsNamespace } = require('../bindings/loader');
const { HiddenProxy } = require('../bindings/types');

/**
 * Makes a namespace from a function for each export that returns its value.
 * @param {Record<string, () => unknown>} getters
 */
function makeNamespace(getters) {
  const names = Object.keys(getters).sort();
  // A proxy may report only what its target could have, so the target has the same keys.
  const target = Object.create(null);
  for (const name of names) Object.defineProperty(target, name, { writable: true, enumerable: true });
  Object.preventExtensions(Object.defineProperty(target, Symbol.toStringTag, { value: 'Module' }));

  const isExport = (/** @type {string | symbol} */ key) => typeof key === 'string' && key in getters;
  const read = (/** @type {any} */ key) => (isExport(key) ? getters[key]() : target[key]);
  const namespace = new HiddenProxy(target, {
    get: (_, key) => read(key),
    set: () => false,
    ownKeys: () => [...names, Symbol.toStringTag],
    getOwnPropertyDescriptor(_, key) {
      const property = Reflect.getOwnPropertyDescriptor(target, key);
      return property && { ...property, value: read(key) };
    },
    defineProperty(_, key, wanted) {
      if (!isExport(key)) return Reflect.defineProperty(target, key, wanted);
      const value = read(key);
      const keepsValue = !('value' in wanted) || Object.is(wanted.value, value);
      return keepsValue && wanted.writable !== false && Reflect.defineProperty(target, key, wanted);
    },
  });
  return markAsNamespace(namespace);
}

/**
 * Returns what `require` gives for an ES module.
 * @param {Record<string, unknown>} namespace
 */
function forRequire(namespace) {
  if ('module.exports' in namespace) return namespace['module.exports'];
  if (!('default' in namespace) || '__esModule' in namespace) return namespace;
  // Code that a bundler made looks for this mark before it takes the default export.
  const getters = Object.create(null);
  for (const name of Object.keys(namespace)) getters[name] = () => namespace[name];
  getters.__esModule = () => true;
  return makeNamespace(getters);
}

module.exports = { makeNamespace, forRequire };
