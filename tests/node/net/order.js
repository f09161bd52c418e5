// The programs of order.rs, for Node. To record them again: `node order.js > order.out`.
const net = require('net');
const os = require('os');
const { storage, log, mark, logHooks, record } = require('../recorded.js');

const outcome = (what) => (error) => mark(`${what} ${error ? error.code : 'ok'}`);
const watch = (name, socket) => {
  for (const event of ['connect', 'end', 'finish', 'drain', 'timeout']) socket.on(event, () => mark(`${name} ${event}`));
  socket.on('error', (error) => mark(`${name} error ${error.code}`));
  return socket.on('close', (failed) => mark(`${name} close ${failed}`));
};
const read = (name, socket) => socket.on('data', (bytes) => mark(`${name} data ${bytes}`));
const later = (turns, callback) => (turns ? setImmediate(() => later(turns - 1, callback)) : callback());

// One connection between a server and a client, each in a context of its own.
const pair = (onServer, onClient, { unix = false, ...options } = {}) => {
  const server = net.createServer(options, (socket) => {
    mark('connection');
    onServer(watch('server', socket));
    server.close(outcome('listener closed'));
  });
  const connect = () => {
    mark('listening');
    const address = unix ? { path: server.address() } : { host: '127.0.0.1', port: server.address().port };
    storage.run('client', () => onClient(watch('client', net.connect({ ...address, ...options }))));
  };
  const address = unix ? { path: `${os.tmpdir()}/order-${process.pid}` } : { host: '127.0.0.1', port: 0 };
  storage.run('server', () => server.listen(address, connect));
};
const echo = (options) =>
  pair(
    (socket) => read('server', socket).on('data', (bytes) => socket.write(bytes, outcome('server wrote'))),
    (socket) => {
      storage.run('writer', () => socket.write('ping', outcome('client wrote')));
      read('client', socket).on('data', () => storage.run('ender', () => socket.end(outcome('client ended'))));
    },
    options,
  );
const closedPort = (then) => {
  const server = net.createServer().listen(0, '127.0.0.1', () => {
    const { port } = server.address();
    server.close(() => then(port));
  });
};

const programs = {
  echo_over_tcp: () => echo(),
  echo_over_a_unix_socket: () => echo({ unix: true }),
  write_and_end_before_the_connection: () =>
    pair(
      (socket) => read('server', socket),
      (socket) => {
        for (const text of ['a', 'b', 'c']) socket.write(text, outcome(`wrote ${text}`));
        socket.end(outcome('ended'));
      },
    ),
  end_with_nothing_written: () => pair(() => {}, (socket) => socket.end()),
  half_open: () =>
    pair(
      (socket) => read('server', socket).on('end', () => later(2, () => socket.end('answer'))),
      (socket) => read('client', socket).end('question'),
      { allowHalfOpen: true },
    ),
  paused_data_holds_back_the_end: () =>
    pair(
      (socket) => {
        read('server', socket.pause());
        later(8, () => storage.run('resumer', () => socket.resume()));
      },
      (socket) => socket.on('connect', () => socket.write('one', () => later(2, () => socket.end('two')))),
    ),
  a_late_listener_gets_what_waited: () =>
    pair((socket) => later(6, () => read('server', socket)), (socket) => socket.end('early')),
  cork_and_drain: () =>
    pair(
      (socket) => read('server', socket),
      (socket) =>
        socket.on('connect', () => {
          socket.cork();
          for (const text of ['abc', 'def']) log(`write ${socket.write(text, outcome(`wrote ${text}`))}`);
          socket.uncork();
          log(`length ${socket.writableLength}`);
          socket.once('drain', () => socket.end());
        }),
      { highWaterMark: 4 },
    ),
  destroy_with_an_error: () =>
    pair(
      (socket) => read('server', socket),
      (socket) =>
        socket.on('connect', () => {
          socket.cork();
          socket.write('lost', outcome('wrote'));
          storage.run('destroyer', () => socket.destroy(Object.assign(new Error(), { code: 'EIO' })));
          socket.write('late', outcome('wrote late'));
        }),
    ),
  reset: () => pair((socket) => read('server', socket), (socket) => socket.on('connect', () => later(2, () => socket.resetAndDestroy()))),
  write_after_end: () =>
    pair(
      () => {},
      (socket) => socket.on('connect', () => log(`write ${socket.end().write('late', outcome('wrote'))}`)),
    ),
  write_after_the_other_side_has_ended: () =>
    pair((socket) => socket.on('finish', () => socket.write('late', outcome('wrote'))), (socket) => socket.end()),
  destroy_soon: () => pair((socket) => (socket.write('bye'), socket.destroySoon()), (socket) => read('client', socket)),
  piped: () => pair((socket) => socket.pipe(socket), (socket) => read('client', socket).end('round')),
  idle_timeout: () =>
    pair(
      () => {},
      (socket) =>
        socket.on('connect', () => later(3, () => storage.run('timer', () => socket.setTimeout(20, () => socket.end())))),
    ),
  refused: () =>
    closedPort((port) =>
      storage.run('client', () => {
        const socket = watch('client', net.connect(port, '127.0.0.1'));
        socket.write('first', outcome('wrote first'));
        socket.write('second', outcome('wrote second'));
        socket.end(outcome('ended'));
        mark('called');
      }),
    ),
  missing_path: () =>
    setImmediate(() =>
      storage.run('client', () => {
        watch('client', net.connect('/no/such/socket'));
        mark('called');
      }),
    ),
  destroyed_while_connecting: () =>
    closedPort((port) => {
      const socket = watch('client', net.connect(port, '127.0.0.1'));
      socket.write('never', outcome('wrote'));
      process.nextTick(() => socket.destroy());
    }),
  aborted: () =>
    pair(
      () => {},
      (socket) => {
        const controller = new AbortController();
        require('stream').addAbortSignal(controller.signal, socket);
        socket.on('connect', () => later(1, () => storage.run('aborter', () => controller.abort())));
      },
    ),
  address_in_use: () => {
    const first = net.createServer().listen(0, '127.0.0.1', () =>
      storage.run('second', () => {
        const second = net.createServer().on('error', (error) => {
          mark(`error ${error.code}`);
          second.close(outcome('second closed'));
          first.close(outcome('first closed'));
        });
        second.listen(first.address().port, '127.0.0.1');
      }),
    );
  },
  hooks: () => {
    logHooks();
    const server = net.createServer((socket) => (socket.resume(), server.close()));
    server.listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1').end('x'));
  },
};

record(programs);
