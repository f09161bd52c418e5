// Hashes and HMACs. They collect their input, and digest it at the end.
'use strict';

const native = require('../bindings/crypto');
const { charge, refuse } = require('../bindings/host');
const { Buffer } = require('../buffer');
const { bytesOf, findEncoding, isArrayBuffer, join } = require('../buffer/bytes');
const { codedError, invalidArgType, invalidArgValue, validateString } = require('../errors');
const { notConstructible } = require('../opaque');

/** @typedef {import('../bindings/crypto').Algorithm} Name */
/** @typedef {{ name: Name, size: number, byteMs: number, roundMs: number }} Algorithm */

/**
 * For each hash function: the bytes of a digest, and Node's nanoseconds for a byte and for a round of PBKDF2.
 * @type {Map<string, [number, number, number]>}
 */
const ALGORITHMS = new Map([
  ['md5', [16, 1.4, 265]], ['sha1', [20, 0.6, 170]], ['sha224', [28, 0.6, 180]], ['sha256', [32, 0.6, 180]],
  ['sha384', [48, 1.3, 475]], ['sha512', [64, 1.3, 475]], ['sha512-256', [32, 1.3, 475]],
]);

/** What Node's other hash functions have in their names. */
const OTHER_ALGORITHMS = /blake2|keccak|md5|ripemd|rmd|sha-?3-|shake|sm3|sha.*512.224|rsa|ssl|sha2?-?256\/|^\d/i;

/** How long Node takes to set up a hash. */
const SETUP_MS = 0.002;

/**
 * Returns a hash function, or `undefined` if Node has none of this name.
 * @param {string} given
 * @returns {Algorithm | undefined}
 */
function findAlgorithm(given) {
  const name = given.toLowerCase().replace(/^(rsa-sha|sha2?-)/, 'sha').replace('/', '-');
  const found = ALGORITHMS.get(name);
  if (found) return { name: /** @type {Name} */ (name), size: found[0], byteMs: found[1] / 1e6, roundMs: found[2] / 1e6 };
  return OTHER_ALGORITHMS.test(given) ? refuse(`the hash function '${given}'`) : undefined;
}

/**
 * Returns a hash function, and throws if Node has none of this name.
 * @type {(given: string, argumentName: string) => Algorithm}
 */
function getAlgorithm(given, argumentName) {
  validateString(given, argumentName);
  const algorithm = findAlgorithm(given);
  if (algorithm) return algorithm;
  throw codedError(TypeError, 'ERR_CRYPTO_INVALID_DIGEST', `Invalid digest: ${given}`);
}

/**
 * Returns a copy of the bytes of a string, a view or an array buffer.
 * @param {unknown} value
 * @param {string} name
 * @param {string[]} expected What the error says that it may be.
 * @param {string} [encoding]
 * @returns {Uint8Array}
 */
function getBytes(value, name, expected, encoding) {
  if (typeof value === 'string') return Buffer.from(value, findEncoding(encoding));
  if (ArrayBuffer.isView(value) || (isArrayBuffer(value) && expected.includes('ArrayBuffer'))) return bytesOf(value).slice();
  throw invalidArgType(name, expected, value);
}

/**
 * Returns a digest as a buffer, or as text if the encoding is known.
 * @type {(digest: ArrayBuffer, encoding: unknown) => any}
 */
function encodeDigest(digest, encoding) {
  const name = findEncoding(encoding);
  return name ? Buffer.from(digest).toString(name) : Buffer.from(digest);
}

