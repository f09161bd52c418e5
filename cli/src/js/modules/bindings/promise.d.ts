/** Returns `value` as a promise of the built-in class, as `await` takes it. */
export function toPromise(value: unknown): Promise<unknown>;
/** Adds handlers to a promise, whatever the program has done to `then`. */
export function performThen(
  promise: Promise<unknown>,
  onFulfilled?: (value: unknown) => unknown,
  onRejected?: (reason: unknown) => unknown,
): Promise<unknown>;
/** Makes a promise that is rejected with `reason`. */
export function rejected(reason: unknown): Promise<never>;
/** Calls `make`, and has a trace say that the promises which it makes stand for this kind of work. */
export function named<T>(name: 'sleep' | 'immediate' | 'io', make: () => T): T;
/** Returns the lines of a stack for the functions that await `promise`, each after a line end. */
export function awaitingFrames(promise: Promise<unknown>): string;
