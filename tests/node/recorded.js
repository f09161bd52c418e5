// What the programs that are recorded on Node share. recorded.rs is its twin.
const { AsyncLocalStorage, createHook } = require('async_hooks');
const { execFileSync } = require('child_process');

const storage = new AsyncLocalStorage();
const lines = [];
const log = (text) => lines.push(`${text} [${storage.getStore() ?? '-'}]`);
// What follows an event shows how many ticks and iterations lie before the next one.
const mark = (text) => {
  log(text);
  process.nextTick(() => {
    log(`  tick after ${text}`);
    process.nextTick(() => log(`  second tick after ${text}`));
  });
  queueMicrotask(() => log(`  microtask after ${text}`));
  setImmediate(() => log(`  immediate after ${text}`));
};

const logHooks = () => {
  // Node would make this handle when the first socket is destroyed.
  process.stderr;
  const kinds = new Map();
  const note = (what) => (id) => kinds.has(id) && lines.push(`${what} ${kinds.get(id)}`);
  createHook({
    init(id, kind, trigger) {
      if (!/WRAP$|^(FS|FILE|STAT|WORKER)/.test(kind)) return;
      kinds.set(id, `${kind}#${kinds.size}`);
      lines.push(`init ${kinds.get(id)} by ${kinds.get(trigger) ?? 'other'}`);
    },
    before: note('before'),
    after: note('after'),
  }).enable();
};

// Runs each program in a process of its own, and prints its lines under its name.
const record = (programs) => {
  const [node, file, chosen] = process.argv;
  if (chosen) {
    process.on('exit', () => console.log(lines.join('\n')));
    programs[chosen]();
  } else {
    for (const name in programs) console.log(`# ${name}\n${execFileSync(node, [file, name])}`);
  }
};

module.exports = { storage, log, mark, logHooks, record };
