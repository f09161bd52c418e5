// The table of file operations. The file that has one is loaded when it is first used.
'use strict';

/**
 * For each operation: its file, and the least and the most arguments that come before its callback.
 * @type {Record<string, [file: string, least: number, most: number]>}
 */
const OPERATIONS = {
  access: ['./attributes', 1, 2],
  appendFile: ['./whole_file', 2, 3],
  chmod: ['./attributes', 2, 2],
  close: ['./descriptors', 1, 1],
  copyFile: ['./names', 2, 3],
  fchmod: ['./attributes', 2, 2],
  fdatasync: ['./descriptors', 1, 1],
  fstat: ['./attributes', 1, 2],
  fsync: ['./descriptors', 1, 1],
  ftruncate: ['./descriptors', 1, 2],
  futimes: ['./attributes', 3, 3],
  link: ['./names', 2, 2],
  lstat: ['./attributes', 1, 2],
  lutimes: ['./attributes', 3, 3],
  mkdir: ['./directories', 1, 2],
  mkdtemp: ['./directories', 1, 2],
  open: ['./descriptors', 1, 3],
  opendir: ['./dir', 1, 2],
  read: ['./descriptors', 1, 5],
  readdir: ['./directories', 1, 2],
  readFile: ['./whole_file', 1, 2],
  readlink: ['./names', 1, 2],
  readv: ['./descriptors', 2, 3],
  realpath: ['./names', 1, 2],
  rename: ['./names', 2, 2],
  rm: ['./directories', 1, 2],
  rmdir: ['./directories', 1, 2],
  stat: ['./attributes', 1, 2],
  symlink: ['./names', 2, 3],
  truncate: ['./descriptors', 1, 2],
  unlink: ['./names', 1, 1],
  utimes: ['./attributes', 3, 3],
  write: ['./descriptors', 2, 5],
  writeFile: ['./whole_file', 2, 3],
  writev: ['./descriptors', 2, 3],
};

/** @param {string} name An operation, or `realpathNative`, which is no method of `fs` itself. */
const describe = (name) => OPERATIONS[name === 'realpathNative' ? 'realpath' : name];

/**
 * The operations that give two results, with the names that those have in an object.
 * @type {Record<string, [string, string] | undefined>}
 */
const TRANSFERS = {
  read: ['bytesRead', 'buffer'],
  readv: ['bytesRead', 'buffers'],
  write: ['bytesWritten', 'buffer'],
  writev: ['bytesWritten', 'buffers'],
};

/** The operations that change nothing which another could see. */
const READS = ['access', 'fstat', 'lstat', 'opendir', 'readdir', 'readFile', 'readlink', 'realpath', 'realpathNative', 'stat'];

/**
 * Returns the steps of an operation, of which none has been taken.
 * @type {(name: string, form: import('./steps').Form, args: unknown[]) => import('./steps').Steps}
 */
const stepsOf = (name, form, args) => {
  if (!READS.includes(name)) require('./steps').noteChange();
  return require(describe(name)[0])[name](form, ...args);
};

/**
 * Gives a function the name that printing it shows.
 * @template {Function} F
 * @param {string} name
 * @param {F} method
 */
const named = (name, method) => Object.defineProperty(method, 'name', { value: name });

module.exports = { OPERATIONS, TRANSFERS, describe, named, stepsOf };
