// `node:net`, as far as an exported scenario needs it: a connect to a socket file that does not exist.
'use strict';

const { refuse } = require('./bindings/host');
const { failToConnect } = require('./bindings/scenario');
const { isExported, singleEvent } = require('./stand_in');

const PATH = '/no/such/socket';

/** @param {unknown[]} args */
function connect(...args) {
  const isExact = args.length === 1 && args[0] === PATH && isExported(`net.connect('${PATH}').on('error', `);
  if (!isExact) refuse('`net.connect`');
  const { emitter, emit } = singleEvent('a socket', 'error');
  const details = { errno: -2, code: 'ENOENT', syscall: 'connect', address: PATH };
  failToConnect(() => emit(Object.assign(new Error(`connect ENOENT ${PATH}`), details)));
  return emitter;
}

module.exports = { connect };
