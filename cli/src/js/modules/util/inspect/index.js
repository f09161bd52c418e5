'use strict';
// `util.inspect`: its options, and the walk through a value. `shapes` says how each kind of object looks, and `layout`
// where lines break. What few programs print is in files that load on demand, since every run pays for this one.

const { kindOf, refuseIfPlaceholder } = require('../../bindings/types');
const { layOut } = require('./layout');
const { formatKey, formatPrimitive } = require('./primitives');
const { describe, label } = require('./shapes');

/** @typedef {(text: string, style: string) => string} Stylize */
/** @typedef {typeof defaultOptions & { stylize: Stylize }} Options */

const custom = Symbol.for('nodejs.util.inspect.custom');

const defaultOptions = Object.seal({
  showHidden: false,
  depth: /** @type {number | null} */ (2),
  colors: false,
  customInspect: true,
  showProxy: false,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: /** @type {number | boolean} */ (3),
  sorted: /** @type {boolean | ((a: string, b: string) => number)} */ (false),
  getters: /** @type {boolean | 'get' | 'set'} */ (false),
  numericSeparator: false,
});

/** @type {Stylize} */
const unstyled = (text) => text;

/** The state of one call of `inspect`. A `level` counts the objects round a value. */
class Inspector {
  /** @param {Options} options */
  constructor(options) {
    this.options = options;
    this.style = options.stylize;
    /** The column at which the lines of the current value start. */
    this.indent = 0;
    /** The level of the contents that were begun last. It tells how deeply the current object is nested inside. */
    this.lastLevel = 0;
    /** @type {object[]} The objects that are being printed, outermost first. */
    this.ancestors = [];
    /** @type {object[]} The objects that contain themselves, in the order of their numbers. */
    this.circular = [];
  }

  /** @param {number} level */
  isTooDeep(level) {
    return this.options.depth !== null && level > this.options.depth;
  }

  /**
   * Moves every line of a text but the first to the current column.
   * @param {string} text
   */
  indented(text) {
    return this.indent === 0 ? text : text.replaceAll('\n', `\n${' '.repeat(this.indent)}`);
  }

  /**
   * Formats any value.
   * @param {any} value
   * @param {number} level
   * @returns {string}
   */
  value(value, level) {
    const kind = kindOf(value);
    if (kind === undefined) return formatPrimitive(value, this.options, this.indent);
    if (kind === 'Proxy') return require('./proxy').formatProxy(this, value, level);
    return this.customText(value, value, level) ?? this.circularText(value) ?? this.object(value, level);
  }

  /**
   * Formats a value that stands inside another, and so further to the right.
   * @param {unknown} value
   * @param {number} level
   */
  inner(value, level, columns = 2) {
    this.indent += columns;
    try {
      return this.value(value, level);
    } finally {
      this.indent -= columns;
    }
  }

  /**
   * Returns what an object's `inspect.custom` method makes of it, if it has one that has something to say.
   * @param {any} object
   * @param {object} receiver The object, or the proxy in front of it.
   * @param {number} level
   */
  customText(object, receiver, level) {
    const { customInspect, depth } = this.options;
    const method = customInspect && object[custom];
    if (typeof method !== 'function' || method === inspect) return undefined;
    // A prototype's method is meant for its instances.
    if (Object.getOwnPropertyDescriptor(object, 'constructor')?.value?.prototype === object) return undefined;
    const depthLeft = depth === null ? null : depth - level;
    const result = Reflect.apply(method, receiver, [depthLeft, { ...this.options }, inspect]);
    if (result === receiver) return undefined;
    return typeof result === 'string' ? this.indented(result) : this.value(result, level);
  }

  /**
   * Returns the reference to an object, if this is its own inside.
   * @param {object} object
   */
  circularText(object) {
    if (!this.ancestors.includes(object)) return undefined;
    if (!this.circular.includes(object)) this.circular.push(object);
    return this.style(`[Circular *${this.circular.indexOf(object) + 1}]`, 'special');
  }

  /**
   * Formats an object with its contents.
   * @param {object} object
   * @param {number} level
   */
  object(object, level) {
    refuseIfPlaceholder(object);
    const shape = describe(this, object, level);
    if (shape.bare !== undefined && shape.keys.length + shape.inherited.length === 0) return shape.bare;
    if (this.isTooDeep(level)) {
      return shape.summary ?? this.style(shape.name === null ? label(shape) : `[${label(shape)}]`, 'special');
    }

