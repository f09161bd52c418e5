// What is lacking can be tested for, copied, wrapped and extended. A member that loads on first use is a plain value.
const { promisify } = require('node:util');
const crypto = require('node:crypto');
const fs = require('node:fs');
const { createServer, STATUS_CODES } = require('node:http');
const { gzip } = require('node:zlib');

// Completing the console leaves the program's own function as it is.
console.debug = function spy(first, second) {};
console.log(typeof console.table, console.debug.name, console.debug.length);

// Libraries that wrap a module's functions skip its accessors.
function wrappable(object) {
  const names = Object.getOwnPropertyNames(object);
  return names.filter((name) => typeof Object.getOwnPropertyDescriptor(object, name).value === 'function');
}
// Later releases of Node add names, so only some are listed.
const SOME = /^(append|ch|cp|create(Hash|Sign)|exec|format|gzip$|inspect|parseArgs|pbkdf2|pipeline|randomBytes|Readable|watch)/;
for (const name of ['fs', 'crypto', 'stream', 'os', 'child_process', 'zlib', 'util']) {
  console.log(name, wrappable(require(name)).filter((name) => SOME.test(name)).join(' '));
}
console.log(typeof Object.getOwnPropertyDescriptor(fs, 'promises').get);
console.log(typeof Reflect.getOwnPropertyDescriptor(new Proxy(globalThis, {}), 'AbortController').value);

console.log(typeof createServer, typeof STATUS_CODES, typeof process.memoryUsage, typeof Intl.Segmenter);
console.log(fs.watch.name, fs.watch.length, fs.readFile.length, typeof promisify(gzip));
console.log(require('node:buffer').Blob === Blob, {} instanceof Blob, Object.keys(Blob.prototype).slice(0, 3));
console.log(typeof ReadableStream.prototype[Symbol.asyncIterator], `${require('node:os').endianness}`);
console.log(globalThis.crypto instanceof Crypto);

class Upload extends Blob {}
Upload.prototype.text = () => 'own';
console.log(Upload.prototype.text(), Blob.prototype.text.name);

// A stub keeps the other attributes, and an heir gets its own property.
Object.defineProperty(crypto, 'randomInt', { value: () => 4 });
console.log(Object.getOwnPropertyDescriptor(crypto, 'randomInt').writable);
const heir = Object.create(crypto);
heir.pbkdf2 = null;
console.log(Object.keys(heir), typeof crypto.pbkdf2);

const util = Object.freeze(require('node:util'));
util.format = null;
console.log(typeof util.format);
