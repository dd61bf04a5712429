/**
 * Identical requests are merged only within one client, so make one for the page or process.
 * @param {ClientOptions} [options]
 * @returns {Client}
 */
export function createClient(options?: ClientOptions | undefined): Client;
/** The work may have happened, and the gateway holds the key until an operator decides. */
export class OutcomeUnknownError extends Error {
    /**
     * @param {string} idempotencyKey
     * @param {Response} response
     */
    constructor(idempotencyKey: string, response: Response);
    idempotencyKey: string;
    /** What `onceguard keys show` takes. */
    recordId: string | null;
    response: Response;
}
/** The attempts ran out without the work's answer. The same call again continues this action. */
export class NoAnswerError extends Error {
    /**
     * @param {string} idempotencyKey
     * @param {unknown} cause The last network error or refusal.
     */
    constructor(idempotencyKey: string, cause: unknown);
    idempotencyKey: string;
}
/**
 * Times are in milliseconds.
 */
export type ClientOptions = {
    /**
     * How often a request is sent at most. Default 6.
     */
    attempts?: number | undefined;
    /**
     * For one attempt, its answer's body included. Default 35000.
     */
    timeout?: number | undefined;
    /**
     * The first pause without Retry-After; it doubles. Default 250.
     */
    baseDelay?: number | undefined;
    /**
     * A longer Retry-After ends the retries. Default 30000.
     */
    maxDelay?: number | undefined;
    /**
     * Relative to the request's URL. Default "/.onceguard/tokens".
     */
    tokenUrl?: string | undefined;
    /**
     * Default: the global one.
     */
    fetch?: typeof fetch | undefined;
    /**
     * Keeps actions across page loads. Default: a page's
     * localStorage for pending ones, which all tabs share, and its sessionStorage for kept ones.
     */
    storage?: ActionStorage | null | undefined;
};
export type ActionStorage = {
    getItem: (name: string) => string | null;
    setItem: (name: string, value: string) => void;
};
export type ActionOptions = {
    /**
     * Your own key, in place of a random one.
     */
    idempotencyKey?: string | undefined;
    /**
     * Fetch a form token first; a string names its route.
     */
    token?: string | boolean | undefined;
    /**
     * After a success, the same call keeps its key until `forget`.
     */
    keepKey?: boolean | undefined;
    /**
     * Any JSON. It is stored with the action, and `pending` gives it back.
     */
    note?: any;
};
/**
 * An action that may have taken effect, and whose work has not answered.
 */
export type PendingAction = {
    idempotencyKey: string;
    note: any;
};
export type Client = {
    fetch: (input: RequestInfo | URL, init?: RequestInit & ActionOptions) => Promise<Response>;
    /**
     * Those of other tabs and earlier page loads too,
     * oldest first.
     */
    pending: () => PendingAction[];
    /**
     * Makes the same call a new action. Without a
     * key, it forgets the successes that `keepKey` kept.
     */
    forget: (idempotencyKey?: string) => void;
};
export type Entry = {
    /**
     * Of the request, whose body and credentials are never stored.
     */
    digest: string;
    key: string;
    token: string | null;
    /**
     * False for a success that `keepKey` kept.
     */
    pending: boolean;
    note: any;
    /**
     * More than one page has sent it.
     */
    joined?: boolean | undefined;
    savedAt?: number | undefined;
};
