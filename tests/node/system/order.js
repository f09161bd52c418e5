// The programs of order.rs, for Node. To record them again: `node order.js > order.out`.
const { spawn, exec, execFile } = require('child_process');
const dgram = require('dgram');
const dns = require('dns');
const fs = require('fs');
const { storage, log, mark, logHooks, record } = require('../recorded.js');

const within = (context, code) => storage.run(context, code);
const outcome = (what) => (error, value) => mark(`${what} ${error ? error.code : (value ?? 'ok')}`);
const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

// Holds the loop until the child is gone, so that all that it did is found by one poll.
const awaitDeath = (child) => {
  while (!fs.readFileSync(`/proc/${child.pid}/stat`, 'latin1').includes(') Z ')) pause(1);
  pause(50);
  return child;
};
const watch = (child) => {
  child.on('spawn', () => mark('spawn')).on('error', (error) => mark(`error ${error.code}`));
  for (const event of ['exit', 'close']) child.on(event, (code, signal) => mark(`${event} ${signal ?? code}`));
  child.stdio.forEach((socket, fd) => {
    for (const event of ['end', 'finish', 'close']) socket?.on(event, () => mark(`${fd} ${event}`));
  });
  return child;
};
const read = (child, fd) => child.stdio[fd].on('data', (bytes) => mark(`${fd} data ${bytes}`));
const shell = (script, options) => within('parent', () => watch(spawn('sh', ['-c', script], options)));
const sleeper = (options) => shell('exec sleep 300', { stdio: 'ignore', ...options });
const report = (error, stdout, stderr) => {
  const cause = error && (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER' ? 'overflow' : (error.signal ?? error.code));
  mark(`done ${cause ?? 'ok'} ${stdout}/${stderr}`);
};

const socket = (name) =>
  within(name, () => {
    const socket = dgram.createSocket('udp4');
    for (const event of ['listening', 'connect', 'close']) socket.on(event, () => mark(`${name} ${event}`));
    socket.on('error', (error) => mark(`${name} error ${error.code}`));
    return socket.on('message', (bytes) => mark(`${name} message ${bytes}`));
  });
const serve = (then) => {
  const server = socket('server');
  within('binder', () => server.bind(0, '127.0.0.1', () => (mark('bound ok'), then(server, server.address().port))));
};

record({
  child_prints_and_exits: () => {
    const child = shell('printf out; printf err >&2; exit 3');
    within('reader', () => (read(child, 1), read(child, 2)));
    mark('called');
    awaitDeath(child);
  },
  child_output_is_not_read: () => awaitDeath(shell('printf out')),
  child_output_is_paused: () => {
    const child = shell('printf out', { stdio: ['ignore', 'pipe', 'ignore'] });
    read(child, 1).pause();
    awaitDeath(child);
  },
  child_reads_its_input: () => {
    const child = shell('head -c 4', { stdio: ['pipe', 'pipe', 'ignore'] });
    read(child, 1);
    within('writer', () => child.stdin.write('ping', outcome('wrote')));
    awaitDeath(child);
  },
  child_has_a_fourth_pipe: () => {
    const child = shell('printf extra >&3', { stdio: ['ignore', 'ignore', 'ignore', 'pipe'] });
    read(child, 3);
    awaitDeath(child);
  },
  child_is_missing: () => within('parent', () => (watch(spawn('/no/such/program', { stdio: ['pipe', 'pipe', 'ignore'] })), mark('called'))),
  child_is_missing_with_no_pipes: () => within('parent', () => watch(spawn('/no/such/program', { stdio: 'ignore' }))),
  child_is_killed: () => {
    const child = sleeper();
    within('killer', () => log(`kill ${child.kill('SIGINT')} ${child.killed}`));
    awaitDeath(child).on('exit', () => log(`kill ${child.kill()}`));
  },
  child_times_out: () => sleeper({ timeout: 20, killSignal: 'SIGKILL' }).removeAllListeners('spawn'),
  child_is_aborted: () => {
    const controller = new AbortController();
    const child = sleeper({ signal: controller.signal });
    setImmediate(() => within('aborter', () => (controller.abort(), mark('aborted'), awaitDeath(child))));
  },
  child_was_aborted_before: () => {
    const child = sleeper({ signal: AbortSignal.abort() });
    child.on('error', () => awaitDeath(child));
  },
  exec_succeeds: () => awaitDeath(within('caller', () => watch(exec('printf out; printf err >&2', report)))),
  exec_fails: () => within('caller', () => exec('printf out; printf err >&2; exit 3', report)),
  exec_overflows: () => within('caller', () => exec('printf 123456; exec sleep 300', { maxBuffer: 4 }, report)),
  exec_times_out: () => within('caller', () => execFile('sleep', ['300'], { timeout: 20 }, report)),
  exec_is_missing: () => within('caller', () => (execFile('/no/such/program', report), mark('called'))),
  child_hooks: () => (logHooks(), awaitDeath(spawn('printf', ['out'], { stdio: ['pipe', 'pipe', 'ignore'] }))),

  signal_is_heard: () => {
    const alive = setTimeout(() => {}, 60000);
    within('first', () => process.once('SIGUSR2', (name) => mark(`first ${name}`)));
    let count = 0;
    within('second', () => process.on('SIGUSR2', (name) => (mark(`second ${name}`), ++count === 2 && clearTimeout(alive))));
    within('sender', () => (process.kill(process.pid, 'SIGUSR2'), process.kill(process.pid, 'SIGUSR2'), mark('sent')));
    pause(50);
  },
  signal_does_not_hold_the_loop: () => (process.on('SIGUSR2', () => mark('heard')), process.kill(process.pid, 'SIGUSR2'), log('sent')),
  signal_hooks: () => {
    logHooks();
    process.on('SIGUSR2', () => log('heard')).on('SIGUSR2', () => log('heard too'));
    process.kill(process.pid, 'SIGUSR2');
    setImmediate(() => {});
    pause(50);
  },

  lookup_of_an_address: () =>
    within('caller', () => {
      dns.promises.lookup('::1').then(({ address }) => mark(`promised ${address}`));
      dns.lookup('127.0.0.1', outcome('found'));
      mark('called');
    }),
  lookup_of_a_name: () => {
    logHooks();
    // Each step waits for an immediate, so that no lookup races with the lines of the last.
    const reverse = () => dns.lookupService('127.0.0.1', 0, (error) => mark(`named ${!error}`));
    const again = () => dns.promises.lookup('localhost', 4).then(({ address }) => (mark(`promised ${address}`), setImmediate(reverse)));
    const found = (error, address) => (outcome('found')(error, address), within('second', () => setImmediate(again)));
    within('first', () => dns.lookup('localhost', 4, found));
  },

  datagram_echo: () =>
    serve((server, port) => {
      const client = socket('client');
      server.on('message', (bytes, from) => server.send(bytes, from.port, from.address, outcome('echoed')));
      client.on('message', () => within('closer', () => (client.close(() => mark('closed')), server.close())));
      within('sender', () => client.send('ping', port, '127.0.0.1', outcome('sent')));
    }),
  datagram_connected: () =>
    serve((server, port) => {
      const client = socket('client');
      server.on('message', (bytes) => bytes.length || (client.close(), server.close()));
      const send = () => (client.send('one', outcome('sent')), client.send('', outcome('sent')));
      within('connector', () => client.connect(port, '127.0.0.1', () => (mark('connected ok'), within('sender', send))));
    }),
  datagram_too_big: () => serve((server, port) => server.send(Buffer.alloc(65536), port, '127.0.0.1', (error) => (outcome('sent')(error), server.close()))),
  datagram_address_in_use: () =>
    serve((server, port) => {
      const second = socket('second').on('error', () => (second.close(), server.close()));
      within('rival', () => second.bind(port, '127.0.0.1'));
    }),
  datagram_aborted: () => {
    const controller = new AbortController();
    const socket = dgram.createSocket({ type: 'udp4', signal: controller.signal }).on('close', () => mark('close'));
    socket.bind(0, '127.0.0.1', () => within('aborter', () => (controller.abort(), mark('aborted'))));
  },
  datagram_hooks: () => (logHooks(), serve((server, port) => server.on('message', () => server.close()).send('x', port, '127.0.0.1'))),
});
