// Prints how each object differs from what node.txt says of Node's, and for each the first name that is lacking.
const { readFileSync } = require('node:fs');
const { INSTANCES, MODULES, evaluate } = require('./roots');

function find(object, name) {
  for (let holder = object; holder; holder = Object.getPrototypeOf(holder)) {
    const property = Object.getOwnPropertyDescriptor(holder, name);
    if (property) return property;
  }
}

/** Returns the code that gives the object at `path`. */
function codeOf(path) {
  if (path in INSTANCES) return `(${INSTANCES[path]})`;
  const [root, ...keys] = path.split('.');
  return [MODULES[root] ?? `(${INSTANCES[root] ?? root})`, ...keys].join('.');
}

function compare(object, code, words, isRoot) {
  let isFirst = true;
  for (const word of words) {
    const [, hidden, name, accessor, kind] = /^(~?)([\w$]+)(\*?)([({]?)/.exec(word);
    // Private names need not be there, but for those of a module.
    if (!isRoot && name.startsWith('_')) continue;
    const property = name in object && find(object, name);
    if (!property) {
      console.log(`differs ${code}.${name} is absent`);
    } else if (property.get?.name === 'lacking') {
      if (isFirst) console.log(`lacking ${code}.${name}`);
      isFirst = false;
    } else if (kind === '(' && typeof object[name] !== 'function') {
      console.log(`differs ${code}.${name} is not a function`);
    } else if (kind === '(' && !accessor && property.get) {
      console.log(`differs ${code}.${name} is an accessor`);
    } else if (isRoot && Object.hasOwn(object, name) && property.enumerable === Boolean(hidden)) {
      console.log(`differs ${code}.${name} is ${hidden ? '' : 'not '}enumerable`);
    }
  }
}

async function main() {
  for (const line of readFileSync(`${__dirname}/../../../src/js/missing/node.txt`, 'utf8').trim().split(/\r?\n/)) {
    const [path, ...words] = line.split('\t');
    const [object] = await evaluate(codeOf(path));
    compare(object, codeOf(path), words, path in MODULES || path === 'globalThis');
  }
}

main().then(() => process.exit());