    this.lastLevel = level + 1;
    this.ancestors.push(object);
    let entries;
    try {
      entries = shape.items?.(level + 1) ?? [];
      for (const key of shape.keys) entries.push(this.property(object, key, level + 1, shape.isList));
      entries.push(...shape.inherited);
    } catch (error) {
      if (!require('../stack_overflow').isStackOverflow(error)) throw error;
      const text = `[${label(shape)}: Inspection interrupted prematurely. Maximum call stack size exceeded.]`;
      return this.style(text, 'special');
    } finally {
      this.ancestors.pop();
    }

    const { compact, sorted } = this.options;
    const number = this.circular.indexOf(object) + 1;
    if (number > 0) {
      const mark = this.style(`<ref *${number}>`, 'special');
      if (compact === true) shape.open = `${mark} ${shape.open}`;
      else shape.head = shape.head === '' ? mark : `${mark} ${shape.head}`;
    }
    if (sorted) {
      // A list's items keep their places.
      const movable = entries.splice(shape.isList ? entries.length - shape.keys.length : 0);
      entries = entries.concat(movable.sort(sorted === true ? undefined : sorted));
    }
    return layOut(this, entries, shape, level + 1);
  }

  /**
   * Formats an own property as `key: value`.
   * @param {object} holder
   * @param {string | symbol} key
   * @param {number} level
   * @param {boolean} [isInList]
   * @param {object} [receiver] What a getter is called on.
   */
  property(holder, key, level, isInList = false, receiver = holder) {
    const descriptor = Object.getOwnPropertyDescriptor(holder, key) ?? { enumerable: true };
    const name = descriptor.enumerable ? formatKey(key, this.style) : `[${formatKey(key, this.style)}]`;
    const { compact, breakLength, colors } = this.options;
    if (compact !== true || isInList || descriptor.value === undefined) {
      return `${name}: ${this.content(descriptor, receiver, level)}`;
    }
    const text = this.inner(descriptor.value, level, 3);
    const isWide = require('../width').widthOf(text, colors) > breakLength;
    return `${name}:${isWide ? `\n${' '.repeat(this.indent + 3)}` : ' '}${text}`;
  }

  /**
   * Formats what a property holds: a value, or accessors.
   * @param {PropertyDescriptor} descriptor
   * @param {object} receiver
   * @param {number} level
   * @returns {string}
   */
  content(descriptor, receiver, level) {
    const { value } = descriptor;
    if (value !== undefined || !(descriptor.get || descriptor.set)) return this.inner(value, level);
    return require('./hidden').formatAccessors(this, descriptor, receiver, level);
  }
}

/**
 * Returns a value as text for a programmer to read.
 * @param {unknown} value
 * @param {any} [given] The options. The old form is `inspect(value, showHidden, depth, colors)`.
 * @param {...any} rest
 * @returns {string}
 */
function inspect(value, given, ...rest) {
  const options = { stylize: unstyled, ...defaultOptions };
  if (rest[0] !== undefined) options.depth = rest[0];
  if (rest[1] !== undefined) options.colors = rest[1];
  Object.assign(options, typeof given === 'boolean' ? { showHidden: given } : given);
  if (options.colors) options.stylize = require('./colors').stylize;
  if (options.maxArrayLength === null) options.maxArrayLength = Infinity;
  if (options.maxStringLength === null) options.maxStringLength = Infinity;
  return new Inspector(options).value(value, 0);
}

inspect.custom = custom;
Object.defineProperty(inspect, 'defaultOptions', {
  get: () => defaultOptions,
  set(options) {
    require('../../errors').validateObject(options, 'options');
    Object.assign(defaultOptions, options);
  },
});
for (const table of /** @type {const} */ (['colors', 'styles'])) {
  Object.defineProperty(inspect, table, {
    get: () => require('./colors').tables[table],
    set: (value) => (require('./colors').tables[table] = value),
    enumerable: true,
    configurable: true,
  });
}

module.exports = { Inspector, defaultOptions, inspect };
