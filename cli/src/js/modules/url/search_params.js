// `URLSearchParams`: the names and values of a query.
'use strict';

const { refuse } = require('../bindings/host');
const { codedError, validateFunction } = require('../errors');
const { INSPECT, States, defineInterface, invalidThis, requireArguments } = require('../web_interface');
const { cut } = require('./parse');
const { SETS, percentDecode, percentEncode } = require('./percent');

/** @typedef {[string, string]} Pair */

/** @type {States<{ pairs: Pair[], onChange?: (query: string) => void }>} */
const states = new States('URLSearchParams');

/** @param {unknown} value */
const textOf = (value) => `${value}`.toWellFormed();

/** @type {(query: string) => Pair[]} */
const parseQuery = (query) => query.replaceAll('+', ' ').split('&').filter(Boolean).map((field) => {
  const [name, value] = cut(field, '=');
  return [percentDecode(name), percentDecode(value ?? '')];
});

/** @param {Pair[]} pairs */
const formatQuery = (pairs) =>
  pairs.map((pair) => pair.map((text) => percentEncode(text, SETS.form)).join('=')).join('&').replaceAll(' ', '+');

/** @type {(init: any) => Pair[]} */
function pairsOf(init) {
  if (init === undefined) return [];
  if (Object(init) !== init) return parseQuery(textOf(init).replace(/^\?/, ''));
  if (init[Symbol.iterator] === undefined || init[Symbol.iterator] === null) {
    return Object.entries(init).map(([name, value]) => [textOf(name), textOf(value)]);
  }
  return Array.from(init, (/** @type {any} */ given) => {
    const pair = Object(given) === given && given[Symbol.iterator] ? [...given] : [];
    if (pair.length === 2) return [textOf(pair[0]), textOf(pair[1])];
    throw codedError(TypeError, 'ERR_INVALID_TUPLE', 'Each query pair must be an iterable [name, value] tuple');
  });
}

/**
 * Returns a test for the pairs with this name, and with this value if one is given.
 * @type {(name: unknown, value?: unknown) => (pair: Pair) => boolean}
 */
function matching(name, value) {
  const wantedName = textOf(name);
  const wantedValue = value === undefined ? undefined : textOf(value);
  return (pair) => pair[0] === wantedName && pair[1] === (wantedValue ?? pair[1]);
}

/** @type {(params: URLSearchParams, pairs: Pair[]) => void} */
function change(params, pairs) {
  const state = states.of(params);
  state.pairs = pairs;
  state.onChange?.(formatQuery(pairs));
}

/** @type {(params: URLSearchParams, given: number, ...names: string[]) => void} */
function checkCall(params, given, ...names) {
  states.of(params);
  requireArguments(given, ...names);
}

/** Goes through the pairs as they are at each step. */
class PairIterator extends Iterator {
  #state;
  #pick;
  #index = 0;

  /**
   * @param {URLSearchParams} params
   * @param {(pair: Pair) => any} pick
   */
  constructor(params, pick) {
    super();
    this.#state = states.of(params);
    this.#pick = pick;
  }

  /** @returns {IteratorResult<any>} */
  next() {
    if (!(#state in Object(this))) throw invalidThis('URLSearchParamsIterator');
    const pair = this.#state.pairs[this.#index];
    if (pair === undefined) return { value: undefined, done: true };
    this.#index++;
    return { value: this.#pick(pair), done: false };
  }

  /** @type {(depth: number, options: object, inspect: Function) => string} */
  [INSPECT](depth, options, inspect) {
    const rest = this.#state.pairs.slice(this.#index).map((pair) => this.#pick(pair));
    if (inspect(rest, options).includes('\n')) refuse('printing an iterator over long search parameters');
    return `URLSearchParams Iterator { ${rest.map((item) => inspect(item, options)).join(', ')} }`;
  }
}
Object.defineProperty(PairIterator.prototype, Symbol.toStringTag, { value: 'URLSearchParams Iterator', configurable: true });

class URLSearchParams {
  /** @param {unknown} [init] */
  constructor(init = undefined) {
    states.set(this, { pairs: pairsOf(init) });
  }

  get size() {
    return states.of(this).pairs.length;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    checkCall(this, arguments.length, 'name', 'value');
    const { pairs } = states.of(this);
    pairs.push([textOf(name), textOf(value)]);
    change(this, pairs);
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value = undefined) {
    checkCall(this, arguments.length, 'name');
    const matches = matching(name, value);
    change(this, states.of(this).pairs.filter((pair) => !matches(pair)));
  }

  /** @param {unknown} name */
  get(name) {
    checkCall(this, arguments.length, 'name');
    return states.of(this).pairs.find(matching(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    checkCall(this, arguments.length, 'name');
    return states.of(this).pairs.filter(matching(name)).map((pair) => pair[1]);
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value = undefined) {
    checkCall(this, arguments.length, 'name');
    return states.of(this).pairs.some(matching(name, value));
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    checkCall(this, arguments.length, 'name', 'value');
    const matches = matching(name);
    const { pairs } = states.of(this);
    const first = pairs.findIndex(matches);
    const others = pairs.filter((pair) => !matches(pair));
    change(this, others.toSpliced(first === -1 ? others.length : first, 0, [textOf(name), textOf(value)]));
  }

  sort() {
    change(this, states.of(this).pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  entries() {
    return new PairIterator(this, (pair) => [...pair]);
  }

  /** @type {(callback: Function, thisArg?: unknown) => void} */
  forEach(callback, thisArg = undefined) {
    states.of(this);
    validateFunction(callback, 'callback');
    for (const [name, value] of this.entries()) callback.call(thisArg, value, name, this);
  }

  keys() {
    return new PairIterator(this, (pair) => pair[0]);
  }

  values() {
    return new PairIterator(this, (pair) => pair[1]);
  }

  toString() {
    return formatQuery(states.of(this).pairs);
  }

  /** @type {(depth: number, options: any, inspect: Function) => string} */
  [INSPECT](depth, options, inspect) {
    if (depth < 0) return options.stylize('[Object]', 'special');
    const shown = states.of(this).pairs.map((pair) => pair.map((text) => inspect(text, options)).join(' => '));
    const line = shown.join(', ');
    const { name } = this.constructor;
    if (line.replace(/\x1b\[\d+m/g, '').length > options.breakLength) return `${name} {\n  ${shown.join(',\n  ')} }`;
    return line === '' ? `${name} {}` : `${name} { ${line} }`;
  }
}

defineInterface(URLSearchParams);
Object.defineProperty(URLSearchParams.prototype, Symbol.iterator, {
  value: URLSearchParams.prototype.entries, writable: true, configurable: true,
});

/**
 * Ties search parameters to the query of a URL: they take its pairs, and report their changes.
 * @type {(params: URLSearchParams, query: string, onChange: (query: string) => void) => void}
 */
function follow(params, query, onChange) {
  Object.assign(states.of(params), { pairs: parseQuery(query), onChange });
}

module.exports = { URLSearchParams, follow };
