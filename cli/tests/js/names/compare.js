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
    const [, hidden, name, symbol, accessor, kind] = /^(~?)([\w$]+|\[(\w+)\])(\*?)([({]?)/.exec(word);
    const key = symbol ? Symbol[symbol] : name;
    const access = symbol ? `${code}[Symbol.${symbol}]` : `${code}.${name}`;
    // Private names need not be there, but for those of a module.
    if (!isRoot && name.startsWith('_')) continue;
    const property = key in object && find(object, key);
    if (!property) {
      console.log(`differs ${access} is absent`);
    } else if (property.get?.name === 'lacking') {
      if (isFirst) console.log(`lacking ${access}`);
      isFirst = false;
    } else if (kind === '(' && typeof object[key] !== 'function') {
      console.log(`differs ${access} is not a function`);
    } else if (kind === '(' && !accessor && property.get) {
      console.log(`differs ${access} is an accessor`);
    } else if (isRoot && Object.hasOwn(object, key) && property.enumerable === Boolean(hidden)) {
      console.log(`differs ${access} is ${hidden ? '' : 'not '}enumerable`);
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
