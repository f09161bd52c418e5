/** What a method's name ends in, and what the method calls: with its name without that ending, and its arguments. */
export type Form = [suffix: string, run: (name: string, args: any[]) => unknown];
/** Gives `object` an enumerable method for each name in each form. */
export function defineForms(object: object, names: string[], forms: Form[]): void;
/** Defines an enumerable property whose value is made when it is first read, unless one has been set by then. */
export function defineLazily(object: object, key: string, make: () => unknown): void;
/** Does what `defineLazily` does, for a property that is an accessor in Node. */
export function defineLazyGetter(object: object, key: string, make: () => unknown): void;
/**
 * Gives `object` a placeholder for each property that it lacks. A module's exports get theirs without this.
 * @param path Where `missing/node.txt` has the object or, for a prototype, one of its instances.
 */
export function complete(object: object, path: string): void;
