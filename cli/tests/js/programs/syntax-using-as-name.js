// `using` is a keyword only before a variable's name. RxJS has a function of that name.
function using(resource) {
  'use strict';
  return [this, resource];
}
exports.using = using;
using(1);
console.log(using(2), using.name, { using }, [using].length, using`a`[1], (using)?.(3));
const twice = function (using) { return using * 2; };
console.log(twice(4), new (class { using() { return using.length; } })().using());
{
  try { using; } catch (error) { console.log(error.message); }
  let using = () => {};
  console.log(using, [1].map((using) => using++ + using), [2].map(using => ({ using })));
  ({ using } = { using: 3 });
  using: for (using of [using + 1, 5]) break using;
  using += 1;
  console.log(using, (({ using = function () {} }) => using)({}), String((using) => using));
  try { using.a.b; } catch (error) { console.log(error.message); }
  try { using(); } catch (error) { console.log(error.message); }
}
console.log(function using() { return using; }(), class using {}, new (function using() {})());
import('./loader/using.mjs').then(console.log);
