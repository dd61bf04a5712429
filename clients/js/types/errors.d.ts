/** @typedef {"in_flight" | "outcome_unknown" | "key_reused" | "store_unavailable"} Refusal */
/** The work did not run in this call, and is not known to be done. */
export class RefusedError extends Error {
    /**
     * @param {Refusal} outcome
     * @param {string} message
     * @param {{recordId?: string, retryAfter?: number, cause?: unknown}} [details]
     */
    constructor(outcome: Refusal, message: string, details?: {
        recordId?: string;
        retryAfter?: number;
        cause?: unknown;
    } | undefined);
    /** @type {Refusal} */
    outcome: Refusal;
    /** What `onceguard keys show` takes. */
    recordId: string | undefined;
    /** In milliseconds, where onceguard named a time. */
    retryAfter: number | undefined;
}
/** The reason of an attempt's signal, once its lease has run out or was taken over. */
export class LeaseLostError extends Error {
    /** @param {string} recordId */
    constructor(recordId: string);
    recordId: string;
}
/** Work throws this to say that it had no effect, so that its key is free. */
export class NoEffect extends Error {
    /**
     * @param {string} [message]
     * @param {{cause?: unknown}} [options]
     */
    constructor(message?: string | undefined, options?: {
        cause?: unknown;
    } | undefined);
}
/** The store cannot be opened or used as it is set up. The work did not run. */
export class StoreError extends Error {
    /** @param {string} detail */
    constructor(detail: string);
}
/** A step is done, and has no result to give. It never runs again, and its call is not done. */
export class ResultNotKeptError extends Error {
    /** @param {string} step */
    constructor(step: string);
    step: string;
}
export type Refusal = "in_flight" | "outcome_unknown" | "key_reused" | "store_unavailable";
