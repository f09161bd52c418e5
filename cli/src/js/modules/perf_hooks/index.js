// Node's `perf_hooks`.
'use strict';

const { PerformanceEntry, PerformanceMark, PerformanceMeasure } = require('./entries');
const { PerformanceObserver, PerformanceObserverEntryList } = require('./observer');
const { Performance, eventLoopUtilization, performance, timerify } = require('./performance');

module.exports = {
  Performance,
  PerformanceEntry,
  PerformanceMark,
  PerformanceMeasure,
  PerformanceObserver,
  PerformanceObserverEntryList,
  monitorEventLoopDelay: (options = {}) => require('./loop_delay').monitorEventLoopDelay(options),
  eventLoopUtilization,
  timerify,
  performance,
};
