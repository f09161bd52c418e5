// Whatever goes wrong inside a loop, it goes on with its own iterator, and closes each iterator once.
function numbers(name, more = {}) {
  let value = 0;
  const iterator = {
    next: () => ({ done: value === 2, value: value++ }),
    return: () => (console.log('close', name), {}),
    ...more,
  };
  return { [Symbol.iterator]: () => iterator };
}
function fail() {
  throw new Error('failed');
}

function* cancelsReturn() {
  for (const outer of numbers('outer')) {
    try {
      for (const inner of numbers('inner')) yield [outer, inner];
    } finally {
      continue;
    }
  }
}
const generator = cancelsReturn();
console.log(generator.next(), generator.return(), generator.return());

for (const turn of numbers('of')) {
  for (const key in { a: 1, b: 2 }) {
    try {
      const [first] = numbers('pattern', { next: fail });
    } catch (error) {
      console.log(turn, key, error.message);
    }
  }
}

function closingThrows() {
  for (const turn of numbers('unused', { return: fail })) {
    try {
      return turn;
    } catch {
      console.log('not reached');
    }
  }
}
try {
  closingThrows();
} catch (error) {
  console.log(error.message);
}

for (const turn of numbers('round')) {
  first: second: for (const value of numbers('labelled twice')) break first;
  block: {
    for (const value of numbers('in a block')) if (turn === 0) break block;
    break;
  }
}

function* throwsFromBody() {
  for (const value of numbers('unused', { return: fail })) throw new Error(`body ${yield value}`);
}
try {
  [...throwsFromBody()];
} catch (error) {
  console.log(error.message);
}

(async () => {
  for (const next of [fail, () => 1]) {
    try {
      for await (const value of numbers('for await', { next }));
    } catch (error) {
      console.log(error.name);
    }
  }
})();
