// Runs another regular expression in the place of one that the engine would get wrong, or be slow with.
'use strict';

/** @typedef {(this: RegExp, text: string) => RegExpExecArray | null} Exec */

/** A part of a pattern in which letters are not matched, or else one that matches a character which `CASES` may have. */
const PART =
  /\(\?<[^=!][^>]*>|\(\?[a-z-]+:|\\k<[^>]*>|\\[\dbB]|(\[(?:\\.|[^\]\\])*\]|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|\\c[a-zA-Z]|\\.|[iksIKS\x80-\uffff])/gs;

/** The letters whose cases the engine mixes up without the `u` flag. Only those in one string are the same letter. */
const CASES = [
  ...['iI', 'kK', 'sS', 'åÅ', 'ωΩ', 'θΘϑ'],
  ...'ıſßẞϴ\u2126\u212a\u212b\u1fb3\u1fbc\u1fc3\u1fcc\u1ff3\u1ffc',
  ...Array.from({ length: 48 }, (_, index) => String.fromCharCode(0x1f80 + index)),
];

/** What `\W` matches with the `i` and `u` flags. The engine adds the long s and the Kelvin sign, and so `s` and `k`. */
const NOT_WORD = '\\x00-\\x2f\\x3a-\\x40\\x5b-\\x5e\\x60\\x7b-\\u017e\\u0180-\\u2129\\u212b-\\u{10ffff}';

/** A program may make a new expression for each text. */
const MOST_SUBSTITUTES = 256;

/** @type {Map<string, { regexp: RegExp, failure?: number }>} */
const substitutes = new Map();
/** @type {Map<string, string>} */
const atoms = new Map();

/**
 * Returns a pattern that matches, with the `i` flag, what `atom` should.
 * @param {string} atom
 * @param {Exec} exec
 */
function correctAtom(atom, exec) {
  const [exact, loose] = ['', 'i'].map((flags) => new RegExp(atom, flags));
  let missed = '';
  let extra = '';
  for (const letters of CASES) {
    const isMatch = [...letters][atom.startsWith('[^') ? 'every' : 'some']((letter) => exec.call(exact, letter));
    for (const letter of letters) {
      if (isMatch === Boolean(exec.call(loose, letter))) continue;
      if (isMatch) missed += letter;
      else extra += letter;
    }
  }
  return missed || extra ? `(?:(?-i:[${missed}])|(?!(?-i:[${extra}]))${atom})` : atom;
}

/**
 * Returns a pattern that ignores case as `regexp` should.
 * @param {RegExp} regexp
 * @param {Exec} exec
 */
function correctCases({ source, unicode, unicodeSets }, exec) {
  /** @type {(text: string, ranges: string) => string} */
  const spellOut = (text, ranges) => text.replace(/\\./gs, (escape) => (escape === '\\W' ? ranges : escape));
  if (unicodeSets) return spellOut(source, `[${NOT_WORD}]`);
  return source.replace(PART, (part, atom) => {
    if (unicode) return part.startsWith('[') ? spellOut(part, NOT_WORD) : part;
    if (atom && !atoms.has(atom)) atoms.set(atom, correctAtom(atom, exec));
    return atoms.get(atom) ?? part;
  });
}

/**
 * Makes the substitute for `regexp`. `failure` is the number of a group that matches in the place of a failure.
 * @param {RegExp} regexp
 * @param {Exec} exec
 */
function createSubstitute(regexp, exec) {
  const source = regexp.ignoreCase ? correctCases(regexp, exec) : regexp.source;
  // The engine searches all of the text before it lets a sticky expression fail.
  const failure = regexp.sticky ? exec.call(new RegExp(`|${source}`, regexp.flags), '')?.length : undefined;
  // With one more group, an octal escape could become a reference to it.
  if (!failure || source.includes(`\\${failure}`)) return { regexp: new RegExp(source, regexp.flags) };
  return { regexp: new RegExp(`${source}|()`, regexp.flags), failure };
}

/**
 * `RegExp.prototype.exec`
 * @param {RegExp} original
 * @param {string} text
 * @param {Exec} exec The engine's own.
 */
function execSubstitute(original, text, exec) {
  const key = `${original.flags}/${original.source}`;
  const substitute = substitutes.get(key) ?? createSubstitute(original, exec);
  if (substitutes.size >= MOST_SUBSTITUTES) substitutes.clear();
  substitutes.set(key, substitute);
  const { regexp, failure } = substitute;
  regexp.lastIndex = original.lastIndex;
  let match = exec.call(regexp, text);
  if (failure) {
    match?.indices?.pop();
    if (match?.pop() !== undefined) match = null;
  }
  if (regexp.global || regexp.sticky) original.lastIndex = match ? regexp.lastIndex : 0;
  return match;
}

/**
 * `String.prototype.split`. The engine tries a sticky copy of `separator` at each character.
 * @param {string} text Not empty.
 * @param {RegExp} separator
 */
function split(text, separator) {
  const parts = [];
  let start = 0;
  for (const match of text.matchAll(new RegExp(separator, `${separator.flags.replace(/[gy]/g, '')}g`))) {
    const end = match.index + match[0].length;
    if (end === start || match.index === text.length) continue;
    parts.push(text.slice(start, match.index), ...match.slice(1));
    start = end;
  }
  parts.push(text.slice(start));
  return parts;
}

module.exports = { execSubstitute, split };
