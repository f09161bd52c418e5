'use strict';
// `node:util`. Each part loads when it is first used.

const { markHandled, promiseState } = require('../bindings/host');
const { defineLazily, defineLazyGetter } = require('../bindings/properties');

/**
 * Makes one constructor's instances inherit from another's prototype, as was done before there were classes.
 * @param {Function} constructor
 * @param {Function} parent
 */
function inherits(constructor, parent) {
  const { invalidArgType } = require('../errors');
  if (constructor === undefined || constructor === null) throw invalidArgType('ctor', 'Function', constructor);
  if (parent === undefined || parent === null) throw invalidArgType('superCtor', 'Function', parent);
  if (parent.prototype === undefined) throw invalidArgType('superCtor.prototype', 'Object', undefined);
  Object.defineProperty(constructor, 'super_', { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(constructor.prototype, parent.prototype);
}

/**
 * Keeps a promise's rejection from being reported as unhandled.
 * @param {Promise<unknown>} promise
 */
function markPromiseAsHandled(promise) {
  if (promiseState(promise) === undefined) throw require('../errors').invalidArgType('promise', 'Promise', promise);
  markHandled(promise);
}

/** @type {(target: Record<string, unknown>, source: any) => object} */
function extend(target, source) {
  if (typeof source !== 'object' || source === null) return target;
  for (const key of Object.keys(source).reverse()) target[key] = source[key];
  return target;
}

/** @type {(fn: Function, name: string, instead: string, code: string) => Function} */
const outdated = (fn, name, instead, code) =>
  require('./warnings').deprecate(fn, `The \`util.${name}\` API is deprecated. Please use ${instead} instead.`, code);

/** @type {Record<string, () => unknown>} */
const PARTS = {
  _extend: () => outdated(extend, '_extend', 'Object.assign()', 'DEP0060'),
  callbackify: () => require('./promisify').callbackify,
  debug: () => require('./warnings').debuglog,
  debuglog: () => require('./warnings').debuglog,
  deprecate: () => require('./warnings').deprecate,
  diff: () => require('./diff').diff,
  format: () => require('./format').format,
  formatWithOptions: () => require('./format').formatWithOptions,
  getSystemErrorMap: () => require('./system_errors').getSystemErrorMap,
  getSystemErrorMessage: () => require('./system_errors').getSystemErrorMessage,
  getSystemErrorName: () => require('./system_errors').getSystemErrorName,
  inspect: () => require('./inspect').inspect,
  isArray: () => outdated(Array.isArray, 'isArray', '`Array.isArray()`', 'DEP0044'),
  isDeepStrictEqual: () => require('./deep_equal').isDeepStrictEqual,
  promisify: () => require('./promisify').promisify,
  stripVTControlCharacters: () => require('./width').stripVTControlCharacters,
  styleText: () => require('./style_text').styleText,
  TextDecoder: () => require('../encoding').TextDecoder,
  TextEncoder: () => require('../encoding').TextEncoder,
  types: () => require('./types'),
};

/** @type {Record<string, any>} */
const util = {
  inherits,
  markPromiseAsHandled,
  toUSVString: (/** @type {unknown} */ input) => `${input}`.toWellFormed(),
};
for (const [name, load] of Object.entries(PARTS)) defineLazily(util, name, load);
defineLazyGetter(util, 'aborted', () => require('../abort').aborted);

module.exports = util;
