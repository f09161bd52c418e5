// `async` is no reserved word.
const async = (value) => (typeof value === 'function' ? value(1) : value);
async((x) => console.log(x));
async(x => console.log(x + 1));
console.log(async(3), async (function () { return 4; }), (async (x) => x)(5));
(async function () {
  try {
    await using nothing = {};
  } catch (error) {
    console.log(error.message);
  }
})();
