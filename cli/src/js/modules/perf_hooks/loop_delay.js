// `monitorEventLoopDelay`: a histogram of the time between the firings of a timer, in nanoseconds.
'use strict';

const { refuse } = require('../bindings/host');
const binding = require('../bindings/performance');
const { complete } = require('../bindings/properties');
const { outOfRange, validateBoolean, validateInteger, validateNumber, validateObject } = require('../errors');
const { INSPECT } = require('../web_interface');

/** What Node gives as the least of no samples. */
const NO_MINIMUM = 2 ** 63;

class ELDHistogram {
  #monitor;
  #enabled = false;

  /** @param {number} resolution */
  constructor(resolution) {
    this.#monitor = binding.monitorDelay(resolution);
  }

  /**
   * Starts or stops the timer, and returns whether that was a change.
   * @param {boolean} enabled
   */
  #setEnabled(enabled) {
    if (this.#enabled === enabled) return false;
    this.#enabled = enabled;
    binding.setMonitoring(this.#monitor, enabled);
    return true;
  }

  enable() {
    return this.#setEnabled(true);
  }

  disable() {
    return this.#setEnabled(false);
  }

  [Symbol.dispose]() {
    this.disable();
  }

  reset() {
    binding.resetDelay(this.#monitor);
  }

  get count() {
    return binding.delaySummary(this.#monitor).count;
  }

  get min() {
    return this.count > 0 ? binding.delaySummary(this.#monitor).min : NO_MINIMUM;
  }

  get max() {
    return binding.delaySummary(this.#monitor).max;
  }

  get mean() {
    return this.count > 0 ? binding.delaySummary(this.#monitor).mean : NaN;
  }

  get stddev() {
    return this.count > 0 ? binding.delaySummary(this.#monitor).stddev : NaN;
  }

  /** How many samples were too long to record. Ours has no such limit. */
  get exceeds() {
    return 0;
  }

  /** @param {number} percent */
  percentile(percent) {
    validateNumber(percent, 'percentile');
    if (!(percent > 0 && percent <= 100)) throw outOfRange('percentile', '> 0 && <= 100', percent);
    return binding.delayPercentile(this.#monitor, percent);
  }

  [INSPECT]() {
    return refuse('printing a whole histogram', 'Print its min, max, mean or percentile(99).');
  }
}

complete(ELDHistogram.prototype, 'histogram');

/** @param {any} options */
function monitorEventLoopDelay(options) {
  validateObject(options, 'options');
  const { resolution = 10, samplePerIteration = false } = options;
  validateBoolean(samplePerIteration, 'options.samplePerIteration');
  validateInteger(resolution, 'options.resolution', 1);
  if (samplePerIteration) refuse('the option samplePerIteration of monitorEventLoopDelay');
  return new ELDHistogram(resolution);
}

module.exports = { monitorEventLoopDelay };
