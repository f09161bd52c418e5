exports.early = 1;
require('./cycle-second');
exports.late = 2;
