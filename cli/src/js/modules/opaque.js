// Stands in for an object of which nothing is known. A program may hold it, but any use stops the run.
'use strict';

const { refuse } = require('./bindings/host');

/**
 * Makes an object that gives the `known` properties, and stops the run at any other use.
 * @param {string} what What a message calls it.
 * @param {Record<PropertyKey, unknown>} [known]
 * @returns {any}
 */
function createOpaque(what, known = {}) {
  const stop = () => refuse(what);
  const traps = Object.fromEntries(Object.getOwnPropertyNames(Reflect).map((trap) => [trap, stop]));
  // `inspect` looks past a proxy, so the target has one as its prototype.
  const target = Object.create(new Proxy({}, traps));
  return new Proxy(target, { ...traps, get: (_, key) => (Object.hasOwn(known, key) ? known[key] : stop()) });
}

module.exports = { createOpaque };
