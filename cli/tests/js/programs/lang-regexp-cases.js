// Without the `u` flag, a few rare letters are not cases of common ones.
console.log('Step on no pets, Kayak!'.replace(/[\W_]/gi, ''), 'Step, Kayak!'.replace(/[\W_]/giu, ''), /[\W]/iv.test('s'));
console.log('Sky'.match(/[^\W]/gi), 'skÉé'.match(/[\u0080-\uffff]/gi), 'sÀà'.match(/[À-ſ]+/i)[0]);
const letters = 'sSſkK\u212aiIıåÅ\u212bωΩ\u2126ßẞθΘϑϴᾀᾈᾳᾼ';
for (const letter of letters) {
  const patterns = [letter, `[${letter}]`, `[^${letter}]`].map((source) => new RegExp(source, 'gi'));
  console.log(patterns.map((pattern) => letters.match(pattern).join('')).join(' '));
}
const pattern = /(?<is>i)(?=s)\k<is>?\x73{1,2}\b/dgi;
console.log(pattern.exec('ıs Iſ IS'), pattern.lastIndex, pattern.source, pattern.test('ıs'), pattern.lastIndex);
