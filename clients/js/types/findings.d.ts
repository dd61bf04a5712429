/**
 * @param {import("./backend.js").Backend} backend
 * @param {import("./guard.js").Plan} plan
 * @param {any} refusal The body of an answer to the plan's claim.
 * @returns {Promise<boolean>} Whether to claim again.
 */
export function settle(backend: import("./backend.js").Backend, { onUnknown, request }: import("./guard.js").Plan, refusal: any): Promise<boolean>;
export type Found = {
    effect: string;
    json?: string;
};
