// Objects that a program may hold, and that stop the run when they are used in a way that the engine lacks.
'use strict';

const { refuse } = require('./bindings/host');
const { HiddenProxy } = require('./bindings/types');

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

/**
 * Returns a class as programs get it: for `instanceof`, but not for Node's outdated way to make an instance.
 * @param {Function} Class
 */
function notConstructible(Class) {
  const stop = () => refuse(`\`new ${Class.name}\``, 'Node has deprecated it');
  return new HiddenProxy(Class, { apply: stop, construct: stop });
}

module.exports = { createOpaque, notConstructible };
