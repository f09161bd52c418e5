// The module `tty`. A run behaves as if no stream were a terminal.
'use strict';

module.exports = { isatty: () => false };
