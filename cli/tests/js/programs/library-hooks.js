// What libraries reach for in passing.
const diagnostics = require('node:diagnostics_channel');
const fs = require('node:fs');
const { Writable } = require('node:stream');

const channel = diagnostics.channel('cache');
channel.publish({});
console.log(channel === diagnostics.channel('cache'), channel.hasSubscribers, channel.runStores({}, Math.max, null, 1, 2));
const tracing = diagnostics.tracingChannel('query');
console.log(tracing.hasSubscribers, tracing.start.name, tracing.traceSync(Math.max, {}, null, 3, 4));
tracing.tracePromise(async (text) => text, {}, null, 'traced').then(console.log);
tracing.traceCallback(setImmediate, 0, {}, null, () => console.log('called back'));

console.log(process.mainModule === module, console._stdout === process.stdout);
console.log(fs.statSync('.') instanceof fs.Stats, fs.statSync('.').constructor === fs.Stats);
console._stdout = new Writable({
  write(chunk, encoding, done) {
    process.stdout.write(`> ${chunk}`);
    done();
  },
});
console.log('redirected');
