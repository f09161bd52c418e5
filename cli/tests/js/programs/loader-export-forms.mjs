// Which names `import` finds in a script. Node looks at its text, and does not parse it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';

const FORMS = [
  'if (exports.eq == 1) {}',
  'exports.a === 1',
  'exports.a += 1',
  String.raw`exports['it\'s \x41\u{42}'] = 1`,
  'exports.a ||= 1',
  'module.exports = { a, async d() {}, e }',
  'module.exports = { a, get d() {}, e }',
  'module.exports = { a, set d(v) {}, e }',
  'module.exports = { a, *d() {}, e }',
  'module.exports = { a, d() {}, e }',
  'exports[`t`] = 1',
  "module['exports'] = { a }",
  "module['exports'].a = 1",
  "module.exports['a b'] = 1",
  'function f(){ __exportStar(require("./dep.cjs"), exports) }',
  'tslib.__exportStar(require("./dep.cjs"), exports)',
  '(0, tslib.__exportStar)(require("./dep.cjs"), exports)',
  'if (1) __exportStar(require("./dep.cjs"), exports)',
  'if (1) { __exportStar(require("./dep.cjs"), exports) }',
  '(exports).a = 1',
  '(exports.a) = 1',
  'x.exports.a = 1',
  'x.module.exports.a = 1',
  '[exports.a = 1] = []',
  'module.exports = ({ a })',
  'module.exports = { a: b.c, d }',
  'module.exports = { a: b(), d }',
  'module.exports = { "a": b, "c d": e, f }',
  'module.exports = { a: 1, d }',
  'module.exports = { 1: a, d }',
  'module.exports = { ...a, d }',
  'module.exports = { ...a.b, d }',
  'module.exports = { ...require("./dep.cjs"), d }',
  'module.exports = { ...require("./dep.cjs").a, d }',
  'module.exports = { a: require("./dep.cjs"), d }',
  'module.exports = { a }.b',
  'module.exports = exports = { a }',
  'exports = module.exports = { a }',
  'exports = { a }',
  'module.exports = require("./dep.cjs") || 1',
  'module.exports = require("./dep.cjs") ? 1 : 2',
  'module.exports = require(`./dep.cjs`)',
  'module.exports = (require("./dep.cjs"))',
  'module.exports == 1',
  'module.exports = require("./dep.cjs"); if (module.exports === 1);',
  'module.exports = { a: function(){}, d }',
  'module.exports = { a: async () => {}, d }',
  'module.exports = { a: true, d }',
  'module.exports = { "a"() {}, d }',
  'exports?.a == 1',
  'Object.defineProperty(exports, "a", { get: () => a })',
  'Object.defineProperty(exports, "a", { get() { return a } })',
  'Object.defineProperty(exports, "a", { enumerable: true, get: function g() { return a["b"] } })',
  'Object.defineProperty(exports, "a", { get() { return a.b.c } })',
  'Object.defineProperty(exports, "a", { get() { return 1 } }); exports.a = 1',
  'exports.a = 1; Object.defineProperty(exports, "a", { get() { return f() } })',
  'Object.defineProperty(exports, "a", { writable: true, value: 1 })',
  'Object.defineProperty(exports, "a", { enumerable: false, value: 1 })',
  'Object.defineProperty(exports, "a", { enumerable: !0, value: 1 })',
  'Object.defineProperty(exports, "a", { "value": 1 })',
  'Object.defineProperty(exports, "a", d); exports.a = 1',
  'Object["defineProperty"](exports, "a", { value: 1 })',
  'Object.defineProperty(module.exports, "a", { value: 1 })',
  'Object.defineProperty(exports, "a", { get() { return true } })',
  'Object.defineProperty(exports, "a", { value() {} })',
  'module.exports = { a: b , d }',
  'module.exports = { a /*c*/ , d }',
  '1 + exports.a == 1',
  'exports.a.b = 1',
  'module.exports = { a }; module.exports = { b }',
  'module.exports = { default: a, __esModule: b }',
  'module.exports = { async: a, get: b, c }',
  'module.exports = { get, c }',
  'module.exports = { get() {}, c }',
];

const folder = mkdtempSync(`${tmpdir()}/forms-`);
writeFileSync(`${folder}/dep.cjs`, 'exports.fromDep = 1');
for (const [index, form] of FORMS.entries()) {
  writeFileSync(`${folder}/${index}.cjs`, `return; ${form}`);
  const { default: _, 'module.exports': __, ...named } = await import(`${folder}/${index}.cjs`);
  console.log(form, Object.keys(named));
}

// Their values are read in the order of the text.
const getter = (name) => `exports.${name} = 0; exports.__defineGetter__('${name}', () => console.log('${name}'));`;
writeFileSync(`${folder}/getters.cjs`, getter('z') + getter('a'));
await import(`${folder}/getters.cjs`);
rmSync(folder, { recursive: true });
