// The global `navigator`, by which libraries tell Node from a browser.
'use strict';

const { complete } = require('./bindings/properties');
const { INTERNAL, defineInterface, requireInternal } = require('./web_interface');

const LANGUAGES = Object.freeze(['en-US']);

class Navigator {
  constructor(key = /** @type {unknown} */ (undefined)) {
    requireInternal(key);
  }

  get language() {
    return LANGUAGES[0];
  }

  get languages() {
    return LANGUAGES;
  }

  get userAgent() {
    return `Node.js/${Number.parseInt(process.versions.node)}`;
  }

  get platform() {
    return 'Linux x86_64';
  }
}

defineInterface(Navigator, { tagged: false });
complete(Navigator.prototype, 'Navigator.prototype');

module.exports = { Navigator, navigator: new Navigator(INTERNAL) };
