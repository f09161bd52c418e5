// The console's tick is made after the write, which gets a callback. Only the script has the script's resource.
const { createHook, executionAsyncResource } = require('node:async_hooks');
const { writeSync } = require('node:fs');

const ofScript = executionAsyncResource();
const hook = createHook({ init: (id, type) => writeSync(1, `init ${type}\n`) }).enable();
console.log('hello');
hook.disable();

const { write } = process.stdout;
process.stdout.write = function (text, callback) {
  return write.call(this, `${typeof callback}: ${text}`, callback);
};
setTimeout(async () => {
  await null;
  console.log(executionAsyncResource() === ofScript);
}, 1);
process.on('exit', () => console.log(executionAsyncResource() === ofScript));
