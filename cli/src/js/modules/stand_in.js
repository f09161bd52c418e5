// The socket or child process of an exported scenario. The engine has one event of each, and nothing else.
'use strict';

const { refuse } = require('./bindings/host');
const { usesHooks } = require('./bindings/scenario');
const { runningLine } = require('./bindings/source');
const { createOpaque } = require('./opaque');

/**
 * Returns whether the running line has `code`, as `export` writes it, in a program that a stand-in is exact for.
 * @param {string} code
 */
function isExported(code) {
  // Hooks would see other resources than Node's.
  return runningLine().join('').includes(code) && !usesHooks();
}

/**
 * Makes an emitter that takes one listener for `event`. Any other use stops the run.
 * @param {string} what What a message calls it.
 * @param {string} event
 */
function singleEvent(what, event) {
  /** @type {Function | undefined} */
  let only;
  const otherUse = `${what}, apart from one listener for its '${event}' event`;
  const stop = () => refuse(otherUse);
  /** @param {unknown} name @param {unknown} listener */
  const on = (name, listener) => {
    if (name !== event || typeof listener !== 'function' || only) return stop();
    only = listener;
    return emitter;
  };
  const emitter = createOpaque(otherUse, { on });

  /** @param {unknown[]} args */
  const emit = (...args) => Reflect.apply(only ?? stop, emitter, args);
  return { emitter, emit };
}

module.exports = { isExported, singleEvent };
