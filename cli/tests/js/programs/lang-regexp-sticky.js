// A long text, on which the rules fail far more often than they match.
const text = `${'let ab = 12; '.repeat(330)}'end' \x01`;
const rules = [/(['"]).*?\1/y, /(?<digits>\d+)|(x)/dy, /[a-z]+/iy, /\s+|[=;]/y, /\1/y];
const seen = new Map();
for (let position = 0; position < text.length; ) {
  for (const rule of rules) {
    rule.lastIndex = position;
    const match = rule.exec(text);
    if (!match) continue;
    seen.set(rule, [[...match], match.index, match.groups, match.indices?.length]);
    position = rule.lastIndex;
    break;
  }
}
console.log(seen, rules.map((rule) => rule.lastIndex));
console.log(/x*/y.exec(text)[0], text.split(/(;) /).length, text.split(/\n/).length, text.replace(/\w/gy, '_').slice(0, 9));
for (const separator of [/(?:)/u, /\s*/, /(l)|(=)/y, /\b/, /$/, /\x01/, /(?<=;)/, /[\W]/gi]) {
  const parts = `${text}😀${text}`.split(separator);
  console.log(parts.length, JSON.stringify([...parts.slice(0, 4), ...parts.slice(-3)].map((part) => part?.slice(0, 9))));
}
