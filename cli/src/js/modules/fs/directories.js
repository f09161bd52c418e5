// The operations that make, list and remove directories.
'use strict';

const native = require('../bindings/fs');
const { encodeName, errors, getMode, getOptions, getPath, getSwitch } = require('./arguments');
const { TYPE, call, probe } = require('./calls');
const { attempt, job } = require('./steps');

/** @typedef {import('./steps').Operation} Operation */
/** @typedef {import('./steps').Steps} Steps */

const NAME_LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/**
 * Makes a directory and those above it. Returns the first that was new.
 * @type {(path: string, mode: number) => string | undefined}
 */
function makeAll(path, mode) {
  const { error, failed } = attempt(() => native.mkdir(path, mode));
  if (!failed) return path;
  if (error[1] === 'EEXIST') {
    // This fails on a link that leads nowhere.
    if ((native.stat(path, true)[1] & TYPE.MASK) === TYPE.DIRECTORY) return undefined;
  }
  const slash = path.lastIndexOf('/');
  if (error[1] !== 'ENOENT' || slash <= 0) throw error;
  const first = makeAll(path.slice(0, slash), mode);
  if (probe(path)?.type === TYPE.DIRECTORY) return first;
  native.mkdir(path, mode);
  return first ?? path;
}

/** @type {Operation} */
function* mkdir(form, file, options) {
  const path = getPath(file);
  const isMode = typeof options === 'number' || typeof options === 'string';
  if (options?.recursive === null) throw errors().invalidArgType('options.recursive', 'boolean', null);
  const recursive = getSwitch(options, 'recursive');
  const mode = getMode(isMode ? options : options?.mode, 0o777);
  return yield job(() => call('mkdir', [path], () => (recursive ? makeAll(path, mode) : native.mkdir(path, mode))));
}

/** @type {Operation} */
function* mkdtemp(form, prefix, options) {
  const { random } = require('../bindings/host');
  const { encoding } = getOptions(options);
  const start = getPath(prefix, 'prefix');
  const letters = Array.from({ length: 6 }, () => NAME_LETTERS[Math.floor(random() * NAME_LETTERS.length)]);
  const path = start + letters.join('');
  yield job(() => call('mkdtemp', [form === 'sync' ? `${start}XXXXXX` : path], () => native.mkdir(path, 0o700)));
  return encodeName(path, encoding);
}

/**
 * Lists a directory, and with `recursive` those in it, level by level.
 * @param {string} top
 * @param {Record<string, any>} options
 */
function list(top, { encoding, recursive, withFileTypes }) {
  const found = [];
  // This grows while it is walked.
  const directories = [{ path: top, prefix: '' }];
  for (const { path, prefix } of directories) {
    for (const name of call('scandir', [path], () => native.readdir(path))) {
      const inner = `${path}/${name}`;
      const shown = encodeName(withFileTypes ? name : prefix + name, encoding);
      found.push(withFileTypes ? require('./stats').makeDirent(shown, probe(inner, false)?.type, path) : shown);
      if (recursive && probe(inner)?.type === TYPE.DIRECTORY) {
        directories.push({ path: require('../path').join(path, name), prefix: `${prefix}${name}/` });
      }
    }
  }
  return found;
}

/** @type {Operation} */
function* readdir(form, file, options) {
  const settings = getOptions(options);
  const path = getPath(file);
  if (form !== 'promise') getSwitch(settings, 'recursive');
  return yield job(() => list(path, settings));
}

/** @param {string} path */
const rmdirJob = (path) => job(() => call('rmdir', [path], () => native.rmdir(path)));

/** @param {string} path */
const typeJob = (path) => job(() => call('lstat', [path], () => native.stat(path, false))[1] & TYPE.MASK);

/** @type {Operation} */
function* rmdir(form, file, options) {
  const path = getPath(file);
  if (options?.recursive !== undefined) {
    throw errors().invalidArgValue('options.recursive', options.recursive, 'is no longer supported');
  }
  if (options !== undefined) errors().validateObject(options, 'options');
  yield rmdirJob(path);
}

/**
 * Removes a file or a tree, if it is there. A directory is listed only if removing it as it is fails.
 * @param {string} path
 * @returns {Steps}
 */
function* removeTree(path) {
  try {
    if ((yield typeJob(path)) !== TYPE.DIRECTORY) return yield job(() => call('unlink', [path], () => native.unlink(path)));
    yield rmdirJob(path);
  } catch (/** @type {any} */ error) {
    if (error.code === 'ENOENT') return;
    if (error.code !== 'ENOTEMPTY') throw error;
    /** @type {string[]} */
    const names = yield job(() => list(path, {}));
    yield names.map((name) => removeTree(`${path}/${name}`));
    yield rmdirJob(path);
  }
}

/**
 * Makes the error of `rm` on a directory, which Node shapes unlike the others.
 * @param {string} path
 */
function directoryError(path) {
  class SystemError extends Error {}
  const info = { code: 'EISDIR', message: 'is a directory', path, syscall: 'rm', errno: 21 };
  const error = new SystemError(`Path is a directory: rm returned EISDIR (is a directory) ${path}`);
  Object.defineProperty(error, 'name', { value: 'SystemError', writable: true, configurable: true });
  error.stack = String(error.stack).replace(/^\w+/, 'SystemError [ERR_FS_EISDIR]');
  return Object.assign(error, { code: 'ERR_FS_EISDIR', info, errno: info.errno, syscall: info.syscall, path });
}

/** @type {Operation} */
function* rm(form, file, options) {
  const path = getPath(file);
  if (options !== undefined) errors().validateObject(options, 'options');
  const recursive = getSwitch(options, 'recursive');
  const force = getSwitch(options, 'force');
  try {
    if ((yield typeJob(path)) === TYPE.DIRECTORY && !recursive) throw directoryError(path);
  } catch (/** @type {any} */ error) {
    if (!force || error.code !== 'ENOENT') throw error;
  }
  yield* removeTree(path);
}

module.exports = { list, mkdir, mkdtemp, readdir, rm, rmdir };
