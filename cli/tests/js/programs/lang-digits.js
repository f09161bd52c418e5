console.log(Math.exp(1) === Math.E, Math.cosh(1), Math.sinh(30), Math.log10(0.002), Math.log10(1e-7), Math.atan2(1.5, -1));
console.log(Math.hypot(1, 1.5), Math.hypot(3, 4, 5), Math.hypot(), Math.hypot(NaN, 0), Math.hypot(NaN, -Infinity));
for (const name of ['sin', 'cos', 'tan', 'atan', 'exp', 'log', 'log2']) {
  let digits = '';
  for (let x = 0.25; x < 15; x += 0.5) digits += String(Math[name](x)).at(-1);
  console.log(name, digits);
}
for (const number of [12.5, -0.125, 9.5, 99.5, 1.005, 1e-7, 5e-324, 1e21, 0]) {
  console.log(number.toExponential(0), number.toExponential(1), number.toPrecision(2), number.toPrecision(4));
}
const account = { rate: 1.07 };
account.rate **= 25;
console.log(account, 1 ** NaN, 1 ** undefined, '1.07' ** 25, 2n ** 3n);
// Every bit of many results goes into a checksum.
const number = new Float64Array(1);
const halves = new Int32Array(number.buffer);
for (const name of 'acosh asinh atanh cbrt log log10 log1p log2 sinh tanh'.split(' ')) {
  let sum = 0;
  for (let step = 1; step < 600; step++) {
    for (const x of [step / 613 - 0.5, step / 97, (step * Math.PI) / 4, step * 7001.3, 1.414212 + step * 1e-9, step * 1e-10, 3 ** step]) {
      number[0] = Math[name](x) || 0;
      sum = (sum * 31 + halves[0] + halves[1]) | 0;
    }
  }
  console.log(name, sum, ...[-0, -1, 1, 5e-324, -Infinity, Infinity, NaN].map(Math[name]));
}
