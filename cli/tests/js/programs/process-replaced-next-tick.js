// Streams and the console queue their ticks through whatever `process.nextTick` is, as fake timers rely on.
const { Readable, Writable } = require('node:stream');

const original = process.nextTick;
const queue = [];
process.nextTick = (callback, ...args) => queue.push(() => callback(...args));
function runAll() {
  let count = 0;
  for (; queue.length > 0; count++) queue.shift()();
  return count;
}

console.log('one');
console.log('two');
console.log('ticks of the console:', runAll());

const sink = new Writable({ write: (chunk, encoding, done) => done() });
sink.on('finish', () => console.log('finish')).on('close', () => console.log('close'));
Readable.from(['x', 'y']).on('data', console.log).on('end', () => console.log('end')).pipe(sink);
console.log('nothing has flowed');
runAll();
console.log('all is over');

process.nextTick = original;
Readable.from(['z']).on('data', console.log);
console.log('restored');
