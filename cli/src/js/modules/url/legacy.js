// `url.parse` and `url.format`, for URLs of the usual form. Node's rules for any other are many, and deprecated.
'use strict';

const { refuse } = require('../bindings/host');
const { invalidArgType, validateString } = require('../errors');
const querystring = require('../querystring');
const { URL } = require('./url');

const ORIGIN = /^(https?:|ftp:|wss?:)\/\/(?:([\w.:-]+)@)?([a-z\d][a-z\d.-]{0,252})(?::(\d+))?(?=[/?#]|$)/;
const REST = /^([^?#]*)(\?[^#]*)?(#.*)?$/;
/** What Node would trim, escape or take for a slash, and what it could take for another kind of origin. */
const UNUSUAL = /[\s\0- "'<>\\^`{|}]|^\/\//;
const FIELDS = [
  'protocol', 'slashes', 'auth', 'host', 'port', 'hostname', 'hash', 'search', 'query', 'pathname', 'path', 'href',
];

const unusual = () => refuse('this URL in `url.parse` or `url.format`', 'Node has deprecated them; use `new URL`');

/** @this {object} */
function Url() {
  for (const field of FIELDS) Reflect.set(this, field, null);
}
require('../bindings/properties').complete(Url.prototype, 'node:url.Url.prototype');

/** @type {(text: any, parsesQuery?: boolean) => object} */
function parse(text, parsesQuery) {
  if (text instanceof Url) return text;
  validateString(text, 'url');
  const [origin = '', protocol, auth, hostname, port] = ORIGIN.exec(text) ?? [];
  if (UNUSUAL.test(text) || (!origin && /^[^/?#]*:/.test(text))) unusual();
  const [, given, search, hash] = REST.exec(text.slice(origin.length)) ?? [];
  const pathname = given || (origin && '/');
  const path = pathname + (search ?? '');
  const query = parsesQuery ? querystring.parse(search?.slice(1)) : search?.slice(1);
  const host = port ? `${hostname}:${port}` : hostname;
  const slashes = origin ? true : undefined;
  const href = origin + path + (hash ?? '');
  const parts = { protocol, slashes, auth, host, port, hostname, hash, search, query, href };
  const url = Reflect.construct(Url, []);
  for (const [field, value] of Object.entries(parts)) url[field] = value ?? null;
  return Object.assign(url, { pathname: pathname || null, path: path || null });
}

/** @type {(url: any, options?: unknown) => string} */
function format(url, options) {
  if (url instanceof URL) return options ? unusual() : url.href;
  if (typeof url === 'string') return unusual();
  if (typeof url !== 'object' || url === null) throw invalidArgType('urlObject', ['Object', 'string'], url);
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ':') : '';
  const host = url.host || (url.hostname ? [url.hostname, url.port].filter(Boolean).join(':') : '');
  const origin = `${protocol}//${url.auth ? `${url.auth}@` : ''}${host}`;
  const hasOrigin = ORIGIN.exec(origin)?.[0] === origin;
  if (!hasOrigin && (protocol || host || url.slashes)) unusual();
  /** @type {(sign: string, part: string | undefined) => string} */
  const after = (sign, part) => (part && !part.startsWith(sign) ? sign + part : part || '');
  const pathname = after(hasOrigin ? '/' : '', url.pathname).replace(/[?#]/g, encodeURIComponent);
  const search = after('?', url.search || querystring.stringify(url.query)).replaceAll('#', '%23');
  return (hasOrigin ? origin : '') + pathname + search + after('#', url.hash);
}

const WARNING = '`url.parse()` behavior is not standardized and prone to errors that have security implications. ' +
  'Use the WHATWG URL API instead. CVEs are not issued for `url.parse()` vulnerabilities.';

module.exports = { Url, format, parse: require('../util/warnings').deprecate(parse, WARNING, 'DEP0169') };
