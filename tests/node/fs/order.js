// The programs of order.rs, for Node. To record them again: `node order.js > order.out`.
const fs = require('fs');
const os = require('os');
const { storage, log, mark, logHooks, record } = require('../recorded.js');

const dir = fs.mkdtempSync(`${os.tmpdir()}/order-`);
process.on('exit', () => fs.rmSync(dir, { recursive: true }));
const [file, fresh, missing] = ['file', 'fresh', 'no/such'].map((name) => `${dir}/${name}`);
fs.writeFileSync(file, 'abcdefg');

const within = (context, code) => storage.run(context, code);
const code = (error) => (error.name === 'AbortError' ? 'ABORT_ERR' : error.code);
const outcome = (what) => (error) => mark(`${what} ${error ? code(error) : 'ok'}`);
const watch = (stream) => {
  for (const event of ['open', 'end', 'drain', 'finish', 'close']) stream.on(event, () => mark(event));
  return stream.on('error', outcome('error'));
};
const reader = (path, options) => within('opener', () => watch(fs.createReadStream(path, { highWaterMark: 4, ...options })));
const read = (stream) => within('reader', () => stream.on('data', (chunk) => mark(`data ${chunk}`)));
const writer = (path) => within('opener', () => watch(fs.createWriteStream(path)));
const write = (stream, data, name = data) => within(name, () => stream.write(data, outcome(`wrote ${name}`)));

const callbacks = () =>
  within('first', () =>
    fs.writeFile(fresh, 'text', (error) => {
      outcome('written')(error);
      within('second', () =>
        fs.readFile(fresh, 'utf8', (_, text) => {
          mark(`read ${text}`);
          fs.stat(missing, outcome('stat'));
        }),
      );
    }),
  );
const promises = () =>
  within('task', async () => {
    await fs.promises.appendFile(file, 'h');
    mark(`read ${await fs.promises.readFile(file, 'utf8')}`);
    const handle = await fs.promises.open(file);
    mark(`size ${(await handle.stat()).size}`);
    await handle.close();
    mark('closed');
    await fs.promises.unlink(missing).catch(outcome('unlink'));
  });
const watching = () => {
  const watcher = within('watcher', () =>
    fs.watch(dir, (change, name) => {
      mark(`${change} ${name}`);
      within('closer', () => watcher.close());
    }),
  );
  watcher.on('close', () => mark('close'));
  fs.appendFileSync(file, 'h');
};

record({
  callbacks,
  promises,
  watching,
  hooks_of_callbacks: () => (logHooks(), callbacks()),
  hooks_of_promises: () => (logHooks(), promises()),
  hooks_of_watching: () => (logHooks(), watching()),
  polling: () => {
    const watcher = within('watcher', () =>
      fs.watchFile(missing, { interval: 5 }, (current) => {
        mark(`size ${current.size}`);
        within('closer', () => fs.unwatchFile(missing));
      }),
    );
    watcher.on('stop', () => mark('close'));
  },
  aborted_before_a_read: () => {
    fs.promises.readFile(file, { signal: AbortSignal.abort() }).catch(outcome('read'));
    mark('asked');
  },
  aborted_during_a_read: () => {
    const controller = new AbortController();
    within('reader', () => fs.readFile(file, { signal: controller.signal }, outcome('read')));
    within('aborter', () => controller.abort());
  },
  read_stream: () => read(reader(file)),
  read_stream_of_a_range: () => read(reader(file, { start: 1, end: 5 })),
  read_stream_of_a_missing_file: () => read(reader(missing)),
  read_stream_of_a_directory: () => read(reader(dir)),
  read_stream_paused: () => {
    const stream = read(reader(file));
    stream.once('data', () => {
      stream.pause();
      setImmediate(() => within('resumer', () => stream.resume()));
    });
  },
  read_stream_destroyed_at_once: () => {
    const stream = read(reader(file));
    within('destroyer', () => stream.destroy());
  },
  read_stream_aborted_in_data: () => {
    const controller = new AbortController();
    read(reader(file, { signal: controller.signal })).on('data', () => within('aborter', () => controller.abort()));
  },
  write_stream: () => {
    const stream = writer(fresh);
    write(stream, 'a');
    write(stream, 'b');
    within('ender', () => stream.end());
  },
  write_stream_left_empty: () => writer(fresh).end(),
  write_stream_that_drains: () => {
    const stream = writer(fresh);
    // An immediate from the script would race with the open.
    log(`has room ${write(stream, 'x'.repeat(65536), 'much')}`);
    stream.once('drain', () => {
      write(stream, 'c');
      write(stream, 'd');
      stream.end();
    });
  },
  write_stream_to_a_missing_directory: () => write(writer(missing), 'a'),
  write_stream_to_a_full_disk: () => write(writer('/dev/full'), 'a'),
  write_stream_written_after_its_end: () => writer(fresh).end().write('a', (error) => log(`wrote a ${code(error)}`)),
});
