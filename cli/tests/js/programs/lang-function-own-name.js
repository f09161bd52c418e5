function attempt(code) {
  try {
    console.log(code());
  } catch (error) {
    console.log(String(error));
  }
}
attempt(function sloppy() { sloppy = 1; return typeof sloppy; });
attempt(function outer() { (() => { 'use strict'; outer = 1; })(); });
(() => {
  'use strict';
  attempt(function plain() { plain = console.log('the value comes first'); });
  attempt(function counted() { return counted++; });
  attempt(function short() { ({ short } = { short: 1 }); });
  attempt(function listed() { for ([listed] of [[1]]); });
  attempt(function kept() { return typeof (kept ??= 1); });
  attempt(function hidden() { let hidden = 1; hidden++; return hidden; });
  attempt(function given(given = 3) { given++; return given; });
  attempt(function later() { { let later; } later = 1; });
  attempt(function again() { function again() {} again = 1; return eval('++again'); });
  attempt(function evaluated() { (() => eval('evaluated = 1'))(); });
  attempt(function declared() { return eval('var declared = 1; declared + arguments.length'); });
  attempt(() => ({ name: 'method', get() { return (() => () => eval('this.name + arguments[0]'))()(); } }).get(1));
})();