const finalized = () => codedError(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');

/**
 * @typedef {object} State
 * @property {Algorithm} algorithm
 * @property {Uint8Array[]} chunks
 * @property {Uint8Array} [key]
 * @property {object} [options] For the stream that it may become.
 * @property {Record<string, unknown>} [stream] The states of that stream.
 * @property {ArrayBuffer} [digest]
 * @property {boolean} [isFinalized]
 */

/** @type {import('../web_interface').States<State>} */
const states = new (require('../web_interface').States)('Hash');

/** @param {State} state */
function finish(state) {
  const { algorithm: { name }, key, chunks } = state;
  state.digest ??= key ? native.hmac(name, key, join(chunks)) : native.digest(name, join(chunks));
  return state.digest.slice(0);
}

/** What `Hash` and `Hmac` share. */
class Digester {
  /** @param {State} state */
  constructor(state) {
    charge(SETUP_MS);
    states.set(this, state);
  }

  /** @type {(data: unknown, encoding?: string) => this} */
  update(data, encoding) {
    const state = states.of(this);
    if (state.isFinalized) throw finalized();
    if (typeof data === 'string' && findEncoding(encoding) === 'hex' && data.length % 2 !== 0) {
      throw invalidArgValue('encoding', encoding, `is invalid for data of length ${data.length}`);
    }
    const bytes = getBytes(data, 'data', ['string', 'Buffer', 'TypedArray', 'DataView'], encoding);
    charge(bytes.length * state.algorithm.byteMs);
    state.chunks.push(bytes);
    return this;
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const state = states.of(this);
    if (state.isFinalized && !state.key) throw finalized();
    // An HMAC gives nothing the second time.
    const digest = state.isFinalized ? new ArrayBuffer(0) : finish(state);
    state.isFinalized = true;
    return encodeDigest(digest, encoding);
  }

  /** @type {(chunk: unknown, encoding: string, callback: () => void) => void} */
  _transform(chunk, encoding, callback) {
    this.update(chunk, encoding);
    callback();
  }

  /** @type {(this: any, callback: () => void) => void} */
  _flush(callback) {
    this.push(Buffer.from(finish(states.of(this))));
    callback();
  }
}

const becomeTransform = () => Object.setPrototypeOf(Digester.prototype, require('../stream').Transform.prototype);

// A hash is also a stream, but few programs use it so, and loading streams takes long. So the first use of any member
// that it lacks makes its class a `Transform`, and the first use of a stream's state makes that state.
Object.setPrototypeOf(Digester.prototype, new Proxy({}, {
  get(plain, key, receiver) {
    const isOtherSymbol = typeof key === 'symbol' && key !== Symbol.asyncIterator && key !== Symbol.asyncDispose;
    if (isOtherSymbol || key === 'then' || key in plain) return Reflect.get(plain, key, receiver);
    return Reflect.get(becomeTransform(), key, receiver);
  },
  has: (plain, key) => key in becomeTransform(),
}));
for (const key of ['_readableState', '_writableState']) {
  Object.defineProperty(Digester.prototype, key, {
    get() {
      if (!states.has(this)) return undefined;
      const state = states.of(this);
      if (!state.stream) {
        const { Transform } = require('../stream/transform');
        becomeTransform();
        state.stream = {};
        Transform.call(this, { ...state.options, decodeStrings: false });
      }
      return state.stream[key];
    },
    set(value) {
      (states.of(this).stream ??= {})[key] = value;
    },
  });
}

class Hash extends Digester {
  copy() {
    const state = states.of(this);
    if (state.isFinalized) throw finalized();
    return new Hash({ algorithm: state.algorithm, chunks: [...state.chunks] });
  }
}

class Hmac extends Digester {}

/** @type {(name: string, options?: any) => Hash} */
function createHash(name, options) {
  validateString(name, 'algorithm');
  if (options?.outputLength !== undefined) refuse('the outputLength option of a hash');
  const algorithm = findAlgorithm(name);
  if (!algorithm) throw new Error('Digest method not supported');
  return new Hash({ algorithm, chunks: [], options });
}

/** @type {(name: string, key: unknown, options?: any) => Hmac} */
function createHmac(name, key, options) {
  validateString(name, 'hmac');
  const expected = ['ArrayBuffer', 'Buffer', 'TypedArray', 'DataView', 'string', 'KeyObject', 'CryptoKey'];
  const secret = getBytes(key, 'key', expected, options?.encoding);
  return new Hmac({ algorithm: getAlgorithm(name, 'hmac'), chunks: [], key: secret, options });
}

/** @type {(name: string, input: unknown, options?: any) => unknown} */
function hash(name, input, options) {
  validateString(name, 'algorithm');
  const bytes = getBytes(input, 'input', ['Buffer', 'TypedArray', 'DataView', 'string']);
  const encoding = (typeof options === 'string' ? options : options?.outputEncoding) ?? 'hex';
  if (encoding !== 'buffer' && !findEncoding(encoding)) throw invalidArgValue('outputEncoding', encoding);
  if (!findAlgorithm(name)) {
    throw codedError(Error, 'ERR_OSSL_EVP_UNSUPPORTED', `Digest method ${name} is not supported`);
  }
  return createHash(name, options).update(bytes).digest(encoding);
}

module.exports = { Hash: notConstructible(Hash), Hmac: notConstructible(Hmac), createHash, createHmac, getAlgorithm, getBytes, hash };
