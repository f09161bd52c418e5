// `node:querystring`: the older way to read and write a query.
'use strict';

const { refuse } = require('./bindings/host');
const { percentDecode } = require('./url/percent');

const DEFAULT_MOST_KEYS = 1000;

/** @param {unknown} value */
function escape(value) {
  const text = `${value}`;
  return text.isWellFormed() ? encodeURIComponent(text) : refuse('`querystring.escape` of half a character');
}

/** @param {string} text */
function unescape(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    // Node then takes each character for one byte.
    return /^[\0-\x7f]*$/.test(text) ? percentDecode(text) : refuse('a malformed query that is not ASCII');
  }
}

/**
 * Returns the text of a value in a query. What is no finite number, string or boolean is empty.
 * @param {unknown} value
 */
const textOf = (value) =>
  (Number.isFinite(value) || ['string', 'bigint', 'boolean'].includes(typeof value) ? `${value}` : '');

/** @type {(object: any, separator?: string, equals?: string, options?: { encodeURIComponent?: Function }) => string} */
function stringify(object, separator, equals, options) {
  if (typeof object !== 'object' || object === null) return '';
  const encode = options?.encodeURIComponent ?? module.exports.escape;
  const fields = Object.entries(object).flatMap(([key, values]) =>
    [values].flat().map((value) => `${encode(key)}${equals || '='}${encode(textOf(value))}`));
  return fields.join(separator || '&');
}

/** @type {(query: unknown, separator?: string, equals?: string, options?: any) => Record<string, any>} */
function parse(query, separator, equals, options) {
  const result = Object.create(null);
  if (typeof query !== 'string') return result;
  if (options?.decodeURIComponent || module.exports.unescape !== unescape) refuse("a query's own way to decode");
  const mostKeys = typeof options?.maxKeys === 'number' ? options.maxKeys : DEFAULT_MOST_KEYS;
  /** @param {string} text */
  const decode = (text) => (/%[\da-f]{2}/i.test(text) ? unescape(text) : text);
  for (const field of query.split(`${separator || '&'}`).slice(0, mostKeys > 0 ? mostKeys : Infinity).filter(Boolean)) {
    const [name, ...rest] = field.split(`${equals || '='}`);
    const [key, value] = [name, rest.join(equals || '=')].map((text) => decode(text.replaceAll('+', ' ')));
    if (Array.isArray(result[key])) result[key].push(value);
    else result[key] = key in result ? [result[key], value] : value;
  }
  return result;
}

module.exports = { unescape, escape, stringify, encode: stringify, parse, decode: parse };
