const writers = Object.keys(Buffer.prototype).filter((name) => /^write./.test(name)).sort();
for (const name of writers) {
  const reader = name.replace('write', 'read');
  const buffer = Buffer.alloc(9);
  const end = buffer[name](name.includes('Big') ? 100n : 100, 1, 3);
  console.log(name, end, buffer.toString('hex'), buffer[reader](1, 3));
}
const { readUint8, readUInt8 } = Buffer.prototype;
console.log(readUint8 === readUInt8, readUInt8.call(Uint8Array.of(7)));
