// The `path` module, for POSIX.
'use strict';

const { validateObject, validateString } = require('../errors');

/**
 * Returns the names of a path, without `.`, and without each `..` that a name or the root takes up.
 * @param {string} path
 */
function namesOf(path) {
  /** @type {string[]} */
  const names = [];
  for (const name of path.split('/')) {
    if (name === '' || name === '.') continue;
    if (name !== '..') names.push(name);
    else if (names.length > 0 && names.at(-1) !== '..') names.pop();
    else if (path[0] !== '/') names.push(name);
  }
  return names;
}

/**
 * Returns where the last name of a path starts and ends. Slashes after it do not count.
 * @param {string} path
 */
function lastName(path) {
  validateString(path, 'path');
  let end = path.length;
  while (path[end - 1] === '/') end--;
  return { start: end === 0 ? 0 : path.lastIndexOf('/', end - 1) + 1, end };
}

/** @param {string[]} paths */
function resolve(...paths) {
  let path = '';
  for (let index = paths.length - 1; index >= 0 && path[0] !== '/'; index--) {
    validateString(paths[index], `paths[${index}]`);
    if (paths[index] !== '') path = `${paths[index]}/${path}`;
  }
  if (path[0] !== '/') path = `${process.cwd()}/${path}`;
  return `/${namesOf(path).join('/')}`;
}

/** @param {string} path */
function normalize(path) {
  const root = isAbsolute(path) ? '/' : '';
  const rest = namesOf(path).join('/');
  if (rest === '' && root !== '') return root;
  return `${root}${rest || '.'}${path.endsWith('/') ? '/' : ''}`;
}

/** @param {string} path */
function isAbsolute(path) {
  validateString(path, 'path');
  return path[0] === '/';
}

/** @param {string[]} paths */
function join(...paths) {
  for (const path of paths) validateString(path, 'path');
  return normalize(paths.filter((path) => path !== '').join('/'));
}

/** @type {(from: string, to: string) => string} */
function relative(from, to) {
  validateString(from, 'from');
  validateString(to, 'to');
  const source = namesOf(resolve(from));
  const target = namesOf(resolve(to));
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  return [...source.slice(shared).fill('..'), ...target.slice(shared)].join('/');
}

/** @param {string} path */
function dirname(path) {
  const { start } = lastName(path);
  if (start <= 1) return path[0] === '/' ? '/' : '.';
  return start === 2 && path[0] === '/' ? '//' : path.slice(0, start - 1);
}

/** @type {(path: string, suffix?: string) => string} */
function basename(path, suffix) {
  if (suffix !== undefined) validateString(suffix, 'suffix');
  const { start, end } = lastName(path);
  const name = path.slice(start, end);
  if (!suffix || suffix.length > path.length) return name;
  if (suffix === path) return '';
  if (name !== suffix && name.endsWith(suffix)) return name.slice(0, -suffix.length);
  // Node leaves the slashes on a name that is only the end of the suffix.
  return name !== suffix && suffix.endsWith(name) ? path.slice(start) : name;
}

/** @param {string} path */
function extname(path) {
  const name = basename(path);
  const dot = name.lastIndexOf('.');
  return dot <= 0 || name === '..' ? '' : name.slice(dot);
}

/** @param {{ root?: string, dir?: string, base?: string, name?: string, ext?: string }} pathObject */
function format(pathObject) {
  validateObject(pathObject, 'pathObject');
  const { root, name, ext } = pathObject;
  const dir = pathObject.dir || root;
  const dot = ext && ext[0] !== '.' ? '.' : '';
  const base = pathObject.base || `${name || ''}${dot}${ext || ''}`;
  if (!dir) return base;
  return dir === root ? `${dir}${base}` : `${dir}/${base}`;
}

/** @param {string} path */
function parse(path) {
  const { start, end } = lastName(path);
  const root = path[0] === '/' ? '/' : '';
  const base = path.slice(start, end);
  // Right under the root, Node takes the second dot of `..` for an extension.
  const ext = start === 1 && base === '..' ? '.' : extname(base);
  const dir = start > 1 ? path.slice(0, start - 1) : root;
  return { root, dir, base, ext, name: base.slice(0, base.length - ext.length) };
}

/** @param {unknown} path */
const toNamespacedPath = (path) => path;

const path = {
  resolve, normalize, isAbsolute, join, relative, toNamespacedPath, dirname, basename, extname, format, parse,
  sep: '/',
  delimiter: ':',
};
module.exports = Object.assign(path, { posix: path, _makeLong: toNamespacedPath });
