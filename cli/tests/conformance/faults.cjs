// Plants the fault that FAULT names in a Node that loads this file with --require.
const fs = require('node:fs');
const { AsyncLocalStorage } = require('node:async_hooks');
const real = { setTimeout, setInterval, setImmediate, queueMicrotask, nextTick: process.nextTick, on: process.on };
const timer = setTimeout(() => {});
clearTimeout(timer);
const Timeout = Object.getPrototypeOf(timer);

/** Like `schedule`, but what is queued together runs from one callback, as `arrange` orders it. */
function batched(schedule, arrange) {
  let batch;
  return (callback) => {
    if (!batch) {
      schedule(() => {
        const taken = batch;
        batch = undefined;
        arrange(taken).forEach((each) => each());
      });
    }
    (batch ??= []).push(callback);
  };
}

({
  'ticks-are-microtasks': () =>
    (process.nextTick = (callback, ...values) => real.queueMicrotask(() => callback(...values))),
  'ticks-are-immediates': () => (process.nextTick = (callback) => void real.setImmediate(callback)),
  'ticks-run-newest-first': () => (process.nextTick = batched(real.nextTick, (ticks) => ticks.reverse())),
  'microtasks-are-ticks': () => (globalThis.queueMicrotask = (callback) => real.nextTick(callback)),
  'microtasks-are-a-job-late': () =>
    (globalThis.queueMicrotask = (callback) => real.queueMicrotask(() => real.queueMicrotask(callback))),
  'immediates-are-timeouts': () => (globalThis.setImmediate = (callback) => real.setTimeout(callback, 0)),
  'no-drain-between-immediates': () => (globalThis.setImmediate = batched(real.setImmediate, (all) => all)),
  // The other timers start in that phase too. Otherwise one could fire on each side of it, which hides the fault.
  'zero-timeouts-are-immediates': () =>
    (globalThis.setTimeout = (callback, ms) => real.setImmediate(ms ? () => real.setTimeout(callback, ms) : callback)),
  'timers-ignore-their-delay': () => (globalThis.setTimeout = (callback) => real.setTimeout(callback, 1)),
  'intervals-count-from-their-end': () =>
    (globalThis.setInterval = (callback, ms) => {
      const interval = real.setTimeout(() => (callback(), interval.refresh()), ms);
      return interval;
    }),
  'refresh-does-nothing': () => (Timeout.refresh = function () { return this; }),
  'unref-does-nothing': () => (Timeout.unref = function () { return this; }),
  'pool-results-are-ticks': () => (fs.stat = (_, callback) => real.nextTick(callback)),
  'finally-is-one-job': () =>
    (Promise.prototype.finally = function (callback) { return this.then((value) => (callback(), value)); }),
  'timers-lose-their-context': () => {
    const outside = AsyncLocalStorage.snapshot();
    globalThis.setTimeout = (callback, ms) => outside(real.setTimeout, callback, ms);
  },
  'no-before-exit': () =>
    (process.on = (event, listener) => (event === 'beforeExit' ? process : real.on.call(process, event, listener))),
  'no-immediates': () => delete globalThis.setImmediate,
})[process.env.FAULT]();
