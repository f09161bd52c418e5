// Jobs on the thread pool, for `fs` and `crypto`.
'use strict';

const { charge } = require('./bindings/host');
const native = require('./bindings/pool');

const DEFAULT_SIZE = 4;
const LARGEST_SIZE = 1024;
/** How long the first job takes to queue, since it starts the threads. */
const START_MS = 0.35;

/** The number of threads, or 0 before they have started. */
let size = 0;
/** How many jobs that take time are running or waiting. */
let longJobs = 0;

/** Starts the threads. As in Node, a program can set their number until its first job. */
function start() {
  // A program that has not had `process.env` made cannot have changed it.
  const setting = Object.hasOwn(process, 'env') ? process.env.UV_THREADPOOL_SIZE : undefined;
  size = DEFAULT_SIZE;
  if (setting !== undefined) {
    const wanted = Number.parseInt(setting, 10) || 1;
    size = wanted < 0 ? LARGEST_SIZE : Math.min(wanted, LARGEST_SIZE);
    native.setSize(size);
  }
  charge(START_MS);
}

/**
 * Queues a job that takes `ms` under Node, and calls `done` when it has finished.
 *
 * The loop counts whole milliseconds. A shorter job is ready by the next poll, as it nearly always is under Node.
 * Its time passes when it completes, so that a long chain of such jobs still lets a timer fire.
 * @param {string} name What a message about a race calls it, such as `readFile`.
 * @param {import('./bindings/pool').JobType} type
 * @param {number} ms
 * @param {() => void} done
 */
function queue(name, type, ms, done) {
  if (size === 0) start();
  const wholeMs = Math.round(ms);
  if (wholeMs > 0) longJobs++;
  return native.queue(type, wholeMs, () => {
    if (wholeMs > 0) longJobs--;
    else charge(ms);
    done();
  }, name);
}

/** Returns whether a new job would have to wait for a thread. */
const isFull = () => size > 0 && longJobs >= size;

/** Returns the number of threads, once they have started. */
const threads = () => size;

module.exports = { isFull, queue, threads };
