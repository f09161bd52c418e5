// The `fs` module: the callback form and the synchronous form of each operation.
//
// Reads see the run's files. Writes stay in memory.
'use strict';

const { defineForms, defineLazily, defineLazyGetter } = require('../bindings/properties');
const { OPERATIONS, TRANSFERS, describe, named, stepsOf } = require('./operations');
const { attempt, runAsync, runSync } = require('./steps');

const PROMISIFIED = Symbol.for('nodejs.util.promisify.custom');

// Boa adds properties to this object much faster than to a literal, which takes a new shape for each.
const fs = /** @type {Record<string, any>} */ (exports);

/**
 * Splits the arguments of an operation from its callback.
 * @param {string} name
 * @param {any[]} args
 * @returns {[unknown[], Function]}
 */
function splitCallback(name, args) {
  const [file, least, most] = describe(name);
  const index = args.findIndex((argument, place) => place >= least && place <= most && typeof argument === 'function');
  if (index !== -1) return [args.slice(0, index), args[index]];
  if (name === 'close' && args[1] === undefined) return [args, throwIfError];
  // A bad path is reported first, except by the operations on whole files.
  const isWhole = file === './whole_file';
  if (!isWhole) stepsOf(name, 'callback', args).next();
  throw require('../errors').invalidArgType('cb', 'function', isWhole ? args[most] || args[least] : args[most]);
}

/** @param {unknown} error */
function throwIfError(error) {
  if (error) throw error;
}

/** @type {(name: string, all: unknown[]) => void} */
function runWithCallback(name, all) {
  const [args, callback] = splitCallback(name, all);
  const shown = name === 'realpathNative' ? 'realpath' : name;
  const started = attempt(() => runAsync(shown, stepsOf(name, 'callback', args), 'callback', ({ value, error, failed }) => {
    if (TRANSFERS[name] && failed) callback(error, 0, require('./descriptors').holders.get(error));
    else if (TRANSFERS[name]) callback(null, .../** @type {unknown[]} */ (value));
    else if (failed) callback(error);
    else if (value === undefined) callback(null);
    else callback(null, value);
  }));
  // Node reports a signal that is already aborted to the callback, and at once.
  if (started.error?.name === 'AbortError') callback(started.error);
  else if (started.failed) throw started.error;
}

/** @type {(name: string, args: unknown[]) => unknown} */
function runAtOnce(name, args) {
  const result = runSync(stepsOf(name, 'sync', args));
  return TRANSFERS[name] ? result[0] : result;
}

/** @type {import('../bindings/properties').Form[]} */
const FORMS = [['', runWithCallback], ['Sync', runAtOnce]];
/** @type {Record<string, any>} */
const nested = {};

defineForms(fs, Object.keys(OPERATIONS), FORMS);
defineForms(nested, ['realpathNative'], FORMS);
fs.realpath.native = nested.realpathNative;
fs.realpathSync.native = nested.realpathNativeSync;

for (const name of Object.keys(TRANSFERS)) {
  const original = fs[name];
  const promisified = (/** @type {unknown[]} */ ...args) => new Promise((resolve, reject) => {
    const [countName, holderName] = /** @type {[string, string]} */ (TRANSFERS[name]);
    original(...args, (/** @type {unknown} */ error, /** @type {number} */ count, /** @type {unknown} */ holder) => {
      if (error) reject(error);
      else resolve({ [countName]: count, [holderName]: holder });
    });
  });
  Object.defineProperty(original, PROMISIFIED, { value: named(name, promisified), configurable: true });
}

/** @type {(path: unknown, callback: (exists: boolean) => void) => void} */
fs.exists = function exists(path, callback) {
  require('../errors').validateFunction(callback, 'cb');
  if (attempt(() => fs.access(path, (/** @type {unknown} */ error) => callback(!error))).failed) callback(false);
};
Object.defineProperty(fs.exists, PROMISIFIED, {
  value: named('exists', (/** @type {unknown} */ path) => new Promise((resolve) => fs.exists(path, resolve))),
});

/** @param {unknown} path */
fs.existsSync = function existsSync(path) {
  return !attempt(() => runSync(stepsOf('access', 'sync', [path]))).failed;
};

/** @type {(name: string, args: unknown[]) => unknown} */
const makeStream = (name, args) => Reflect.get(require('./streams'), name)(...args);
defineForms(fs, ['createReadStream', 'createWriteStream'], [['', makeStream]]);
// Linux has no call for these.
fs.lchmod = undefined;
fs.lchmodSync = undefined;

defineLazily(fs, 'Dir', () => require('./dir').Dir);
defineLazily(fs, 'Dirent', () => require('./stats').Dirent);
defineLazily(fs, 'Stats', () => require('./stats').Stats);
defineLazyGetter(fs, 'ReadStream', () => require('./streams').ReadStream);
defineLazyGetter(fs, 'WriteStream', () => require('./streams').WriteStream);
defineLazyGetter(fs, 'FileReadStream', () => require('./streams').ReadStream);
defineLazyGetter(fs, 'FileWriteStream', () => require('./streams').WriteStream);
defineLazily(fs, 'constants', () => require('./constants'));
defineLazyGetter(fs, 'promises', () => require('../bindings/loader').createRequire('/')('node:fs/promises'));

module.exports = fs;
