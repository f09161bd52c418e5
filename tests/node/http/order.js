// The programs of order.rs, for Node. To record them again: `node order.js > order.out`.
const { AsyncLocalStorage } = require('async_hooks');
const { execFileSync } = require('child_process');
const http = require('http');
const net = require('net');

const storage = new AsyncLocalStorage();
const lines = [];
const log = (text) => lines.push(`${text} [${storage.getStore() ?? '-'}]`);
const mark = (text) => {
  log(text);
  process.nextTick(() => log(`  tick after ${text}`));
  queueMicrotask(() => log(`  microtask after ${text}`));
};
const later = (callback) => setImmediate(() => setImmediate(callback));
const watch = (name, message, events) => {
  for (const event of events) {
    const detail = (value) => (event === 'data' ? ` ${value}` : event === 'error' ? ` ${value.code}` : '');
    message.on(event, (value) => mark(`${name} ${event}${detail(value)}`));
  }
};
const watchIn = (name, message) => watch(name, message, ['end', 'error', 'close']);
const read = (name, message) => watch(name, message, ['data']);
const watchOut = (name, message) => watch(name, message, ['drain', 'finish', 'close']);

const GET = 'GET / HTTP/1.1\r\nhost: a\r\n\r\n';
const POST = 'POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 4\r\n\r\n';
const CHUNKS = 'transfer-encoding: chunked\r\n\r\n2\r\nab\r\n2\r\ncd\r\n0\r\n\r\n';
const OK = 'HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\n';

// A server, and a plain socket that sends it `text`. It closes after that many responses.
const serve = (text, handler, responses = 1) => {
  let peer;
  const server = http.createServer((req, res) => {
    mark('request');
    storage.run('handler', () => {
      watchIn('req', req);
      watchOut('res', res);
      res.on('close', () => --responses || later(() => storage.run('closer', () => server.close(() => mark('closed')))));
      handler(req, res, peer);
    });
    storage.enterWith('entered');
  });
  storage.run('listen', () =>
    server.listen(0, '127.0.0.1', () => {
      peer = net.connect(server.address().port, '127.0.0.1').resume();
      peer.write(text);
    }),
  );
};

// A plain server that calls `reply` for each request, and a client.
const call = (reply, client) => {
  const server = net.createServer((peer) => peer.unref().on('error', () => {}).on('data', () => reply(peer)));
  server.listen(0, '127.0.0.1', () => client(`http://127.0.0.1:${server.address().port}/`, server)).unref();
};
const post = (context, url, onResponse = (res) => read('res', res)) =>
  storage.run(context, () => {
    const req = http.request(url, { method: 'POST' }, (res) => {
      mark('response');
      watchIn('res', res);
      onResponse(res);
    });
    watchOut('req', req);
    watch('req', req, ['error']);
    return req.end('hi');
  });

const programs = {
  two_requests_on_one_connection: () => {
    let count = 0;
    const handler = (req, res, peer) => {
      read('req', req);
      res.end('x');
      if (++count < 2) later(() => peer.write(GET));
    };
    serve(GET, handler, 2);
  },
  request_that_is_never_read: () => serve(GET, (req, res) => res.end('x')),
  body_that_is_never_read: () => serve(`${POST}abcd`, (req, res) => res.end('x')),
  answer_before_the_body_is_read: () =>
    serve(`${POST}abcd`, (req, res) => {
      res.end('x');
      read('req', req);
    }),
  body_with_the_head: () =>
    serve(`${POST}abcd`, (req, res) => {
      read('req', req);
      req.on('end', () => res.end('x'));
    }),
  body_in_two_packets: () =>
    serve(`${POST}ab`, (req, res, peer) => {
      read('req', req);
      req.on('end', () => res.end('x'));
      later(() => peer.write('cd'));
    }),
  chunked_body: () =>
    serve(`POST / HTTP/1.1\r\nhost: a\r\n${CHUNKS}`, (req, res) => {
      read('req', req);
      req.on('end', () => res.end('x'));
    }),
  paused_body: () =>
    serve(`${POST}abcd`, (req, res) => {
      read('req', req.pause());
      req.on('end', () => res.end('x'));
      later(() => storage.run('resumer', () => req.resume()));
    }),
  late_answer: () => serve(GET, (req, res) => later(() => storage.run('late', () => res.end('x')))),
  late_answer_to_an_unread_body: () => serve(`${POST}abcd`, (req, res) => later(() => res.end('x'))),
  streamed_answer: () =>
    serve(GET, (req, res) => {
      log(`room ${res.write('a')}`);
      later(() => res.end('b'));
    }),
  answer_that_fills_the_buffer: () =>
    serve(GET, (req, res) => {
      log(`room ${res.write('a'.repeat(65536))}`);
      later(() => res.end('b'));
    }),
  client_leaves_in_the_body: () =>
    serve(`${POST}ab`, (req, res, peer) => {
      read('req', req);
      later(() => peer.destroy());
    }),
  client_leaves_before_the_answer: () => serve(GET, (req, res, peer) => later(() => peer.destroy())),

  two_calls_on_a_pooled_socket: () =>
    call(
      (peer) => peer.write(`${OK}abcd`),
      (url) =>
        post('first', url).on('close', () =>
          later(() => {
            const second = post('second', url).on('close', () => log(`reused ${second.reusedSocket}`));
          }),
        ),
    ),
  chunked_response: () => call((peer) => peer.write(`HTTP/1.1 200 OK\r\n${CHUNKS}`), (url) => post('caller', url)),
  response_in_two_packets: () =>
    call(
      (peer) => peer.write(`${OK}ab`, () => later(() => later(() => peer.write('cd')))),
      (url) => post('caller', url),
    ),
  response_without_a_body: () => call((peer) => peer.write('HTTP/1.1 204 No Content\r\n\r\n'), (url) => post('caller', url)),
  response_that_is_cut_short: () =>
    call(
      (peer) => peer.write(`${OK}ab`, () => later(() => later(() => peer.destroy()))),
      (url) => post('caller', url),
    ),
  server_hangs_up: () => call((peer) => peer.destroy(), (url) => post('caller', url)),
  refused_connection: () => call(() => {}, (url, server) => server.close(() => post('caller', url))),
};

if (process.argv[2]) {
  programs[process.argv[2]]();
  process.on('exit', () => console.log(lines.join('\n')));
} else {
  for (const name in programs) process.stdout.write(`# ${name}\n${execFileSync(process.execPath, [__filename, name])}`);
}
