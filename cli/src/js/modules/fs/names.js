// The operations that make, move, follow and remove the names of files.
'use strict';

const native = require('../bindings/fs');
const { FLAG, encodeName, getInteger, getOptions, getPath } = require('./arguments');
const { TYPE, call, probe } = require('./calls');
const { TICK, job } = require('./steps');

/** @typedef {import('./steps').Operation} Operation */

/**
 * Makes an operation that is one system call on two paths.
 * @type {(syscall: 'rename' | 'link' | 'symlink', firstName: string, secondName: string) => Operation}
 */
const onTwoPaths = (syscall, firstName, secondName) => function* (form, first, second) {
  const from = getPath(first, firstName);
  const to = getPath(second, secondName);
  yield job(() => call(syscall, [from, to], () => native[syscall](from, to)));
};

/** @type {Operation} */
function* symlink(form, target, path, type) {
  require('../errors').validateOneOf(type, 'type', ['dir', 'file', 'junction', null, undefined]);
  yield* onTwoPaths('symlink', 'target', 'path')(form, target, path);
}

/** @type {Operation} */
function* unlink(form, file) {
  const path = getPath(file);
  yield job(() => call('unlink', [path], () => native.unlink(path)));
}

/** @type {Operation} */
function* readlink(form, file, options) {
  const { encoding } = getOptions(options);
  const path = getPath(file);
  return encodeName(yield job(() => call('readlink', [path], () => native.readlink(path))), encoding);
}

/**
 * Resolves a path with one system call.
 * @type {Operation}
 */
function* realpathNative(form, file, options) {
  const { encoding } = getOptions(options);
  const path = getPath(file);
  return encodeName(yield job(() => call('realpath', [path], () => native.realpath(path))), encoding);
}

/**
 * Resolves a path name by name. Each costs a tick, and a trip unless it is known to be no link.
 * @type {Operation}
 */
function* realpath(form, file, options) {
  if (form === 'promise') return yield* realpathNative(form, file, options);
  const { resolve } = require('../path');
  const { encoding } = getOptions(options);
  const namesOf = (/** @type {string[]} */ ...parts) => resolve(...parts).split('/').filter(Boolean);
  const plain = new Set();
  /** @type {Map<string, string>} */
  const targets = new Map();
  let ahead = namesOf(getPath(file?.href ? file : `${file}`));
  let behind = '';
  for (yield TICK; ahead.length > 0; yield TICK) {
    const path = `${behind}/${ahead.shift()}`;
    const fields = plain.has(path) ? [] : yield job(() => call('lstat', [path], () => native.stat(path, false)));
    if ((fields[1] & TYPE.MASK) !== TYPE.LINK) {
      plain.add(path);
      behind = path;
      continue;
    }
    if (!targets.has(path)) {
      // This fails on a link that leads nowhere, or back to itself.
      yield job(() => call('stat', [path], () => native.stat(path, true)));
      targets.set(path, yield* readlink(form, path));
    }
    ahead = namesOf(behind || '/', String(targets.get(path)), ...ahead);
    behind = '';
  }
  return encodeName(behind || '/', encoding);
}

/**
 * Copies the content and the permissions of a file.
 * @type {(from: string, to: string, mustBeNew: boolean) => void}
 */
function copy(from, to, mustBeNew) {
  const source = native.open(from, 0, 0);
  try {
    const [device, mode, , , , , , inode] = native.stat(source, true);
    const target = native.open(to, FLAG.WRITE_ONLY | FLAG.CREATE | (mustBeNew ? FLAG.EXCLUSIVE : 0), mode);
    try {
      const fields = native.stat(target, true);
      if (fields[0] === device && fields[7] === inode) return;
      const bytes = new Uint8Array(native.read(source, Infinity, -1));
      if (probe(target)?.type === TYPE.FILE) {
        native.truncate(target, 0);
        native.chmod(target, mode);
      }
      require('./calls').write(target, bytes);
    } catch (failure) {
      // As libuv does, leave no half of a copy.
      native.unlink(to);
      throw failure;
    } finally {
      native.close(target);
    }
  } finally {
    native.close(source);
  }
}

/** @type {Operation} */
function* copyFile(form, src, dest, mode) {
  const from = getPath(src, 'src');
  const to = getPath(dest, 'dest');
  const flags = getInteger(mode ?? 0, 'mode', 0, 7);
  if (flags & 4) require('../bindings/host').refuse('fs.constants.COPYFILE_FICLONE_FORCE');
  yield job(() => call('copyfile', [from, to], () => copy(from, to, (flags & 1) !== 0)), probe(from)?.size);
}

module.exports = {
  copyFile,
  link: onTwoPaths('link', 'existingPath', 'newPath'),
  readlink,
  realpath,
  realpathNative,
  rename: onTwoPaths('rename', 'oldPath', 'newPath'),
  symlink,
  unlink,
};
