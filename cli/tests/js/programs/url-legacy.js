// The older functions for URLs and queries, on seeded random parts.
const querystring = require('node:querystring');
const url = require('node:url');

let seed = 7;
const pick = (...choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
const query = () => Array.from({ length: pick(0, 1, 2, 5, 8) }, () => pick('a', 'b', '=', '=', '&', '&', '+', '%41', '%', '%E9', '%C3%A9', '?', '[1]')).join('');
const show = (...values) => console.log(JSON.stringify(values));

console.log(url.parse('https://user:pass@sub.example.com:8080/p/a/t/h?query=string#hash', true));
console.log(url.format(new URL('https://example.com?a=1')), querystring.parse('a=1;b:2;c:3', ';', ':', { maxKeys: 2 }));
console.log(querystring.stringify({ list: [1, 2n, true], none: [], object: {}, nothing: null, 'é é': "*'~!", big: 1e21 }));
console.log(querystring.parse('a=1&b=2', null, null, { maxKeys: Infinity }));
for (let round = 0; round < 60; round++) {
  const origin = pick('', '', 'http://a.b', 'https://me:pw@x-y.org:81', 'ws://1.2.3.4');
  const text = origin + pick('', '/', '/a/../b', '/é.html', '/a:b@c') + pick('', `?${query()}`) + pick('', '#', '#a?b#c');
  const parsed = url.parse(text, pick(true, false));
  show(text, Object.values(parsed), url.format(parsed));
  const parts = { pathname: pick('', 'a', '/b?'), query: pick(null, 'a', { a: [1, 2] }), search: pick('', 'x#', '?y'), hash: pick('', 'h') };
  show(url.format({ ...parts, ...pick({}, { protocol: 'https', hostname: 'a.b', port: pick(0, 80) }, { protocol: 'ws:', host: 'c:1', auth: 'me' }) }));
  const given = query();
  show(given, querystring.parse(given), querystring.stringify(querystring.parse(given)), querystring.unescape(given));
}
