// Node's `stream/consumers`: all of a stream as one value.
'use strict';

const { Buffer } = require('../buffer');

const { queueMicrotask } = globalThis;

/** @typedef {AsyncIterable<any>} Source */

/**
 * Returns the bytes of each chunk, as a `Blob` takes them.
 * @param {Source} stream
 */
async function collect(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks.map((chunk) => {
    if (ArrayBuffer.isView(chunk)) return Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    return Buffer.from(chunk instanceof ArrayBuffer ? chunk : `${chunk}`);
  });
}

/** @param {Source} stream */
async function arrayBuffer(stream) {
  const parts = await collect(stream);
  // Node joins them by reading a `Blob`, which takes a microtask for each part.
  return new Promise((resolve) => {
    const read = (/** @type {number} */ index) => {
      if (index < parts.length) queueMicrotask(() => read(index + 1));
      else resolve(new Uint8Array(Buffer.concat(parts)).buffer);
    };
    read(0);
  });
}

/** @param {Source} stream */
async function buffer(stream) {
  return Buffer.from(await arrayBuffer(stream));
}

/** @param {Source} stream */
async function bytes(stream) {
  return new Uint8Array(await arrayBuffer(stream));
}

/** @param {Source} stream */
async function text(stream) {
  const decoder = new (require('../encoding').TextDecoder)();
  const pieces = [];
  for await (const chunk of stream) {
    pieces.push(typeof chunk === 'string' ? chunk : decoder.decode(chunk, { stream: true }));
  }
  return pieces.join('') + decoder.decode();
}

/** @param {Source} stream */
async function json(stream) {
  return JSON.parse(await text(stream));
}

module.exports = { arrayBuffer, buffer, bytes, text, json };
