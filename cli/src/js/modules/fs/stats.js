// `Stats` and `Dirent`, which describe a file.
'use strict';

const { complete } = require('../bindings/properties');
const { TYPE } = require('./calls');
const { notConstructible } = require('../opaque');

const FIELDS = ['dev', 'mode', 'nlink', 'uid', 'gid', 'rdev', 'blksize', 'ino', 'size', 'blocks'];
const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'];
/** Where Node keeps the nanoseconds of each time, which shows when it is printed. */
const NANOSECONDS = ['partialAtimeNs', 'partialMtimeNs', 'partialCtimeNs', 'kPartialBirthtimeNs'].map((name) => Symbol(name));

/** The test for each type of file, in the order of the numbers that a `Dirent` has for them, from 1. */
const TESTS = Object.entries({
  isFile: TYPE.FILE,
  isDirectory: TYPE.DIRECTORY,
  isSymbolicLink: TYPE.LINK,
  isFIFO: TYPE.FIFO,
  isSocket: TYPE.SOCKET,
  isCharacterDevice: TYPE.CHARACTER,
  isBlockDevice: TYPE.BLOCK,
});

const DIRENT_TYPE = Symbol('type');

class StatsBase {}
class Stats extends StatsBase {}
class BigIntStats extends StatsBase {}

/** An entry of a directory. */
class Dirent {
  /**
   * @param {unknown} name
   * @param {number} type
   * @param {string} parentPath
   */
  constructor(name, type, parentPath) {
    this.name = name;
    this.parentPath = parentPath;
    Reflect.set(this, DIRENT_TYPE, type);
  }
}

TESTS.forEach(([test, type], index) => {
  Reflect.set(StatsBase.prototype, test, /** @this {any} */ function () {
    return (Number(this.mode) & TYPE.MASK) === type;
  });
  Object.defineProperty(Dirent.prototype, test, {
    value() {
      return this[DIRENT_TYPE] === index + 1;
    },
    writable: true,
    configurable: true,
  });
});

// A date is made when it is first read, and is an ordinary property from then on.
for (const time of TIMES) {
  Object.defineProperty(StatsBase.prototype, time, {
    enumerable: true,
    configurable: true,
    get() {
      return (this[time] = new Date(Math.round(Number(this[`${time}Ms`]))));
    },
    set(value) {
      Object.defineProperty(this, time, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}
complete(StatsBase.prototype, 'node:fs.Stats.prototype');

/**
 * Makes the `Stats` for the fields that the binding gives.
 * @param {number[]} fields
 * @param {boolean} bigint
 */
function makeStats(fields, bigint) {
  /** @type {any} */
  const stats = bigint ? new BigIntStats() : new Stats();
  const names = [...FIELDS, ...TIMES.map((time) => `${time}Ms`)];
  names.forEach((name, index) => {
    stats[name] = bigint ? BigInt(Math.floor(fields[index])) : fields[index];
  });
  fields.slice(FIELDS.length).forEach((ms, index) => {
    const seconds = Math.floor(ms / 1000);
    const nanoseconds = Math.round((ms - seconds * 1000) * 1e6);
    if (bigint) stats[`${TIMES[index]}Ns`] = BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds);
    else stats[NANOSECONDS[index]] = nanoseconds;
  });
  return stats;
}

/** @type {(name: unknown, type: number | undefined, parentPath: string) => Dirent} */
const makeDirent = (name, type, parentPath) =>
  new Dirent(name, TESTS.findIndex(([, bits]) => bits === type) + 1, parentPath);

module.exports = { Dirent, Stats: notConstructible(Stats), makeDirent, makeStats };
