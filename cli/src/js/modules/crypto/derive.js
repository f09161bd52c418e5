// Derived keys: the slow jobs with which lessons fill the thread pool.
//
// A job takes the time on the virtual clock that it takes under Node. The real work is done only for a program that
// can look at the key.
'use strict';

const native = require('../bindings/crypto');
const { charge, refuse } = require('../bindings/host');
const { Buffer } = require('../buffer');
const { join } = require('../buffer/bytes');
const { codedError, outOfRange, validateFunction, validateInteger, validateString } = require('../errors');
const { getAlgorithm, getBytes } = require('./hash');

/**
 * @typedef {object} Derivation
 * @property {import('../bindings/pool').JobType} type
 * @property {number} ms How long it takes under Node.
 * @property {unknown[]} inputs All that the key depends on.
 * @property {() => unknown} derive
 * @property {Error} [failure]
 */

const INPUT = ['string', 'ArrayBuffer', 'Buffer', 'TypedArray', 'DataView'];
const LARGEST_INT32 = 2 ** 31 - 1;
/** Node's time for any job, and for each unit of scrypt's cost, block size and parallelization together. */
const JOB_MS = 0.04;
const SCRYPT_UNIT_MS = 2.8e-4;
/** The real work that a run may ask for, as its time under Node, and the memory of one key. */
const MOST_WORK_MS = 5000;
const MOST_MEMORY = 256 * 2 ** 20;

/** The inputs of the keys that this run has derived. The same again is no more work. */
const derived = new Set();
let workMs = 0;

/**
 * Counts the real work of a derivation, and stops the run if that is too much.
 * @param {Derivation} derivation
 */
function countWork({ ms, inputs }) {
  const name = inputs.map((input) => (input instanceof Uint8Array ? Buffer.from(input).toString('hex') : input)).join();
  if (derived.has(name)) return;
  derived.add(name);
  workMs += ms;
  if (workMs <= MOST_WORK_MS) return;
  refuse(
    `deriving keys that take Node over ${MOST_WORK_MS / 1000} seconds`,
    'use fewer iterations, or a callback that takes no key: that one costs only virtual time',
  );
}

/**
 * Returns whether the text of a callback proves that it never sees its second argument.
 * @param {Function} callback
 */
function ignoresKey(callback) {
  const text = Function.prototype.toString.call(callback);
  const head = /^(?:async\s*)?(?:\w+\s*=>|(?:function\s*\w*\s*)?\(\s*\w*\s*(?:,\s*(\w+)\s*)?\))/.exec(text);
  if (!head || /\b(arguments|eval)\b|\\u|\[native code\]/.test(text)) return false;
  return head[1] === undefined || !text.slice(head[0].length).split(/\W+/).includes(head[1]);
}

/** @param {Derivation} derivation */
function runSync(derivation) {
  if (derivation.failure) throw derivation.failure;
  countWork(derivation);
  charge(derivation.ms);
  return derivation.derive();
}

/** @type {(name: string, derivation: Derivation, callback: any) => void} */
function runOnPool(name, derivation, callback) {
  validateFunction(callback, 'callback');
  const isSeen = !ignoresKey(callback);
  if (isSeen) countWork(derivation);
  require('../pool').queue(name, derivation.type, derivation.ms + JOB_MS, () => {
    if (derivation.failure) callback(derivation.failure);
    else callback(null, isSeen ? derivation.derive() : undefined);
  });
}

/** @type {(...args: any[]) => Derivation} */
function planPbkdf2(password, salt, iterations, length, digest) {
  validateString(digest, 'digest');
  const secret = getBytes(password, 'password', INPUT);
  const salting = getBytes(salt, 'salt', INPUT);
  validateInteger(iterations, 'iterations', 1, LARGEST_INT32);
  validateInteger(length, 'keylen', 0, LARGEST_INT32);
  const { name, size, roundMs } = getAlgorithm(digest, 'digest');
  return {
    type: 'PBKDF2REQUEST',
    ms: Math.ceil(length / size) * iterations * roundMs,
    inputs: [name, secret, salting, iterations, length],
    derive: () => Buffer.from(native.pbkdf2(name, secret, salting, iterations, length)),
    failure: length === 0 ? new Error('PBKDF2 derivation failed') : undefined,
  };
}

/**
 * Returns an option of scrypt, which may have two names. Zero stands for the default.
 * @type {(options: any, names: string[], otherwise: number, most?: number) => number}
 */
