// The global `process`, which is also `node:process`. It starts with only a native `nextTick`, and this adds the rest.
'use strict';

const host = require('../bindings/host');
const binding = require('../bindings/process');
const { complete, defineLazily, defineLazyGetter } = require('../bindings/properties');
const EventEmitter = require('../events');
const { LISTENERS_CHANGED } = require('../events/symbols');
const { getExitCode, setExitCode, updateRelays } = require('./events');
const { EXECUTABLE } = require('./executable');

const { process } = binding;

/** The Node whose behaviour the engine has. */
const VERSION = '26.10.0';
/** How long the machine has been up when a run starts. Like the process ids, it is made up so that runs repeat. */
const BOOT_AGE_NS = 86_400_000_000_000n;
/** The permissions that a new file does not get. */
const UMASK = 0o022;
const NS_PER_SECOND = 1_000_000_000n;

const errors = () => require('../errors');
const nanoseconds = () => BOOT_AGE_NS + BigInt(Math.round(host.now() * 1e6));

/**
 * Returns the seconds and nanoseconds since the machine started, or since an earlier result.
 * @param {[number, number]} [earlier]
 */
function hrtime(earlier) {
  if (earlier !== undefined) {
    errors().validateArray(earlier, 'time');
    if (earlier.length !== 2) throw errors().outOfRange('time', '2', earlier.length);
  }
  const now = nanoseconds();
  const seconds = Number(now / NS_PER_SECOND) - (earlier?.[0] ?? 0);
  const rest = Number(now % NS_PER_SECOND) - (earlier?.[1] ?? 0);
  return rest < 0 ? [seconds - 1, rest + 1e9] : [seconds, rest];
}
hrtime.bigint = nanoseconds;

/**
 * Calls the `ref` or `unref` of anything that has one.
 * @param {any} handle
 * @param {'ref' | 'unref'} name
 */
function callRef(handle, name) {
  const method = handle?.[Symbol.for(`nodejs.${name}`)] ?? handle?.[name];
  if (typeof method === 'function') method.call(handle);
}

/** @param {1 | 2} descriptor */
function openOutput(descriptor) {
  const { createOutput, forConsole } = require('./output');
  const output = createOutput(descriptor);
  binding.openOutput(descriptor);
  require('../bindings/console').setStream(descriptor, forConsole(output));
  return output;
}

const members = {
  version: `v${VERSION}`,
  versions: { node: VERSION, uv: '1.52.1', v8: '14.6.202.34-node.34' },
  arch: 'x64',
  platform: 'linux',
  release: { name: 'node' },
  domain: null,
  _exiting: false,
  title: 'node',
  argv: [EXECUTABLE, binding.mainFile()],
  argv0: 'node',
  execArgv: [],
  execPath: EXECUTABLE,
  pid: 4242,
  ppid: 4241,
  hrtime,
  uptime: () => host.now() / 1000,
  cwd: binding.cwd,
  getActiveResourcesInfo: () => binding.activeResources(),
  /** @param {unknown} handle */
  ref: (handle) => callRef(handle, 'ref'),
  /** @param {unknown} handle */
  unref: (handle) => callRef(handle, 'unref'),
  hasUncaughtExceptionCaptureCallback: () => false,

  /** @param {unknown} [mask] */
  umask: (mask = UMASK) => (mask === UMASK ? UMASK : host.refuse('changing `process.umask`')),

  /** @param {string} directory */
  chdir(directory) {
    errors().validateString(directory, 'directory');
    require('../fs/calls').call('chdir', [binding.cwd(), directory], () => require('../bindings/fs').chdir(directory));
  },

  /** @param {string} id */
  getBuiltinModule(id) {
    errors().validateString(id, 'id');
    return require('../loader/resolve').isBuiltin(id) ? require('../bindings/loader').createRequire('/')(id) : undefined;
  },

  /** @param {unknown} [code] */
  exit(code) {
    if (arguments.length > 0) setExitCode(code);
    binding.exit(getExitCode() ?? 0);
  },

  /** @type {(warning: unknown, typeOrOptions?: unknown, code?: unknown) => void} */
  emitWarning(warning, typeOrOptions, code) {
    require('./warning').emitWarning(process, warning, typeOrOptions, code);
  },
};

/** The standard streams, which are made when they are first read. */
const streams = {
  stdout: () => openOutput(1),
  stderr: () => openOutput(2),
  stdin: () => require('../stream/stdin').createStdin(),
};

// Node's process has a class of its own, with a small letter.
const Class = Object.defineProperty(function () {}, 'name', { value: 'process' });
Object.setPrototypeOf(Class.prototype, EventEmitter.prototype);
Object.setPrototypeOf(process, Class.prototype);
EventEmitter.call(process);
Object.assign(process, members);

Object.defineProperties(process, {
  exitCode: { get: getExitCode, set: setExitCode, enumerable: true },
  [Symbol.toStringTag]: { value: 'process', writable: true, configurable: true },
});
defineLazily(process, 'mainModule', () => require('../bindings/loader').createRequire('/').main);
defineLazily(process, 'env', () => require('./env'));
for (const [name, make] of Object.entries(streams)) defineLazyGetter(process, name, make);

process.on('warning', function onWarning(/** @type {unknown} */ warning) {
  require('./warning').printWarning(process, warning);
});
Class.prototype[LISTENERS_CHANGED] = updateRelays;

complete(process.versions, 'process.versions');
complete(process.release, 'process.release');

module.exports = process;
