export function using() {}
export { using as other };
