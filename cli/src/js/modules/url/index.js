// The `url` module: the web's classes, and the conversions between paths and `file:` URLs.
'use strict';

const { refuse } = require('../bindings/host');
const { defineLazily } = require('../bindings/properties');
const { codedError, invalidArgType, validateString } = require('../errors');
const { percentEncode } = require('./percent');
const { URL } = require('./url');

/** @type {(given: any, options?: { windows?: boolean }) => string} */
function fileURLToPath(given, options) {
  if (options?.windows) refuse('a path of Windows');
  const url = typeof given === 'string' ? new URL(given) : given;
  if (!url?.href || !url.protocol) throw invalidArgType('path', ['string', 'URL'], given);
  if (url.protocol !== 'file:') throw codedError(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (url.hostname !== '') {
    throw codedError(TypeError, 'ERR_INVALID_FILE_URL_HOST', 'File URL host must be "localhost" or empty on linux');
  }
  if (/%2f/i.test(url.pathname)) {
    throw codedError(TypeError, 'ERR_INVALID_FILE_URL_PATH', 'File URL path must not include encoded / characters');
  }
  return decodeURIComponent(url.pathname);
}

/** @type {(path: string, options?: { windows?: boolean }) => URL} */
function pathToFileURL(path, options) {
  if (options?.windows) refuse('a path of Windows');
  validateString(path, 'path');
  const absolute = require('../path').resolve(path);
  const slash = path.endsWith('/') && absolute !== '/' ? '/' : '';
  // These would otherwise mean something in a URL, or be dropped from it.
  return new URL(`file://${percentEncode(absolute, /[\0- "#%?[\\\]^|~]/g)}${slash}`);
}

module.exports = { URL, pathToFileURL, fileURLToPath };

defineLazily(module.exports, 'URLSearchParams', () => require('./search_params').URLSearchParams);
for (const name of /** @type {const} */ (['Url', 'parse', 'format'])) {
  defineLazily(module.exports, name, () => require('./legacy')[name]);
}
