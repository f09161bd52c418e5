// Each jump goes its own way, however many `finally` blocks it passes.
function* jumps() {
  outer: for (const row of [0, 1, 2]) {
    inner: for (const cell of [0, 1, 2]) {
      try {
        try {
          yield [row, cell];
          if (row === 0 && cell === 0) continue inner;
          if (row === 0) continue outer;
          if (row === 1) break;
          return 'end';
        } finally {
          console.log('first');
        }
      } finally {
        console.log('second');
      }
    }
    console.log('after', row);
  }
}
const generator = jumps();
for (let turn = 0; turn < 5; turn++) console.log(generator.next());

function returns() {
  try {
    try {
      return () => {};
    } finally {
      console.log('first');
    }
  } finally {
    try {
      console.log('not reached', JSON.parse('{'));
    } catch {}
  }
}
console.log(returns());

async function* disposes() {
  using resource = { [Symbol.dispose]: () => console.log('disposed') };
  for (const value of [1, 2]) {
    try {
      if (yield value) continue;
      return 'value';
    } finally {
      console.log('finally');
    }
  }
}
const iterator = disposes();
for (const goesOn of [false, true, false]) iterator.next(goesOn).then(console.log);

console.log(eval('for (;;) try { break } finally {} "last"'));
