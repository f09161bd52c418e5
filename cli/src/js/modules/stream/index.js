// Node's `stream`. Each part is loaded when it is first asked for, so a plain `Readable` costs no `pipeline`.
'use strict';

const { defineLazily, defineLazyGetter } = require('../bindings/properties');
const { Stream } = require('./base');

/** @type {Record<string, () => unknown>} */
const parts = {
  isDestroyed: () => require('./status').isDestroyed,
  isDisturbed: () => require('./status').isDisturbed,
  isErrored: () => require('./status').isErrored,
  isReadable: () => require('./status').isReadable,
  isWritable: () => require('./status').isWritable,
  Readable: () => require('./readable').Readable,
  Writable: () => require('./writable').Writable,
  Duplex: () => require('./duplex').Duplex,
  Transform: () => require('./transform').Transform,
  PassThrough: () => require('./transform').PassThrough,
  duplexPair: () => require('./duplex').duplexPair,
  pipeline: () => require('./pipeline').pipeline,
  addAbortSignal: () => require('./destroying').addAbortSignal,
  finished: () => require('./finished').finished,
  destroy: () => require('./destroying').destroy,
  compose: () => require('./compose').compose,
  setDefaultHighWaterMark: () => require('./side').setDefaultHighWaterMark,
  getDefaultHighWaterMark: () => require('./side').getDefaultHighWaterMark,
  Stream: () => Stream,
  _isArrayBufferView: () => ArrayBuffer.isView,
  _isUint8Array: () => require('../util/types').isUint8Array,
  _uint8ArrayToBuffer: () => require('./side').asBuffer,
};

for (const [name, load] of Object.entries(parts)) defineLazily(Stream, name, load);
defineLazyGetter(Stream, 'promises', () => require('./promises'));

module.exports = /** @type {any} */ (Stream);
