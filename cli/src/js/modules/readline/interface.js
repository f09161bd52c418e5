// What the two kinds of readline interface share. Neither input nor output is ever a terminal here.
'use strict';

const { refuse } = require('../bindings/host');
const { complete } = require('../bindings/properties');
const errors = require('../errors');
const EventEmitter = require('../events');
const { defineHidden, inherit } = require('../stream/base');
const { Listeners } = require('../stream/listeners');
const { LineSplitter } = require('./lines');

const DIALOGUE = Symbol('dialogue');

/** The least time for which a `\n` after a `\r` belongs to the same line ending, in milliseconds. */
const MIN_CRLF_DELAY = 100;
/** How many lines may wait for a `for await` before the input is paused. */
const MAX_WAITING_LINES = 1024;

/** The private state of an interface: its prompt, and who gets the next line. */
class Dialogue {
  lines = new LineSplitter();
  prompt = '> ';
  /** @type {{ answer: Function, usualPrompt: string } | undefined} */
  #question = undefined;
  /** @type {AsyncIterator<string> | undefined} */
  iterator = undefined;

  /** @param {any} owner */
  constructor(owner) {
    this.owner = owner;
  }

  requireOpen() {
    if (this.owner.closed) throw errors.codedError(Error, 'ERR_USE_AFTER_CLOSE', 'readline was closed');
  }

  /** @param {unknown} chunk */
  receive(chunk) {
    if (chunk === undefined) return;
    for (const line of this.lines.split(chunk, this.owner.crlfDelay)) {
      const answer = this.#endQuestion();
      if (answer) answer(line);
      else this.owner.emit('line', line);
    }
  }

  /**
   * Shows `query`, and gives the next line to `answer`. While a question is open, that is only shown again.
   * @param {string} query
   * @param {Function | undefined} answer
   * @param {any} [signal] Withdraws the question, and then calls `onAbort`.
   * @param {() => void} [onAbort]
   */
  ask(query, answer, signal, onAbort) {
    const withdraw = () => {
      if (this.#endQuestion()) this.owner.clearLine();
      onAbort?.();
    };
    const listener = signal && require('../events/waiting').addAbortListener(signal, withdraw);
    this.requireOpen();
    if (!this.#question) {
      const answerOnce = (/** @type {string} */ line) => {
        listener?.[Symbol.dispose]();
        answer?.(line);
      };
      this.#question = { answer: answerOnce, usualPrompt: this.prompt };
      this.owner.setPrompt(query);
    }
    this.owner.prompt();
  }

  /** Returns the callback of the open question, if there is one, and goes back to the usual prompt. */
  #endQuestion() {
    const question = this.#question;
    this.#question = undefined;
    if (question) this.owner.setPrompt(question.usualPrompt);
    return question?.answer;
  }
}

/** @param {any} options */
function validateOptions({ tabSize, escapeCodeTimeout, signal, history, historySize, completer }) {
  if (tabSize !== undefined) errors.validateInteger(tabSize, 'tabSize', 1, 2 ** 32 - 1);
  if (escapeCodeTimeout !== undefined && !Number.isFinite(escapeCodeTimeout)) {
    throw errors.invalidArgValue('input.escapeCodeTimeout', 500);
  }
  if (signal) errors.validateAbortSignal(signal, 'options.signal');
  if (history !== undefined) errors.validateArray(history, 'history');
  if (historySize !== undefined) errors.validateNumber(historySize, 'size', 0);
  if (completer !== undefined && typeof completer !== 'function') throw errors.invalidArgValue('completer', completer);
}

/**
 * Emits the lines of an input stream. It is no class, since programs call its subclass without `new`.
 * @this {any}
 * @param {any[]} args The options, or else the input, the output, the completer and whether it is a terminal.
 */
