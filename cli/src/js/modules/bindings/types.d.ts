/** The built-in sort of an object, which no change to its prototype or properties alters. */
export type Kind =
  | 'Object' | 'Array' | 'Function' | 'Proxy' | 'Error' | 'Promise' | 'Date' | 'RegExp'
  | 'Map' | 'Set' | 'WeakMap' | 'WeakSet' | 'Map Iterator' | 'Set Iterator' | 'Generator' | 'Arguments' | 'Module'
  | 'ArrayBuffer' | 'SharedArrayBuffer' | 'DataView' | 'TypedArray'
  | 'Number' | 'String' | 'Boolean' | 'BigInt' | 'Symbol';

/** Returns an object's kind, or `undefined` for a primitive. Runs none of the program's code. */
export function kindOf(value: unknown): Kind | undefined;

/** Tells whether a function comes from JavaScript text, and is neither native, bound nor a proxy. */
export function isCompiled(fn: Function): boolean;

/** Returns the own keys of an array or typed array that are not indices. */
export function namedKeys(list: object): (string | symbol)[];

/** Returns a proxy's target and handler, or `undefined` once it is revoked. */
export function proxyParts(proxy: object): [target: object, handler: object] | undefined;

/** Returns what an iterator of a map or set has yet to yield, without advancing it. */
export function previewIterator(iterator: object): [items: any[], areEntries: boolean];

/** Makes a proxy that passes for a plain object: `kindOf` does not tell, and `inspect` prints it through its traps. */
export const HiddenProxy: ProxyConstructor;
/** Stops the run if `object` stands in for something that the engine lacks. */
export function refuseIfPlaceholder(object: object): void;
