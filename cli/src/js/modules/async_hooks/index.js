// Node's `async_hooks`.
'use strict';

const binding = require('../bindings/async_hooks');
const { AsyncResource } = require('./resource');
const { AsyncLocalStorage } = require('./storage');

module.exports = {
  AsyncLocalStorage,
  /** @param {import('./hook').Callbacks} callbacks */
  createHook(callbacks) {
    return new (require('./hook').AsyncHook)(callbacks);
  },
  executionAsyncId: binding.executionAsyncId,
  triggerAsyncId: binding.triggerAsyncId,
  executionAsyncResource: binding.executionAsyncResource,
  AsyncResource,
};
