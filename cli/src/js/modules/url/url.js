// The class `URL`.
'use strict';

const { complete } = require('../bindings/properties');
const { INSPECT, defineInterface, printAs, requireArguments } = require('../web_interface');
const {
  PORTS, cutPort, isSpecial, parseUrl, setHost, setPath, setPort, setQuery, withoutLineBreaks,
} = require('./parse');
const { SETS, percentEncode } = require('./percent');

/** @typedef {import('./parse').Parts} Parts */

const PRINTED = /** @type {const} */ ([
  'href', 'origin', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search',
  'searchParams', 'hash',
]);

/** @type {(input: unknown, base: unknown) => Parts | undefined} */
function parseAgainst(input, base) {
  if (base === undefined) return parseUrl(`${input}`);
  const baseParts = parseUrl(`${base}`);
  return baseParts && parseUrl(`${input}`, baseParts);
}

/** @type {(input: unknown, base?: unknown) => Parts} */
function parseOrThrow(input, base) {
  const parts = parseAgainst(input, base);
  if (parts) return parts;
  const error = Object.assign(new TypeError('Invalid URL'), { code: 'ERR_INVALID_URL', input: `${input}` });
  throw base === undefined ? error : Object.assign(error, { base: `${base}` });
}

/** A setter that is given something malformed changes nothing. */
class URL {
  #parts;
  /** @type {import('./search_params').URLSearchParams | undefined} */
  #searchParams;

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base = undefined) {
    requireArguments(arguments.length, 'url');
    this.#parts = parseOrThrow(input, base);
  }

  /** @type {(input: unknown, base?: unknown) => URL | null} */
  static parse(input, base = undefined) {
    requireArguments(arguments.length, 'url');
    return parseAgainst(input, base) ? new URL(input, base) : null;
  }

  /** @type {(input: unknown, base?: unknown) => boolean} */
  static canParse(input, base = undefined) {
    requireArguments(arguments.length, 'url');
    return parseAgainst(input, base) !== undefined;
  }

  toString() {
    return this.href;
  }

  get href() {
    const { scheme, username, password, host, query, fragment } = this.#parts;
    const credentials = password ? `${username}:${password}@` : username && `${username}@`;
    // Without a host, a path must not look like one.
    const guard = this.pathname.startsWith('//') ? '/.' : '';
    const authority = host === null ? guard : `//${credentials}${this.host}`;
    const rest = `${query === null ? '' : `?${query}`}${fragment === null ? '' : `#${fragment}`}`;
    return `${scheme}:${authority}${this.pathname}${rest}`;
  }

  set href(value) {
    this.#parts = parseOrThrow(value);
    this.#updateSearchParams();
  }

  /** @returns {string} */
  get origin() {
    const { scheme } = this.#parts;
    if (PORTS.get(scheme)) return `${scheme}://${this.host}`;
    const inner = scheme === 'blob' ? URL.parse(this.pathname) : null;
    return inner && /^https?:$/.test(inner.protocol) ? inner.origin : 'null';
  }

  get protocol() {
    return `${this.#parts.scheme}:`;
  }

  set protocol(value) {
    const url = this.#parts;
    const scheme = /^([a-z][a-z\d+.-]*)(:|$)/i.exec(withoutLineBreaks(`${value}`))?.[1].toLowerCase();
    if (scheme === undefined || PORTS.has(scheme) !== isSpecial(url)) return;
    if (scheme === 'file' ? url.username || url.password || url.port : url.scheme === 'file' && !url.host) return;
    url.scheme = scheme;
    setPort(url, url.port);
  }

  get username() {
    return this.#parts.username;
  }

  set username(value) {
    if (this.#hasServer()) this.#parts.username = percentEncode(`${value}`, SETS.userinfo);
  }

  get password() {
    return this.#parts.password;
  }

  set password(value) {
    if (this.#hasServer()) this.#parts.password = percentEncode(`${value}`, SETS.userinfo);
  }

  get host() {
    return this.port ? `${this.hostname}:${this.port}` : this.hostname;
  }

  set host(value) {
    this.#setHost(`${value}`, true);
  }

  get hostname() {
    return this.#parts.host ?? '';
  }

  set hostname(value) {
    this.#setHost(`${value}`, false);
  }

  get port() {
    return this.#parts.port;
  }

  set port(value) {
    const digits = /^\d+/.exec(withoutLineBreaks(`${value}`))?.[0];
    if (this.#hasServer() && (digits || `${value}` === '')) setPort(this.#parts, digits ?? '');
  }

  get pathname() {
    const { path } = this.#parts;
    return typeof path === 'string' ? path : path.map((name) => `/${name}`).join('');
  }

  set pathname(value) {
    const url = this.#parts;
    const text = withoutLineBreaks(`${value}`);
    if (typeof url.path === 'string') return;
    if (text === '' && !isSpecial(url) && url.host !== null) url.path = [];
    else setPath(url, [], text.replace(isSpecial(url) ? /^[/\\]/ : /^\//, ''));
  }

  get search() {
    return this.#parts.query ? `?${this.#parts.query}` : '';
  }

  set search(value) {
    setQuery(this.#parts, `${value}` === '' ? null : withoutLineBreaks(`${value}`.replace(/^\?/, '')));
    this.#updateSearchParams();
  }

  get searchParams() {
    if (!this.#searchParams) {
      this.#searchParams = new (require('./search_params').URLSearchParams)();
      this.#updateSearchParams();
    }
    return this.#searchParams;
  }

  get hash() {
    return this.#parts.fragment ? `#${this.#parts.fragment}` : '';
  }

  set hash(value) {
    const text = withoutLineBreaks(`${value}`.replace(/^#/, ''));
    this.#parts.fragment = `${value}` === '' ? null : percentEncode(text, SETS.fragment);
  }

  toJSON() {
    return this.href;
  }

  /** @type {(depth: number, options: object) => unknown} */
  [INSPECT](depth, options) {
    if (depth < 0) return this;
    const fields = Object.fromEntries(PRINTED.map((name) => [name, this[name]]));
    return printAs(this, fields, { ...options, depth: depth === null ? null : depth + 1 });
  }

  /** Returns whether it can have credentials and a port. */
  #hasServer() {
    return Boolean(this.#parts.host) && this.#parts.scheme !== 'file';
  }

  /** @type {(value: string, takesPort: boolean) => void} */
  #setHost(value, takesPort) {
    const url = this.#parts;
    const [text] = withoutLineBreaks(value).split(isSpecial(url) ? /[/\\?#]/ : /[/?#]/);
    const [host, port] = url.scheme === 'file' ? [text, null] : cutPort(text);
    if (typeof url.path === 'string' || (port !== null && !takesPort)) return;
    if (host === '' && (port !== null || url.username || url.password || url.port)) return;
    if (setHost(url, host) && port) this.port = port;
  }

  #updateSearchParams() {
    if (!this.#searchParams) return;
    require('./search_params').follow(this.#searchParams, this.#parts.query ?? '', (query) => {
      this.#parts.query = query || null;
    });
  }
}

defineInterface(URL);
complete(URL, 'URL');

module.exports = { URL };
