/** Returns the real path of the regular file at `path`, if there is one. */
export function findFile(path: string): string | undefined;
export function isDirectory(path: string): boolean;
/** Returns the text of a file that exists, without a byte-order mark. */
export function readText(path: string): string;
/** Lets the tool say that the program looked for this file in vain. */
export function noteMissing(path: string): void;
/** Returns the `file:` URL of an absolute path. */
export function urlOf(path: string): string;
/** Returns the names of Node's modules. Those that need it start with `node:`. */
export function builtInNames(): string[];
/** Makes a `require` for the file at an absolute path. */
export function createRequire(path: string): ((request: string) => unknown) & { main: unknown };
/** Has `util` take a proxy for the namespace of a module, and returns it. */
export function markAsNamespace<T extends object>(proxy: T): T;
