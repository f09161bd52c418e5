// `process.emitWarning`, and the listener that prints warnings.
'use strict';

const { console } = require('../bindings/console');
const { invalidArgType, validateString } = require('../errors');

let hasShownHint = false;
/** @type {((text: string) => void) | undefined} `console.error`, as it was at the first warning. */
let printError;

/**
 * Returns the type, code and detail that the arguments after the first give. A function among them only trims
 * the stack in Node, and ends them.
 * @param {any} second
 * @param {unknown} third
 * @returns {{ type?: unknown, code?: unknown, detail?: unknown }}
 */
function readOptions(second, third) {
  if (typeof second === 'function') return {};
  if (typeof second !== 'object' || second === null || Array.isArray(second)) return { type: second, code: third };
  return { type: second.type || undefined, code: second.code, detail: second.detail };
}

/**
 * Emits `warning` on the process, in a tick.
 * @param {any} process
 * @param {unknown} given An error, or its message.
 * @param {unknown} second
 * @param {unknown} third
 */
function emitWarning(process, given, second, third) {
  const { type, code, detail } = readOptions(second, third);
  const hasCode = code !== undefined && typeof code !== 'function';
  if (type !== undefined) validateString(type, 'type');
  if (hasCode) validateString(code, 'code');
  if (typeof given !== 'string' && !(given instanceof Error)) throw invalidArgType('warning', ['Error', 'string'], given);

  const warning = typeof given === 'string' ? new Error(given) : given;
  if (warning !== given) {
    warning.name = String(type || 'Warning');
    warning.stack = String(warning.stack).replace(/^Error/, () => warning.name);
    Object.assign(warning, hasCode && { code }, typeof detail === 'string' && { detail });
  }
  const isDeprecation = warning.name === 'DeprecationWarning';
  if (isDeprecation && process.noDeprecation) return;
  const throws = isDeprecation && process.throwDeprecation;
  process.nextTick(() => {
    if (throws) throw warning;
    process.emit('warning', warning);
  });
}

/**
 * Prints a warning to standard error.
 * @param {any} process
 * @param {any} warning
 */
function printWarning(process, warning) {
  const isDeprecation = warning?.name === 'DeprecationWarning';
  if (!(warning instanceof Error) || (isDeprecation && process.noDeprecation)) return;
  const { code, detail } = /** @type {any} */ (warning);
  const traces = process.traceProcessWarnings || (isDeprecation && process.traceDeprecation);
  const toString = typeof warning.toString === 'function' ? warning.toString : Error.prototype.toString;
  const text = traces && warning.stack ? warning.stack : toString.call(warning);
  const lines = [`(node:${process.pid}) ${code ? `[${code}] ` : ''}${text}`];
  if (typeof detail === 'string') lines.push(detail);
  if (!traces && !hasShownHint) {
    hasShownHint = true;
    const flag = isDeprecation ? '--trace-deprecation' : '--trace-warnings';
    lines.push(`(Use \`node ${flag} ...\` to show where the warning was created)`);
  }
  (printError ??= console.error)(lines.join('\n'));
}

module.exports = { emitWarning, printWarning };
