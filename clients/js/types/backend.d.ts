/**
 * @param {import("./claims.js").Connection} connection
 * @param {object} user The store stays open for as long as this lives.
 * @returns {Backend}
 */
export function backendFor({ store, url, token, timeout, tls, ...storeOptions }: import("./claims.js").Connection, user: object): Backend;
/**
 * An answer of the claims API, whichever way it came.
 */
export type Reply = {
    status: number;
    text: string;
    body: any;
    retryAfter: number | undefined;
};
export type Backend = {
    /**
     * Throws a
     * RefusedError if the store cannot decide, and the signal's reason once that is aborted.
     */
    claim: (request: object, wait: number, signal?: AbortSignal) => Promise<Reply>;
    /**
     *   Every grant is given to it, and is then ended.
     */
    leaseOf: (grant: any) => import("./lease.js").Lease & import("./lease.js").Keeping;
    resolve: (id: string, finding: string) => Promise<Reply | undefined>;
    close: () => Promise<boolean>;
};
