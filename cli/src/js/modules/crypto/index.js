// The `crypto` module: hashes, derived keys and random values. Each file is loaded when it is first used.
'use strict';

const { defineLazily, defineLazyGetter } = require('../bindings/properties');

/** @type {(first: any, second: any) => boolean} */
function timingSafeEqual(first, second) {
  const { bytesOf, isArrayBuffer } = require('../buffer/bytes');
  const { codedError } = require('../errors');
  [first, second].forEach((value, index) => {
    if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return;
    const message = `The "buf${index + 1}" argument must be an instance of ArrayBuffer, Buffer, TypedArray, or DataView.`;
    throw codedError(TypeError, 'ERR_INVALID_ARG_TYPE', message);
  });
  if (first.byteLength !== second.byteLength) {
    throw codedError(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
  }
  return require('../bindings/bytes').compare(bytesOf(first), bytesOf(second)) === 0;
}

module.exports = { timingSafeEqual };

for (const [file, names] of Object.entries({
  './hash': ['createHash', 'createHmac', 'hash', 'Hash', 'Hmac'],
  './derive': ['pbkdf2', 'pbkdf2Sync', 'scrypt', 'scryptSync', 'hkdf', 'hkdfSync'],
  './random': ['randomBytes', 'randomFill', 'randomFillSync', 'randomInt', 'randomUUID'],
})) {
  for (const name of names) defineLazily(module.exports, name, () => require(file)[name]);
}
defineLazyGetter(module.exports, 'getRandomValues', () => require('./random').getRandomValues);
defineLazyGetter(module.exports, 'webcrypto', () => require('./web').crypto);
