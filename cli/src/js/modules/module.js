// Node's module `module`.
'use strict';

const binding = require('./bindings/loader');
const { refuse } = require('./bindings/host');

/** Node's class of `module` objects. Here they are plain objects. */
function Module() {
  refuse('`new Module`');
}

/**
 * Makes a `require` for the file at a path or a `file:` URL.
 * @param {string | { href: string }} filename
 */
function createRequire(filename) {
  const text = typeof filename === 'string' ? filename : filename?.href;
  const path = text?.startsWith('file://') ? decodeURIComponent(text.replace(/^file:\/\/[^/]*|[?#].*/g, '')) : text;
  if (!path?.startsWith('/')) {
    const reason = 'must be a file URL object, file URL string, or absolute path string';
    throw require('./errors').invalidArgValue('filename', filename, reason);
  }
  return binding.createRequire(path.endsWith('/') ? `${path}noop.js` : path);
}

module.exports = Object.assign(Module, {
  Module,
  createRequire,
  builtinModules: Object.freeze(binding.builtInNames()),
  isBuiltin: (/** @type {string} */ name) => require('./loader/resolve').isBuiltin(name),
});

const { complete } = require('./bindings/properties');

complete(Module.prototype, 'node:module.prototype');
