// An iterator goes on with what is added after `clear`.
for (const collection of [new Map([[1, 1], [2, 2]]), new Set([1, 2])]) {
  for (const key of collection.keys()) {
    console.log(key);
    if (key !== 1) continue;
    collection.clear();
    (collection.add ?? collection.set).call(collection, 3, 3);
  }
  console.log(collection, collection.clear(), collection.size);
}

// Big ones keep their order through thousands of deletions.
const cache = new Map();
const queue = new Set();
const early = cache.keys();
for (let i = 0; i < 9000; i++) {
  const key = (i * 7919) % 1500;
  cache.delete(key);
  cache.set(key, i);
  if (cache.size > 1000) cache.delete(cache.keys().next().value);
  queue.add(i);
  if (i >= 600) queue.delete(i - 600);
}
console.log(cache.size, early.next(), [...cache].slice(-2), queue.size, [...queue].slice(0, 2));
const few = new Set([8999, 1, 8400]);
console.log(queue.intersection(few), few.difference(queue), queue.union(few).size, queue.difference(few).size);
console.log(queue.isSubsetOf(new Set(queue)), queue.isDisjointFrom(few), queue.symmetricDifference(few).size);
