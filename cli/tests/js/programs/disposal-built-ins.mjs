// What `using` takes of Node's own objects, and the stacks that collect such values.
import { open, opendir } from 'node:fs/promises';

const resource = (name) => ({ [Symbol.dispose]: () => console.log('disposed of', name) });
let ticks = 0;
async function countMicrotasks(title, work) {
  const start = ticks;
  let isDone = false;
  (async () => {
    while (!isDone) ticks += (await null, 1);
  })();
  await work();
  isDone = true;
  console.log(title, ticks - start);
  await new Promise(setImmediate);
}

{
  await using file = await open(import.meta.filename);
  file.on('close', () => console.log('file closed'));
  await using folder = await opendir(import.meta.dirname);
  await folder.close();
}
{
  using numbers = (function* () {
    try {
      yield 1;
    } finally {
      console.log('generator returned');
    }
  })();
  numbers.next();
  using plain = [].values();
}
await countMicrotasks('async generator', async () => {
  await using numbers = (async function* () {
    yield 1;
  })();
  await numbers.next();
});

const first = new DisposableStack();
first.use(resource('a'));
console.log(first.adopt(1, (value) => console.log('adopted', value)), first.defer(() => { throw new Error('one'); }));
first.defer(() => { throw new Error('two'); });
const second = first.move();
console.log(first.disposed, second.disposed, second, `${second}`);
try {
  second.dispose();
} catch (error) {
  console.log(error.name, error.error.message, error.suppressed.message, second.disposed);
}

for (const [title, fill] of Object.entries({
  empty() {},
  nothing: (stack) => stack.use(null),
  plain: (stack) => stack.use(resource('b')),
  deferred: (stack) => stack.defer(async () => {}),
  several(stack) {
    stack.use(null);
    stack.defer(() => {});
    stack.adopt(2, async () => await null);
  },
  failing: (stack) => stack.defer(() => Promise.reject(new Error('late'))),
  throwing: (stack) => stack.defer(() => { throw new Error('early'); }),
})) {
  const stack = new AsyncDisposableStack();
  fill(stack);
  await countMicrotasks(title, () => stack.disposeAsync().catch((error) => console.log(error.message)));
}
