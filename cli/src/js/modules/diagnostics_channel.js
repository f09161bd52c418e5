// `node:diagnostics_channel`, as long as nothing subscribes. Libraries publish to it whether or not anyone listens.
'use strict';

const { refuse } = require('./bindings/host');
const { complete } = require('./bindings/properties');

/** @type {(context: unknown, fn: Function, thisArg: unknown, ...args: unknown[]) => any} */
const run = (context, fn, thisArg, ...args) => Reflect.apply(fn, thisArg, args);
const subscribe = () => refuse('subscribing to a diagnostics channel', 'an EventEmitter can stand in for it');

class Channel {
  /** @param {string | symbol} name */
  constructor(name) {
    Object.assign(this, { _subscribers: undefined, _stores: undefined, name, _index: undefined });
  }

  get hasSubscribers() {
    return false;
  }

  publish() {}
}
Object.assign(Channel.prototype, { subscribe, runStores: run });
complete(Channel.prototype, 'node:diagnostics_channel.Channel.prototype');

/** @type {Map<unknown, Channel>} */
const channels = new Map();

/** @param {unknown} name */
function channel(name) {
  if (typeof name !== 'string' && typeof name !== 'symbol') {
    throw require('./errors').invalidArgType('channel', ['string', 'symbol'], name);
  }
  if (!channels.has(name)) channels.set(name, new Channel(name));
  return channels.get(name);
}

/** @param {unknown} name */
function tracingChannel(name) {
  if (typeof name !== 'string') refuse('a tracing channel that is made of other channels');
  const events = ['start', 'end', 'asyncStart', 'asyncEnd', 'error'];
  /** @type {(fn: Function, context: unknown, thisArg: unknown, ...args: unknown[]) => any} */
  const traceSync = (fn, context, thisArg, ...args) => run(context, fn, thisArg, ...args);
  return require('./opaque').createOpaque('this use of a tracing channel', {
    ...Object.fromEntries(events.map((event) => [event, channel(`tracing:${name}:${event}`)])),
    hasSubscribers: false,
    subscribe,
    traceSync,
    /** @type {typeof traceSync} */
    tracePromise(...args) {
      const result = traceSync(...args);
      return typeof result?.then === 'function' ? result : refuse('`tracePromise` of a function that gives no promise');
    },
    /** @type {(fn: Function, position: number, context: unknown, thisArg: unknown, ...args: unknown[]) => unknown} */
    traceCallback: (fn, position, ...rest) => traceSync(fn, ...rest),
  });
}

module.exports = { channel, hasSubscribers: () => false, subscribe, tracingChannel, Channel };
