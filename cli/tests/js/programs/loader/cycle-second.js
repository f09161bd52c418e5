const first = require('./cycle-first');
console.log(first.early, first.late, first.__esModule, typeof first.toString);
