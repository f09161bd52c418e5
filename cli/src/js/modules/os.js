// The part of the `os` module that does not describe one machine. A run behaves as on Linux.
'use strict';

const { refuse } = require('./bindings/host');

module.exports = {
  endianness: () => 'LE',
  homedir: () => process.env.HOME ?? refuse('os.homedir, where HOME is not set'),
  platform: () => process.platform,
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || '/tmp').replace(/(?<=.)\/$/, ''),
  type: () => 'Linux',
  EOL: '\n',
  devNull: '/dev/null',
};
// Node lets a program leave out the call, as in `${os.platform}`.
for (const value of Object.values(module.exports)) {
  if (typeof value === 'function') Object.assign(value, { [Symbol.toPrimitive]: () => value() });
}
Object.defineProperties(module.exports, { EOL: { writable: false }, devNull: { writable: false } });
