// Node's `worker_threads`, as the main thread sees it: ports, but no workers.
'use strict';

const { BroadcastChannel } = require('./message_channel/broadcast');
const { MessageChannel, MessagePort, receiveMessageOnPort } = require('./message_channel/port');
const { uncloneable, untransferable } = require('./structured_clone');

const environmentData = new Map();

module.exports = {
  isInternalThread: false,
  isMainThread: true,
  MessagePort,
  MessageChannel,
  /** @param {any} value */
  markAsUncloneable(value) {
    if (Object(value) === value) uncloneable.add(value);
  },
  /** @param {any} value */
  markAsUntransferable(value) {
    if (Object(value) === value) untransferable.add(value);
  },
  /** @param {any} value */
  isMarkedAsUntransferable: (value) => untransferable.has(value),
  receiveMessageOnPort,
  resourceLimits: {},
  threadId: 0,
  threadName: '',
  SHARE_ENV: Symbol.for('nodejs.worker_threads.SHARE_ENV'),
  parentPort: null,
  workerData: null,
  BroadcastChannel,
  /** @type {(key: unknown, value: unknown) => void} */
  setEnvironmentData(key, value) {
    if (value === undefined) environmentData.delete(key);
    else environmentData.set(key, value);
  },
  /** @param {unknown} key */
  getEnvironmentData: (key) => environmentData.get(key),
};
