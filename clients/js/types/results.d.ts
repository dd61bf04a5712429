/**
 * The work is done even if its result cannot be kept.
 * @param {string} recordId
 * @param {unknown} result
 * @returns {string | undefined} JSON.
 */
export function encodeResult(recordId: string, result: unknown): string | undefined;
/**
 * @param {import("./backend.js").Reply} done The answer for finished work.
 * @returns {{outcome: "replayed", result: any} | {outcome: "result_not_kept"}}
 */
export function replayOf({ body, text }: import("./backend.js").Reply): {
    outcome: "replayed";
    result: any;
} | {
    outcome: "result_not_kept";
};
/**
 * @param {object} fields
 * @param {string | undefined} result JSON, written when the work ended, as its value may change.
 */
export function withResult(fields: object, result: string | undefined): string;
export const LARGEST_RESULT: number;
