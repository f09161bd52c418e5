// `node:child_process`, as far as an exported scenario needs it: a `sleep`, whose end is reported in poll.
'use strict';

const { refuse } = require('./bindings/host');
const { slowIo } = require('./bindings/scenario');
const { isExported, singleEvent } = require('./stand_in');

const EXPORTED = "childProcess.spawn('sleep', [String(ms / 1000)], { stdio: 'ignore' }).on('exit', () => callback());";

/** Each stand-in holds one of the pool's four threads. A child holds none, so one must stay free for other work. */
const MOST_AT_ONCE = 3;
let running = 0;

/** @param {unknown} command @param {unknown} args @param {unknown} options */
function spawn(command, args, options) {
  const seconds = Array.isArray(args) && args.length === 1 && /^\d+(\.\d+)?$/.test(args[0]) ? Number(args[0]) : NaN;
  const isPlainSleep = command === 'sleep' && seconds >= 0 && JSON.stringify(options) === '{"stdio":"ignore"}';
  if (!isPlainSleep || !isExported(EXPORTED)) refuse('`child_process.spawn`');
  if (++running > MOST_AT_ONCE) refuse(`more than ${MOST_AT_ONCE} child processes at once`, 'run the scenario itself');
  const { emitter, emit } = singleEvent('a child process', 'exit');
  // Rounding undoes the error of the division that gave the seconds.
  slowIo(Math.round(seconds * 1e6) / 1e3, () => {
    running--;
    emit(0, null);
  });
  return emitter;
}

module.exports = { spawn };
