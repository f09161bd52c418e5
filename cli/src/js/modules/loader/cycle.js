// The warning for a name that a script has not exported yet, when scripts require each other.
'use strict';

const { HiddenProxy, kindOf } = require('../bindings/types');

/** Stands between such exports and `Object.prototype`, where it sees each name that they lack. */
const watcher = new HiddenProxy({}, {
  get(plain, key) {
    if (key in plain || key === '__esModule') return Reflect.get(plain, key);
    const message = `Accessing non-existent property '${String(key)}' of module exports inside circular dependency`;
    return void require('../process').emitWarning(message);
  },
});

/**
 * Starts the warnings for the exports of a script that is still running. Those of compiled ES modules get none.
 * @param {any} exports
 */
function watch(exports) {
  const isPlain = kindOf(exports) === 'Object' && Object.getPrototypeOf(exports) === Object.prototype;
  if (isPlain && !exports.__esModule) Object.setPrototypeOf(exports, watcher);
}

/**
 * Ends the warnings for the exports of a script that has run.
 * @param {any} exports
 */
function unwatch(exports) {
  if (kindOf(exports) === 'Object' && Object.getPrototypeOf(exports) === watcher) {
    Object.setPrototypeOf(exports, Object.prototype);
  }
}

module.exports = { unwatch, watch };