function scryptOption(options, names, otherwise, most = 2 ** 32 - 1) {
  const given = names.filter((name) => options?.[name] !== undefined);
  if (given.length > 1) {
    const message = `Option "${given[0]}" cannot be used in combination with option "${given[1]}"`;
    throw codedError(TypeError, 'ERR_INCOMPATIBLE_OPTION_PAIR', message);
  }
  if (given.length === 0) return otherwise;
  validateInteger(options[given[0]], given[0], 0, most);
  return options[given[0]] || otherwise;
}

/** @type {(...args: any[]) => Derivation} */
function planScrypt(password, salt, length, options) {
  const secret = getBytes(password, 'password', INPUT);
  const salting = getBytes(salt, 'salt', INPUT);
  validateInteger(length, 'keylen', 0, LARGEST_INT32);
  const cost = scryptOption(options, ['N', 'cost'], 16384);
  const blockSize = scryptOption(options, ['r', 'blockSize'], 8);
  const parallelization = scryptOption(options, ['p', 'parallelization'], 1);
  const allowed = scryptOption(options, ['maxmem'], 32 * 2 ** 20, Number.MAX_SAFE_INTEGER);
  const log2Cost = Math.log2(cost);
  const memory = 128 * blockSize * (cost + 2 + parallelization);

  const invalid = (/** @type {string} */ reason) =>
    codedError(RangeError, 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS', `Invalid scrypt params${reason}`);
  if (!Number.isInteger(log2Cost) || cost < 2) throw invalid('');
  if (memory > allowed || log2Cost >= 16 * blockSize) {
    throw invalid(': error:030000AC:digital envelope routines::memory limit exceeded');
  }
  if (memory + length > MOST_MEMORY) refuse(`scrypt with over ${MOST_MEMORY / 2 ** 20} MiB of memory`);
  return {
    type: 'SCRYPTREQUEST',
    ms: cost * blockSize * parallelization * SCRYPT_UNIT_MS,
    inputs: [secret, salting, cost, blockSize, parallelization, length],
    derive: () => Buffer.from(native.scrypt(secret, salting, log2Cost, blockSize, parallelization, length)),
  };
}

/** @type {(...args: any[]) => Derivation} */
function planHkdf(digest, ikm, salt, info, length) {
  validateString(digest, 'digest');
  const secret = getBytes(ikm, 'ikm', ['string', 'SecretKeyObject', 'ArrayBuffer', 'TypedArray', 'DataView', 'Buffer']);
  const expected = ['string', 'ArrayBuffer', 'TypedArray', 'DataView', 'Buffer'];
  const salting = getBytes(salt, 'salt', expected);
  const label = getBytes(info, 'info', expected);
  validateInteger(length, 'length', 0);
  if (label.length > 1024) throw outOfRange('info', 'must not contain more than 1024 bytes', label.length);
  const { name, size, roundMs } = getAlgorithm(digest, 'digest');
  if (length > 255 * size) throw codedError(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
  if (length === 0) refuse('hkdf with a length of 0');

  // RFC 5869: extract a key, and expand it block by block.
  function derive() {
    const key = new Uint8Array(native.hmac(name, salting, secret));
    const blocks = [new Uint8Array(0)];
    for (let count = 1; (count - 1) * size < length; count++) {
      blocks.push(new Uint8Array(native.hmac(name, key, join([blocks[count - 1], label, Uint8Array.of(count)]))));
    }
    return join(blocks, length).buffer;
  }
  return { type: 'DERIVEBITSREQUEST', ms: Math.ceil(length / size) * roundMs, inputs: [], derive };
}

/** @type {Record<string, (...args: any[]) => unknown>} */
module.exports = {
  pbkdf2(password, salt, iterations, length, digest, callback) {
    const derivation = planPbkdf2(password, salt, iterations, length, typeof digest === 'function' ? undefined : digest);
    runOnPool('pbkdf2', derivation, callback);
  },
  scrypt(password, salt, length, options, callback) {
    runOnPool('scrypt', planScrypt(password, salt, length, callback === undefined ? {} : options), callback ?? options);
  },
  hkdf: (digest, ikm, salt, info, length, callback) =>
    runOnPool('hkdf', planHkdf(digest, ikm, salt, info, length), callback),
  pbkdf2Sync: (...args) => runSync(planPbkdf2(...args)),
  scryptSync: (...args) => runSync(planScrypt(...args)),
  hkdfSync: (...args) => runSync(planHkdf(...args)),
};
