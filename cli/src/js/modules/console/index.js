'use strict';
// The global console, which is also `node:console`. It starts with native methods that only print, and this module
// adds the rest when one is first asked for.

const { console, setLineWriter, setStream, write } = require('../bindings/console');
const { makeMethods } = require('./methods');

const { methods, writeLine } = makeMethods(console, { write, inspectOptions: () => ({}), clear() {} }, 2);
for (const [name, method] of Object.entries(methods)) {
  if (!Object.hasOwn(console, name)) console[name] = method;
}
setLineWriter(writeLine);

require('../bindings/properties').defineLazily(console, 'Console', () => require('./class').adopt(console, methods));
Object.defineProperty(console, Symbol.toStringTag, { value: 'console', configurable: true });

for (const [name, descriptor] of /** @type {const} */ ([['stdout', 1], ['stderr', 2]])) {
  /** @type {object | undefined} */
  let replacement;
  Object.defineProperty(console, `_${name}`, {
    get: () => replacement ?? require('../process')[name],
    set(stream) {
      // Opening the process's stream later would undo this.
      void require('../process')[name];
      setStream(descriptor, (replacement = stream));
    },
    configurable: true,
  });
}

// These speak only to a debugger, and none is attached.
Object.assign(console, { profile() {}, profileEnd() {}, timeStamp() {} });
console.createTask = () => ({ run: (/** @type {() => unknown} */ callback) => callback() });

module.exports = console;
