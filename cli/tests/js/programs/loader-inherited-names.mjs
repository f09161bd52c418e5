// One of Node's modules exports only its own enumerable properties.
for (const [name, module] of [['EventEmitter', 'stream'], ['on', 'process'], ['toString', 'fs'], ['Readable', 'stream']]) {
  console.log(name, name in (await import(`node:${module}`)));
}
await import('./loader/inherited.mjs').catch((error) => console.log(error.name, error.message));
