// The `fs/promises` module: the promise form of each operation on a path.
'use strict';

const { defineForms, defineLazily } = require('../bindings/properties');
const { named, stepsOf } = require('./operations');
const { runPromise } = require('./steps');

// Boa adds properties to this object much faster than to a literal, which takes a new shape for each.
const promises = /** @type {Record<string, any>} */ (exports);

/** @type {(name: string, args: unknown[]) => Promise<unknown>} */
function run(name, args) {
  const steps = stepsOf(name, 'promise', args);
  // Node's `rm` is built on the callback forms.
  return name === 'rm' ? runPromise(name, steps, 'callback') : runPromise(name, steps, 'promise', name);
}

defineForms(promises, [
  'access', 'copyFile', 'opendir', 'rename', 'truncate', 'rm', 'rmdir', 'mkdir', 'readdir', 'readlink', 'symlink',
  'lstat', 'stat', 'link', 'unlink', 'chmod', 'utimes', 'lutimes', 'realpath', 'mkdtemp',
], [['', run]]);

/** @param {unknown[]} args */
promises.open = async function open(...args) {
  const fd = await runPromise('open', stepsOf('open', 'promise', args), 'promise', 'open');
  return new (require('./file_handle').FileHandle)(fd);
};

/**
 * Returns what an operation on a whole file works on: a path, or the descriptor of a `FileHandle`.
 * @param {any} file
 */
function targetOf(file) {
  // A bare descriptor is not allowed here, and fails as a path.
  if (typeof file === 'number') return require('./arguments').getPath(file);
  return typeof file?.fd === 'number' && file instanceof require('./file_handle').FileHandle ? file.fd : file;
}

/**
 * Starts an operation on a whole file.
 * @param {string} name
 * @param {any[]} args
 */
const onWholeFile = (name, [file, ...rest]) => runPromise(name, (function* () {
  return yield* stepsOf(name, 'promise', [targetOf(file), ...rest]);
})());

/**
 * Writes what an iterable or a stream gives, as it comes.
 * @param {any} file
 * @param {AsyncIterable<any>} source
 * @param {unknown} options
 */
async function writeEach(file, source, options) {
  const { checkSignal, getOptions } = require('./arguments');
  const { flag, mode, signal, encoding, flush } = getOptions(options);
  checkSignal(signal);
  const handle = targetOf(file) === file ? await promises.open(file, flag || 'w', mode) : file;
  try {
    checkSignal(signal);
    for await (const piece of source) {
      const bytes = ArrayBuffer.isView(piece) ? piece : require('../buffer').Buffer.from(piece, encoding);
      await onWholeFile('writeFile', [handle, bytes, { signal }]);
      checkSignal(signal);
    }
    if (flush && handle !== file) await handle.sync();
  } finally {
    if (handle !== file) await handle.close();
  }
}

promises.readFile = named('readFile', (/** @type {unknown[]} */ ...args) => onWholeFile('readFile', args));

/** @type {(file: unknown, data: any, options?: unknown) => Promise<void>} */
function writeFile(file, data, options) {
  const isIterable = typeof data === 'object' && Boolean(data?.[Symbol.asyncIterator] ?? data?.[Symbol.iterator]);
  if (isIterable && !ArrayBuffer.isView(data)) return writeEach(file, data, options);
  return onWholeFile('writeFile', [file, data, options]);
}
promises.writeFile = writeFile;

/** @type {typeof writeFile} */
promises.appendFile = async function appendFile(file, data, options) {
  const settings = require('./arguments').getOptions(options);
  return writeFile(file, data, { ...settings, flag: settings.flag || 'a' });
};

defineLazily(promises, 'constants', () => require('./constants'));

module.exports = promises;
