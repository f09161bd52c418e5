// Random conversations between a client and a server, and a digest of what each prints.
// To record them again: `node random.js 300 > random.out`. To see one: `node random.js 'PROGRAM'`.
const { AsyncLocalStorage } = require('async_hooks');
const net = require('net');

const EVENTS = ['start', 'start', 'connect', 'data', 'end', 'finish', 'drain'];
const DELAYS = ['now', 'now', 'now', 'tick', 'microtask', 'immediate', 'later'];
const ACTIONS = ['write', 'write', 'send', 'send', 'end', 'end', 'finish', 'listen', 'listen', 'listen', 'pause',
  'resume', 'cork', 'uncork', 'destroy', 'soon'];
const TURNS = 30;

// A program is `half-open` or `full`, and then steps such as `client.connect.tick.write`.
function generate(seed) {
  const pick = (list) => list[(seed = (seed * 48271) % 2147483647) % list.length];
  const step = () => [['client', 'server'], EVENTS, DELAYS, ACTIONS].map(pick).join('.');
  return [pick(['half-open', 'full']), ...Array.from({ length: pick([6, 9, 12, 16]) }, step)].join(' ');
}

function run(program, done) {
  const [mode, ...steps] = program.split(' ');
  const [storage, lines, sockets] = [new AsyncLocalStorage(), [], []];
  const log = (text) => lines.push(`${text} [${storage.getStore() ?? '-'}]`);
  const mark = (text) => {
    log(text);
    process.nextTick(() => log(`  tick after ${text}`));
    queueMicrotask(() => log(`  microtask after ${text}`));
    setImmediate(() => log(`  immediate after ${text}`));
  };
  const outcome = (what) => (error) => mark(`${what} ${error ? 'failed' : 'ok'}`);
  const later = (turns, callback) => (turns ? setImmediate(() => later(turns - 1, callback)) : callback());

  function play(side, socket) {
    sockets.push(socket);
    const fired = new Set();
    const fire = (event) => {
      if (fired.has(event)) return;
      fired.add(event);
      steps.forEach((step, number) => {
        const [who, when, delay, action] = step.split('.');
        if (who !== side || when !== event) return;
        const act = () => storage.run(step, () => actions[action](`<${number}>`));
        const delays = { now: act, tick: () => process.nextTick(act), microtask: () => queueMicrotask(act) };
        (delays[delay] ?? (() => later(delay === 'later' ? 4 : 1, act)))();
      });
    };
    const actions = {
      write: (text) => log(`${side} write ${socket.write(text)}`),
      send: (text) => log(`${side} send ${socket.write(text, outcome(`${side} sent ${text}`))}`),
      end: () => socket.end(),
      // Node would never call back for a destroyed socket.
      finish: (text) => socket.destroyed || socket.end(outcome(`${side} ended ${text}`)),
      listen: () => socket.on('data', (bytes) => (mark(`${side} data ${bytes}`), fire('data'))),
      soon: () => socket.destroySoon(),
    };
    for (const name of ['pause', 'resume', 'cork', 'uncork', 'destroy']) actions[name] = () => socket[name]();
    for (const event of ['connect', 'end', 'finish', 'drain']) socket.on(event, () => (mark(`${side} ${event}`), fire(event)));
    socket.on('error', () => mark(`${side} error`)).on('close', (failed) => mark(`${side} close ${failed}`));
    fire('start');
  }

  const options = { allowHalfOpen: mode === 'half-open', highWaterMark: 6, noDelay: true };
  const server = net.createServer(options, (socket) => play('server', socket));
  server.listen(0, '127.0.0.1', () =>
    setImmediate(() => {
      storage.run('client', () => play('client', net.connect({ host: '127.0.0.1', port: server.address().port, ...options })));
      later(TURNS, () => {
        // Which of two ready sockets comes first is up to the kernel, so each side has its own transcript.
        const of = (side) => lines.filter((line) => line.includes(`${side} `));
        const output = [...of('client'), ...of('server')].join('\n');
        sockets.forEach((socket) => socket.destroy());
        server.close(() => done(output));
      });
    }),
  );
}

// FNV-1a.
const digest = (text) => Buffer.from(text).reduce((hash, byte) => Math.imul(hash ^ byte, 16777619) >>> 0, 2166136261);

if (Number(process.argv[2])) {
  const record = (count) => {
    const program = generate(count * 7919 + 1);
    run(program, (output) => {
      console.log(`${digest(output)} ${program}`);
      if (count > 1) record(count - 1);
    });
  };
  record(Number(process.argv[2]));
} else {
  run(process.argv[2], console.log);
}
