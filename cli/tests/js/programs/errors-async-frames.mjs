// A stack goes on with the functions that await the failing one.
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

function show(title, error) {
  const own = error.stack.split('\n').slice(1).filter((line) => !line.includes('node:'));
  console.log(title, own.map((line) => line.trim().replace(import.meta.url, 'FILE').replace(/:\d+(\)?)$/, '$1')));
}

async function fail() {
  await sleep(1);
  throw new Error('late');
}
async function awaits() {
  const value = 1 + (await fail());
  return value;
}
async function returns() {
  return fail();
}
async function returnsAwait() {
  return await fail();
}
class Store {
  async load() {
    await fail();
  }
  static async open() {
    await new Store().load();
  }
}
async function* generate() {
  yield await fail();
}
async function* count() {
  yield 1;
}

async function atOnce() {
  await (async function inner() {
    throw new Error('early');
  })();
}
async function all() {
  await Promise.all([sleep(50), 2, awaits()]);
}
async function allSettled() {
  throw (await Promise.allSettled([fail()]))[0].reason;
}
async function any() {
  throw (await Promise.any([fail()]).catch((error) => error)).errors[0];
}
async function race() {
  await Promise.race([fail()]);
}
async function handler() {
  await sleep(1)
    .then(function first() {
      throw new Error('in then');
    })
    .then(() => {})
    .finally(() => {});
}
async function twoReactions() {
  const shared = fail();
  shared.catch(() => {});
  await shared;
}
async function tick() {
  await new Promise((_, reject) => process.nextTick(() => reject(new Error('in a tick'))));
}
async function file() {
  await open('/no/such/file');
}
async function typeError() {
  await (async () => (await null).x)();
}
async function generator() {
  for await (const value of generate()) console.log(value);
}
async function next() {
  await generate().next();
}
async function afterNext() {
  await count().next();
  await fail();
}

const cases = {
  awaits, returns, returnsAwait, methods: Store.open.bind(Store), atOnce, all, allSettled, any, race, handler,
  twoReactions, tick, file, typeError, generator, next, afterNext,
};
for (const [title, run] of Object.entries(cases)) {
  try {
    await run();
  } catch (error) {
    show(title, error);
  }
}
