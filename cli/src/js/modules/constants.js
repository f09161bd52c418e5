// The old module `constants`, of which the engine has those of `fs`.
'use strict';

module.exports = { ...require('./fs/constants') };

Object.freeze(module.exports);
