//! Every bit of many sines and cosines is Node's. This is not among the programs, since in Firefox some bits differ.

use crate::support::output_of;

const PROGRAM: &str = "
const number = new Float64Array(1);
const halves = new Int32Array(number.buffer);
for (const name of ['cos', 'sin']) {
  let sum = 0;
  for (let step = 1; step < 600; step++) {
    for (const x of [step / 613 - 0.5, step / 97, (step * Math.PI) / 4, step * 7001.3, 1.414212 + step * 1e-9, step * 1e-10, 3 ** step]) {
      number[0] = Math[name](x) || 0;
      sum = (sum * 31 + halves[0] + halves[1]) | 0;
    }
  }
  console.log(name, sum, ...[-0, -1, 1, 5e-324, -Infinity, Infinity, NaN].map(Math[name]));
}
";

#[test]
fn their_checksums_are_those_of_node() {
    let printed = output_of(PROGRAM);
    let expected = [
        "cos 793956358 1 0.5403023058681398 0.5403023058681398 1 NaN NaN NaN",
        "sin -2422053 -0 -0.8414709848078965 0.8414709848078965 5e-324 NaN NaN NaN",
    ];
    assert_eq!(printed.lines().take(2).collect::<Vec<_>>(), expected);
}
