const traps = ['ownKeys', 'getPrototypeOf', 'getOwnPropertyDescriptor'].map((name) => [
  name,
  (target, key) => (console.log(' ', name, key ?? ''), Reflect[name](target, key)),
]);
const target = Object.create({ inherited: 1 }, { hidden: { value: 1 } });
Object.assign(target, { own: 1, deleted: 1 });
const proxy = new Proxy(target, Object.fromEntries(traps));
for (const key in proxy) {
  console.log(key);
  delete target.deleted;
}
for (const key in { __proto__: proxy, child: 1 }) console.log(key);
for (const turn of [1]) for (const key in (turn, new Proxy(target, {}))) console.log(key);
