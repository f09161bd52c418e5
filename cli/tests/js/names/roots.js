// The objects from which every name of Node's is reached, each with what node.txt calls it and the code that gives it.
const { builtinModules } = require('node:module');

const INSTANCES = {
  'process.stdout': 'process.stdout',
  'process.stdin': 'process.stdin',
  'process.versions': 'process.versions',
  'process.release': 'process.release',
  module: 'module',
  require: 'require',
  'require.resolve': 'require.resolve',
  Timeout: 'setTimeout(() => {})',
  Immediate: 'setImmediate(() => {})',
  port: 'new MessageChannel().port1',
  signal: 'new AbortController().signal',
  AsyncHook: "require('async_hooks').createHook({})",
  histogram: "require('perf_hooks').monitorEventLoopDelay()",
  scheduler: "require('timers/promises').scheduler",
  hash: "require('crypto').createHash('md5')",
  hmac: "require('crypto').createHmac('md5', '')",
  stats: "require('fs').statSync('.')",
  dir: "require('fs').opendirSync('.')",
  readStream: "require('fs').createReadStream(__filename)",
  FileHandle: "await require('fs').promises.open(__filename)",
  readline: "require('readline').createInterface(new (require('stream').PassThrough)())",
  duplex: "new (require('stream').Duplex)()",
  emitter: "new (require('events'))()",
  error: 'new Error()',
  TypedArray: 'Object.getPrototypeOf(Uint8Array)',
  bytes: 'new Uint8Array()',
  iterator: '[].values()',
  generator: '(function* () {})()',
  asyncGenerator: '(async function* () {})()',
};

// Loading `domain` changes every emitter, and `repl` loads it. `sys` is another name of `util`.
const isListed = (name) => !/^(_|domain|repl|sys)/.test(name);
const modules = builtinModules.map((name) => name.replace('node:', '')).filter(isListed);

module.exports = {
  MODULES: Object.fromEntries(modules.map((name) => [`node:${name}`, `require('node:${name}')`])),
  INSTANCES,
  // The array keeps a promise, or anything with a `then`, from being awaited.
  evaluate: (code) => eval(`(async () => [${code}])()`),
};
