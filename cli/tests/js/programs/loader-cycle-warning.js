// Reading what a script in a cycle has not exported yet gives a warning, which goes through `process.stderr`.
process.stderr.write = (text) => console.log(text.replace(/\d+/, 'PID').split('\n')[0]);
process.nextTick(() => console.log('earlier tick'));
const first = require('./loader/cycle-first');
process.nextTick(() => console.log('later tick'));
console.log(first, first.never, Object.getPrototypeOf(first) === Object.prototype);
