// The global `performance`. Most programs call only `now`, so all else is loaded on first use.
'use strict';

const { now } = require('../bindings/host');
const binding = require('../bindings/performance');
const { complete } = require('../bindings/properties');
const { EventTarget } = require('../event_target/target');
const { INSPECT, INTERNAL, defineInterface, printAs, requireArguments, requireInternal } = require('../web_interface');

/** @typedef {{ idle: number, active: number, utilization?: number }} Utilization */

const entries = () => require('./entries');

/**
 * Keeps an entry, and tells the observers.
 * @template {import('./entries').PerformanceEntry} Entry
 * @param {'mark' | 'measure'} type
 * @param {Entry} entry
 */
function record(type, entry) {
  require('./observer').announce(entry);
  entries().timeline.byType[type].push(entry);
  return entry;
}

/** @param {{ name?: string, type?: string }} wanted */
const find = (wanted) => entries().select(entries().timeline.all(), wanted);

/**
 * Divides the loop's time into waiting and the rest: since it started, since one reading, or between two.
 * @param {Utilization} [later]
 * @param {Utilization} [earlier]
 */
function eventLoopUtilization(later, earlier) {
  const current = binding.loopTimes();
  if (!current) return { idle: 0, active: 0, utilization: 0 };
  const to = earlier && later ? later : current;
  const from = earlier ?? later ?? { idle: 0, active: 0 };
  const idle = to.idle - from.idle;
  const active = to.active - from.active;
  return { idle, active, utilization: active / (idle + active) };
}

/** @type {(timed: Function, options?: object) => Function} */
const timerify = (timed, options = {}) => require('./timerify').timerify(timed, options);

class Performance extends EventTarget {
  /** @param {unknown} [key] */
  constructor(key = undefined) {
    requireInternal(key);
    super();
  }

  /** @param {string} [name] */
  clearMarks(name = undefined) {
    entries().timeline.clear('mark', name);
  }

  /** @param {string} [name] */
  clearMeasures(name = undefined) {
    entries().timeline.clear('measure', name);
  }

  getEntries() {
    return find({});
  }

  /** @type {(name: string, type?: string) => object[]} */
  getEntriesByName(name, type = undefined) {
    requireArguments(arguments.length, 'name');
    return find({ name: `${name}`, type: type === undefined ? undefined : `${type}` });
  }

  /** @param {string} type */
  getEntriesByType(type) {
    requireArguments(arguments.length, 'type');
    return find({ type: `${type}` });
  }

  /** @type {(name: string, options?: object) => object} */
  mark(name, options = undefined) {
    requireArguments(arguments.length, 'name');
    return record('mark', new (entries().PerformanceMark)(name, options));
  }

  /** @type {(name: string, startOrOptions?: unknown, endMark?: string) => object} */
  measure(name, startOrOptions = undefined, endMark = undefined) {
    requireArguments(arguments.length, 'name');
    return record('measure', entries().createMeasure(name, startOrOptions, endMark));
  }

  now() {
    return now();
  }

  get timeOrigin() {
    return binding.timeOrigin();
  }

  /** @type {(depth: number, options: object) => any} */
  [INSPECT](depth, options) {
    if (depth < 0) return this;
    return printAs(this, { nodeTiming: Reflect.get(this, 'nodeTiming'), timeOrigin: this.timeOrigin }, options);
  }
}

defineInterface(Performance);
for (const value of [eventLoopUtilization, timerify]) {
  Object.defineProperty(Performance.prototype, value.name, { value, writable: true, configurable: true });
}
complete(Performance.prototype, 'Performance.prototype');

module.exports = { Performance, performance: new Performance(INTERNAL), eventLoopUtilization, timerify };
