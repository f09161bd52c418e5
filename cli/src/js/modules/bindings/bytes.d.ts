/** The encodings, each by the one name that the bindings know it by. */
export type Encoding = 'utf8' | 'utf16le' | 'latin1' | 'ascii' | 'base64' | 'base64url' | 'hex';

/** Returns the bytes that a text stands for. As in Node, what is malformed is skipped or ends it. */
export function encode(text: string, encoding: Encoding): ArrayBuffer;
/** Returns the text of some bytes. What is not UTF-8 becomes U+FFFD. */
export function decode(bytes: Uint8Array, encoding: Encoding): string;
/** Returns -1, 0 or 1, by the first byte that differs or else by length. */
export function compare(first: Uint8Array, second: Uint8Array): number;
/** Returns the first or last place of `needle` that is a multiple of `step`, or -1. */
export function find(haystack: Uint8Array, needle: Uint8Array, step: number, last: boolean): number;
/** Returns whether the bytes are well-formed UTF-8. */
export function isUtf8(bytes: Uint8Array): boolean;
/** Gives `prototype` the methods of `buffer/numbers`, which is loaded when one is first called. */
export function addNumberMethods(prototype: object): void;
/** Takes away the memory of a buffer that has been transferred. */
export function detach(buffer: ArrayBuffer): void;
