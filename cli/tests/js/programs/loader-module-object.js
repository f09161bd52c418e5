// What `module` shows of a script, and of those that it has required.
const { basename } = require('node:path');

const state = (module) => Object.getOwnPropertySymbols(module).map((key) => `${key.description}=${module[key]}`).join(' ');
const children = (module) => module.children.map((child) => basename(child.id));

require('./loader/shape.js');
try {
  require('./loader/broken.js');
} catch {}
console.log(require('./loader/family.cjs').siblings, require('./loader/data.json') === require('./loader/data.json'));
console.log(children(module), children(module.children[1]));
for (const each of [module, ...module.children]) console.log(state(each));
setImmediate(() => console.log(state(module)));
