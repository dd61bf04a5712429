/**
 * Throws a TypeError.
 * @param {unknown} key
 * @param {import("./claims.js").Call & import("./claims.js").Terms<any>} terms
 * @returns {import("./guard.js").Plan}
 */
export function planOfCall(key: unknown, terms: import("./claims.js").Call & import("./claims.js").Terms<any>): import("./guard.js").Plan;
/**
 * Throws a TypeError.
 * @param {import("./guard.js").Plan} call
 * @param {string} name
 * @param {import("./claims.js").StepOptions<any>} terms
 * @param {AbortSignal} signal
 * @returns {import("./guard.js").Plan}
 */
export function planOfStep(call: import("./guard.js").Plan, name: string, terms: import("./claims.js").StepOptions<any>, signal: AbortSignal): import("./guard.js").Plan;
export function durationOf(time: number | undefined): string | undefined;
export function isTable(value: any): boolean;
