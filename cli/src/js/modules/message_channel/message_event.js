// MessageEvent.
'use strict';

const { Event } = require('../event_target/event');
const { States, defineInterface } = require('../web_interface');

/** @type {States<{ data: unknown, origin: string, lastEventId: string, source: unknown, ports: readonly unknown[] }>} */
const messages = new States('MessageEvent');
const knownPorts = new WeakSet();

/**
 * Returns `value` if it is a port, and throws if not.
 * @param {any} value
 * @param {string} name
 */
function toPort(value, name) {
  if (knownPorts.has(value)) return value;
  const shown = typeof value === 'string' ? `"${value}"` : require('../util/inspect').inspect(value);
  const expected = `Expected eventInitDict.${name} ("${shown}") to be an instance of MessagePort.`;
  throw new TypeError(`MessageEvent constructor: ${expected}`);
}

class MessageEvent extends Event {
  /**
   * @param {string} type
   * @param {any} [options]
   */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw new TypeError('MessageEvent constructor: 1 argument required, but 0 found.');
    super(type, options);
    const { data = null, origin = '', lastEventId = '', source = null, ports = [] } = options ?? {};
    if (Object(ports) !== ports) {
      throw new TypeError(`MessageEvent constructor: eventInitDict.ports (${String(ports)}) is not iterable.`);
    }
    messages.set(this, {
      data,
      origin: `${origin}`,
      lastEventId: `${lastEventId}`,
      source: source === null ? null : toPort(source, 'source'),
      ports: Object.freeze([...ports].map((port, index) => toPort(port, `ports[${index}]`))),
    });
  }

  get data() {
    return messages.of(this).data;
  }

  get origin() {
    return messages.of(this).origin;
  }

  get lastEventId() {
    return messages.of(this).lastEventId;
  }

  get source() {
    return messages.of(this).source;
  }

  get ports() {
    return messages.of(this).ports;
  }
}

defineInterface(MessageEvent);
require('../bindings/properties').complete(MessageEvent.prototype, 'MessageEvent.prototype');

module.exports = { MessageEvent, markAsPort: (/** @type {object} */ port) => knownPorts.add(port) };
