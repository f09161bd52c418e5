// Long texts take other paths than short ones.
const digest = (text) => `${text.length} ${text.slice(0, 8)}…${text.slice(-8)} ${[...text].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 1000003, 0)}`;

// Each earlier value of a text that grows stays as it was.
let text = '';
const kept = [];
for (let i = 0; i < 600; i++) {
  text += i;
  if (i === 400) text += 'é';
  if (i === 500) text += '→😀';
  if (i % 100 === 99) kept.push(text);
}
let left = '', right = '';
left = right = text;
left += 'left';
right += 'right';
text += text;
console.log([...kept, left, right, text].map(digest));

let a = '', b = '', c = '', d = '', e = '';
for (let i = 0; i < 300; i++) { a += 'a' + i; b += 'b' + i; c += 'c' + i; d += 'd' + i; e += a.length; }
console.log([a, b, c, d, e].map(digest), new Map([[a, 1]]).get(a.split('').join('')), { [b]: 2 }[`${b} `.trim()]);

for (const value of [null, 1n, -0, [1, 2], { valueOf: () => 'value', toString: () => 'text' }, new Date(NaN), Symbol()]) {
  let long = '', short = 's';
  long += '.'.repeat(300);
  try { long += value; } catch (error) { console.log(error.message); }
  try { short += value; } catch (error) { console.log(error.message); }
  console.log(long.slice(299), short);
}
let number = '';
number = 1;
number += 2;
let order = 'a';
order += (order = 'b');
console.log(number, order, (order += 'c'), (() => { order += 'd'; }).toString());

const lines = 'one, two\r\n'.repeat(40.9);
for (const separator of ['\r\n', ',', 'one', 'none', '', '→', /\s+/, /(,)/]) {
  const parts = lines.split(separator);
  console.log(parts.length, parts.slice(0, 2).map(digest), digest(parts.at(-1)));
}
console.log(lines.split('\n', 2), 'a'.repeat(301).split('aa').at(-1));
console.log([0, 1, -5, NaN, 390.5, 391, 400, 1e9, '12'].map((from) => lines.indexOf('one', from)), lines.indexOf('', 1e9));
for (const replacement of ['', '→', '[$&]', 'two two', (match, at) => at]) console.log(digest(lines.replaceAll('two', replacement)));
console.log(digest(lines.replace(/o/g, '0')), lines.match(/\w+/g).length, [...lines.matchAll(/t(w)/g)].at(-1).index);
console.log(digest('→ab'.repeat(1000)), digest(lines.repeat(1)), lines.repeat(0.5) === '');
class Report {
  #body = '';
  add(line) {
    this.#body += line;
    return this.#body;
  }
}
const report = new Report();
const page = { html: '' };
const versions = [];
for (let i = 0; i < 200; i++) versions.push(report.add(`line ${i}\n`), (page.html += i));
console.log(versions[201].slice(-9), versions[200].slice(-9), page.html.length);
for (const missing of [undefined, Object.freeze({ html: '' })]) {
  try {
    (() => { 'use strict'; missing.html += 'x'; })();
  } catch (error) {
    console.log(error.message);
  }
}
