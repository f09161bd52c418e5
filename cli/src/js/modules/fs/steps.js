// Runs a file operation in each of its three forms.
//
// An operation is written once, as a generator that yields its steps. The synchronous form takes them on the spot.
// The other two send each job to the pool, so they take as many trips as Node does.
'use strict';

const { charge, now } = require('../bindings/host');
const { awaitingFrames, named } = require('../bindings/promise');

/** @typedef {'sync' | 'callback' | 'promise'} Form */
/**
 * @typedef {object} Job
 * @property {() => unknown} work
 * @property {() => unknown} [begin] The first of its system calls, if another thread can see what that one alone does.
 * @property {number} ms
 * @property {import('../bindings/pool').JobType} [type]
 */
/** @typedef {Job | typeof TICK | Steps[]} Step A job, a wait for the next tick, or operations to run side by side. */
/** @typedef {Generator<Step, any, any>} Steps */
/** @typedef {(form: Form, ...args: any[]) => Steps} Operation */
/** @typedef {{ value?: unknown, error?: any, failed?: boolean }} Outcome */

const TICK = Symbol('tick');

/** Times under Node, in milliseconds: of a system call, of a trip to a thread and back, and of moving a byte. */
const CALL_MS = 0.01;
const TRIP_MS = 0.04;
const BYTE_MS = 1e-6;

/**
 * The jobs on the pool whose work is not done, oldest first, with when a thread would usually do it.
 * @type {Map<() => Outcome, { dueMs: number, begin: Job['begin'], hasRun: import('../bindings/pool').HasRun }>}
 */
const undone = new Map();

/** Whether the program may have changed a file. Until then, a search need not vary when a job does its work. */
let hasChanges = false;
const noteChange = () => void (hasChanges = true);

/**
 * Makes the step for some system calls, which move about `bytes` bytes.
 * @param {() => unknown} work
 * @param {number} [bytes]
 * @param {Job['type']} [type] What async hooks see, if that does not follow from the form.
 * @returns {Job}
 */
const job = (work, bytes = 0, type = undefined) => ({ work, ms: CALL_MS + bytes * BYTE_MS, type });

/**
 * @param {() => unknown} work
 * @returns {Outcome}
 */
function attempt(work) {
  try {
    return { value: work() };
  } catch (error) {
    return { error, failed: true };
  }
}

/** @type {(steps: Steps, outcome: Outcome) => IteratorResult<Step>} */
const resume = (steps, { value, error, failed }) => (failed ? steps.throw(error) : steps.next(value));

/**
 * Does the work that threads would have done by now, so that other work sees it before its callback has run.
 * @param {() => Outcome} [job] The job that is about to do its work, which usually overtakes those before it.
 * Without one, a synchronous call is.
 */
function catchUp(job) {
  let passed = 0;
  let isLater = false;
  for (const [finish, waiting] of undone) {
    if (finish === job) {
      isLater = true;
    } else {
      const usually = job === undefined && passed === 0 && waiting.dueMs <= now();
      // A later job that has finished by now is one that overtakes this one, which the pool decides.
      if (!isLater && (hasChanges ? waiting.hasRun(usually) : usually)) {
        finish();
        continue;
      }
      if (waiting.begin && waiting.hasRun(false)) {
        attempt(waiting.begin);
        waiting.begin = undefined;
      }
    }
    // Once those that are not done fill the threads, no later one has started.
    if (!hasChanges || ++passed === require('../pool').threads()) break;
  }
}

/**
 * Runs an operation to its end, and returns its result.
 * @param {Steps} steps
 * @returns {any}
 */
function runSync(steps) {
  catchUp();
  let next = steps.next();
  while (!next.done) {
    const step = next.value;
    next = resume(steps, attempt(() => {
      if (step === TICK) return undefined;
      if (Array.isArray(step)) return step.forEach(runSync);
      charge(step.ms);
      return step.work();
    }));
  }
  return next.value;
}

/**
 * Sends a job to the pool. Its work is done once: when it completes, unless `catchUp` comes first.
 * @type {(name: string, job: Job, form: Form, done: (outcome: Outcome) => void) => void}
 */
function queueJob(name, { work, begin, ms, type }, form, done) {
  const pool = require('../pool');
  /** @type {Outcome | undefined} */
  let outcome;
  const finish = () => {
    undone.delete(finish);
    return (outcome ??= attempt(work));
  };
  const mustWait = pool.isFull();
  const hasRun = pool.queue(name, type ?? (form === 'promise' ? 'FSREQPROMISE' : 'FSREQCALLBACK'), ms + TRIP_MS, () => {
    if (undone.has(finish)) catchUp(finish);
    const { error, failed } = finish();
    // No JavaScript was running when it failed.
    if (failed) error.stack = `${error.name}: ${error.message}`;
    done(finish());
  });
  if (!mustWait) undone.set(finish, { dueMs: now() + ms + TRIP_MS, begin, hasRun });
}

/**
 * Runs operations side by side, until all have ended or one has failed.
 * @type {(name: string, all: Steps[], form: Form, done: (outcome: Outcome) => void) => void}
 */
function runTogether(name, all, form, done) {
  let left = all.length;
  if (left === 0) done({});
  for (const steps of all) {
    runAsync(name, steps, form, (outcome) => {
      if (left === 0) return;
      left = outcome.failed ? 0 : left - 1;
      if (left === 0) done(outcome);
    });
  }
}

/**
 * Starts an operation, and calls `done` when it ends. What it throws before its first step is thrown from here.
 * @type {(name: string, steps: Steps, form: Form, done: (outcome: Outcome) => void) => void}
 */
function runAsync(name, steps, form, done) {
  let jobs = 0;

  /** @param {IteratorResult<Step>} next */
  function take(next) {
    if (next.done) done({ value: next.value });
    else if (next.value === TICK) process.nextTick(goOn, {});
    else if (Array.isArray(next.value)) runTogether(name, next.value, form, goOn);
    else queueJob(jobs++ === 0 ? name : `further step of the ${name}`, next.value, form, goOn);
  }

  /** @param {Outcome} outcome */
  function goOn(outcome) {
    const next = attempt(() => resume(steps, outcome));
    if (next.failed) done(next);
    else take(/** @type {IteratorResult<Step>} */ (next.value));
  }

  take(steps.next());
}

/**
 * Starts an operation, and returns the promise of its result.
 *
 * Node passes the result through a few more promises of its own. A program cannot tell, since the completion of a job
 * finds the queues empty.
 * @param {string} name
 * @param {Steps} steps
 * @param {Form} form What async hooks take its jobs for.
 * @param {string} [caller] The function of Node's that awaits the job, and so shows in the stack of its error.
 * @returns {Promise<any>}
 */
function runPromise(name, steps, form = 'promise', caller = undefined) {
  /** @type {Promise<unknown> | undefined} */
  let promise;
  promise = named('io', () => new Promise((resolve, reject) => {
    runAsync(name, steps, form, ({ value, error, failed }) => {
      if (promise && caller && error?.syscall) {
        error.stack += `\n    at async Object.${caller} (node:internal/fs/promises)${awaitingFrames(promise)}`;
      }
      if (failed) reject(error);
      else resolve(value);
    });
  }));
  return promise;
}

module.exports = { TICK, attempt, job, noteChange, runAsync, runPromise, runSync };
