// A stream whose signal has aborted already is destroyed once, and before its `construct` runs.
const { open } = require('node:fs/promises');
const { Duplex, Readable, Writable } = require('node:stream');

for (const Class of [Readable, Writable, Duplex]) {
  const log = (...words) => console.log(Class.name, ...words);
  new Class({
    signal: AbortSignal.abort(),
    construct(done) {
      log('construct');
      done();
    },
    destroy(error, done) {
      log('destroy');
      setImmediate(done, error);
    },
  }).on('error', (error) => log(error.name)).on('close', () => log('close'));
}

setImmediate(async () => {
  const handle = await open(__filename);
  handle.createReadStream({ signal: AbortSignal.abort() }).on('error', (error) => console.log('file', error.name));
});
