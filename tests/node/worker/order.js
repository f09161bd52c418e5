// The programs of order.rs, for Node. To record them again: `node order.js > order.out`.
const { Worker, MessageChannel } = require('worker_threads');
const { storage, log, mark, record } = require('../recorded.js');

const within = (context, code) => storage.run(context, code);
// How the events fall into iterations depends on the other thread, so only what drains is shown.
const note = (text) => {
  log(text);
  queueMicrotask(() => log(`  microtask after ${text}`));
  process.nextTick(() => log(`  tick after ${text}`));
};
const start = (script) => {
  const source = `const { parentPort: parent } = require('worker_threads'); (${script})()`;
  const worker = within('maker', () => new Worker(source, { eval: true }));
  return within('listener', () =>
    worker
      .on('online', () => note('online'))
      .on('message', (message) => note(`message ${message}`))
      .on('error', (error) => note(`error ${error.message}`))
      .on('exit', (code) => note(`exit ${code}`)),
  );
};
const ask = (worker, ...messages) => messages.forEach((message) => within('asker', () => worker.postMessage(message)));
// The worker stays until it is told to go, so that its exit does not race with its messages.
const dismiss = (worker, last, how) => worker.on('message', (message) => message === last && within('dismisser', how));

record({
  a_worker_that_does_nothing: () => start(() => {}),
  messages_both_ways: () => {
    const worker = start(() =>
      parent.on('message', (message) => (message === 'go' ? parent.close() : parent.postMessage(`${message}!`))),
    );
    ask(worker, 'a', 'b');
    dismiss(worker, 'b!', () => ask(worker, 'go'));
  },
  the_order_inside_a_worker: () => {
    const worker = start(() =>
      parent.on('message', (message) => {
        if (message === 'go') return parent.close();
        setTimeout(() => parent.postMessage('timeout'), 0);
        setImmediate(() => parent.postMessage('immediate'));
        queueMicrotask(() => parent.postMessage('microtask'));
        process.nextTick(() => parent.postMessage('tick'));
      }),
    );
    ask(worker, 'start');
    dismiss(worker, 'timeout', () => ask(worker, 'go'));
  },
  an_uncaught_error: () =>
    start(() =>
      setImmediate(() => {
        throw new Error('broken');
      }),
    ),
  an_exit_code: () => start(() => process.exit(5)),
  terminated: () => {
    const worker = start(() => {
      process.on('exit', () => parent.postMessage('exit event'));
      setInterval(() => {}, 1000);
      parent.postMessage('ready');
    });
    dismiss(worker, 'ready', () => worker.terminate().then((code) => note(`terminated ${code}`)));
  },
  a_channel_on_one_thread: () => {
    const { port1, port2 } = within('maker', () => new MessageChannel());
    within('poster', () => ['a', 'b'].forEach((message) => port1.postMessage(message)));
    within('listener', () => port2.on('message', (message) => mark(`message ${message}`)));
    port1.on('close', () => mark('first closed'));
    port2.on('close', () => mark('second closed'));
    setImmediate(() => within('closer', () => port1.close()));
  },
});
