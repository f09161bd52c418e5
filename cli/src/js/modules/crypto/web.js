// The global `crypto`, which Node takes from the web.
'use strict';

const { complete } = require('../bindings/properties');
const { defineInterface } = require('../web_interface');

class Crypto {
  /** @param {unknown} array */
  getRandomValues(array) {
    return require('./random').getRandomValues(array);
  }

  randomUUID() {
    return require('./random').randomUUID();
  }
}

defineInterface(Crypto);
complete(Crypto.prototype, 'Crypto.prototype');

module.exports = { Crypto, crypto: new Crypto() };
