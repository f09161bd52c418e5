// Each print that no tick follows yet takes an id, also before the program asks for one.
console.log('script');
console.log('again');
Promise.resolve()
  .then(() => console.log('microtask'))
  .then(() => console.log('next microtask'));
process.nextTick(() => console.log('tick'));
setTimeout(() => {
  process.nextTick(() => console.log('older tick'));
  console.log('timeout');
  process.nextTick(() => console.log('younger tick'));
  setImmediate(() => {
    console.log('immediate');
    const { AsyncResource } = require('node:async_hooks');
    console.log(new AsyncResource('first').asyncId());
    console.log(new AsyncResource('second').asyncId());
  });
});