function BaseInterface(...args) {
  const options = args[0]?.input ? args[0] : { input: args[0], output: args[1], completer: args[2], terminal: args[3] };
  const { input, output, signal } = options;
  validateOptions(options);
  if (options.terminal === undefined ? output?.isTTY : options.terminal) {
    refuse('readline on a terminal', 'Leave out `terminal: true`. Lines are then read as they are from a pipe.');
  }
  /** @type {Function} */ (EventEmitter).call(this);
  const dialogue = new Dialogue(this);
  Object.assign(this, {
    [DIALOGUE]: dialogue,
    escapeCodeTimeout: options.escapeCodeTimeout ?? 500,
    tabSize: options.tabSize ?? 8,
    history: options.history ?? [],
    historyIndex: -1,
    historySize: options.historySize ?? 30,
    line: '',
    output,
    input,
    crlfDelay: Math.max(MIN_CRLF_DELAY, options.crlfDelay || 0),
    completer: options.completer,
    terminal: false,
  });
  if (options.prompt !== undefined) this.setPrompt(options.prompt);

  const listeners = new Listeners();
  listeners.add(input, 'error', (error) => this.emit('error', error));
  listeners.add(input, 'data', (chunk) => dialogue.receive(chunk));
  listeners.add(input, 'end', () => {
    // As in Node, a last line without an ending answers no question.
    if (dialogue.lines.rest !== '') this.emit('line', dialogue.lines.rest);
    this.close();
  });
  this.once('close', () => listeners.removeAll());
  const close = () => this.close();
  if (signal?.aborted) process.nextTick(close);
  else if (signal) this.once('close', require('../events/waiting').addAbortListener(signal, close)[Symbol.dispose]);
  input.resume();
}

inherit(BaseInterface, EventEmitter);

defineHidden(BaseInterface.prototype, {
  get columns() {
    return this.output?.columns || Infinity;
  },

  /** @param {string} prompt */
  setPrompt(prompt) {
    this[DIALOGUE].prompt = prompt;
  },

  getPrompt() {
    return this[DIALOGUE].prompt;
  },

  prompt() {
    if (this.paused) this.resume();
    this._writeToOutput(this[DIALOGUE].prompt);
  },

  /**
   * Writes to any output. Programs replace this to hide a password.
   * @param {unknown} text
   */
  _writeToOutput(text) {
    errors.validateString(text, 'stringToWrite');
    this.output?.write(text);
  },

  close() {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    this.emit('close');
  },

  pause() {
    this[DIALOGUE].requireOpen();
    if (this.paused) return undefined;
    this.input.pause();
    this.paused = true;
    this.emit('pause');
    return this;
  },

  resume() {
    this[DIALOGUE].requireOpen();
    if (!this.paused) return undefined;
    this.input.resume();
    this.paused = false;
    this.emit('resume');
    return this;
  },

  /**
   * Takes `chunk` as if the input had given it.
   * @param {unknown} chunk
   */
  write(chunk) {
    this[DIALOGUE].requireOpen();
    if (this.paused) this.resume();
    this[DIALOGUE].receive(chunk);
  },

  clearLine() {
    this._writeToOutput('\r\n');
    this.line = '';
    this.cursor = 0;
  },

  [Symbol.asyncIterator]() {
    const { FIRST_ARGUMENT } = require('../events/symbols');
    const options = { close: ['close'], highWaterMark: MAX_WAITING_LINES, [FIRST_ARGUMENT]: true };
    this[DIALOGUE].iterator ??= /** @type {any} */ (EventEmitter).on(this, 'line', options);
    return this[DIALOGUE].iterator;
  },

  [Symbol.dispose]() {
    this.close();
  },

  [Symbol.for('nodejs.util.inspect.custom')]() {
    refuse('printing a readline interface', 'Node shows its private fields there. Print one of its properties.');
  },
});

complete(BaseInterface.prototype, 'readline');

/**
 * Asks a question, and returns a promise of the answer.
 * @this {any}
 * @param {string} query
 * @param {any} [options]
 * @returns {Promise<string>}
 */
function question(query, options) {
  return new Promise((resolve, reject) => {
    const signal = options?.signal || undefined;
    errors.validateAbortSignal(signal, 'options.signal');
    const abort = () => reject(require('../stream/errors').abortedBy(signal));
    if (signal?.aborted) abort();
    else this[DIALOGUE].ask(query, resolve, signal, abort);
  });
}

module.exports = { BaseInterface, DIALOGUE, question };
