// Lists the properties of Node's globals, modules and classes, and of some objects that those return.
// src/js/missing/names.rs has the format. To record them again: node record.js > ../../../src/js/missing/node.txt
const { INSTANCES, MODULES, evaluate } = require('./roots');

const SYMBOLS = new Map(
  ['asyncDispose', 'asyncIterator', 'dispose', 'iterator', 'toPrimitive', 'toStringTag'].map((name) => [Symbol[name], `[${name}]`]),
);

const isObject = (value) => Object(value) === value;
const isClass = (value, path) => typeof value === 'function' && /(^|[.:])([A-Z]\w*|events|stream|module)$/.test(path);

/** Returns an object's properties by name: its own, and then what it inherits unless it is a function. */
function propertiesOf(object) {
  const properties = new Map();
  const inherits = (holder) => typeof object !== 'function' && holder !== null && holder !== Object.prototype;
  for (let holder = object; holder === object || inherits(holder); holder = Object.getPrototypeOf(holder)) {
    for (const key of Reflect.ownKeys(holder)) {
      const property = Object.getOwnPropertyDescriptor(holder, key);
      const name = typeof key === 'string' ? key : SYMBOLS.get(key);
      if (name === undefined) continue;
      const isCommon = typeof holder === 'function' && /^(length|name|prototype|arguments|caller)$/.test(name);
      const isName = /^([a-z_[]|\$\d)[\w\]]*$/i.test(name) && !/^(constructor|withoutStackTrace)$/.test(name);
      if (!isName || (isCommon && object !== Function.prototype) || properties.has(name)) continue;
      properties.set(name, { ...property, enumerable: property.enumerable && holder === object });
    }
  }
  return properties;
}

const lines = [];
/** The path of each root, and of each object that a root holds. */
const paths = new Map([[require.main, 'module']]);

/** Describes a property's value, which is at `path`. */
function describe(value, name, path) {
  const home = paths.get(value) ?? path;
  const otherPath = home === path ? '' : `@${home}`;
  if (typeof value === 'function') {
    return `(${value.length})${value.name === name ? '' : `=${value.name}`}${otherPath}`;
  }
  return isObject(value) && !Array.isArray(value) && (home === path || home in MODULES) ? `{}${otherPath}` : '';
}

const pathOf = (owner, name) => (owner === 'globalThis' ? name : `${owner}.${name}`);

/** Records an object. A root comes with its properties as they were before any was read, and its getters are called. */
function record(path, object, ofRoot) {
  const members = [...(ofRoot ?? propertiesOf(object))].map(([name, { value, get, enumerable }]) => {
    const kind = describe(get && ofRoot ? object[name] : value, name, pathOf(path, name));
    return `${enumerable ? '' : '~'}${name}${get ? '*' : ''}${kind}`;
  });
  if (members.length > 0) lines.push([path, ...members].join('\t'));
  if (isClass(object, path) && object.prototype) record(`${path}.prototype`, object.prototype);
}

async function main() {
  const roots = [];
  for (const [path, code] of Object.entries({ globalThis: 'globalThis', ...MODULES })) {
    const [object] = await evaluate(code);
    if (paths.has(object)) continue;
    paths.set(object, path);
    roots.push([path, object, propertiesOf(object)]);
  }
  const members = [];
  for (const [owner, object, properties] of roots) {
    for (const name of Object.getOwnPropertyNames(object).filter((name) => properties.has(name))) {
      const member = object[name];
      if (!isObject(member) || paths.has(member)) continue;
      paths.set(member, pathOf(owner, name));
      if (typeof member === 'function' || object === globalThis) members.push([pathOf(owner, name), member]);
    }
  }
  for (const entry of [...roots, ...members]) record(...entry);
  for (const [path, code] of Object.entries(INSTANCES)) record(path, (await evaluate(code))[0]);
  console.log(lines.join('\n'));
}

main().then(() => process.stdout.write('', () => process.exit()));
