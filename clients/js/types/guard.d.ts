/**
 * @template T
 * @param {import("./backend.js").Backend} backend
 * @param {Plan} plan
 * @param {(attempt: any) => T | PromiseLike<T>} work
 * @returns {Promise<import("./claims.js").Done<T>>}
 */
export function guard<T>(backend: import("./backend.js").Backend, plan: Plan, work: (attempt: any) => T | PromiseLike<T>): Promise<import("./claims.js").Done<T>>;
/**
 * A call's or a step's checked options.
 */
export type Plan = {
    /**
     * The claim's body, but for its `wait`.
     */
    request: Record<string, unknown> & {
        key: string;
    };
    wait: number;
    onUnknown: import("./claims.js").OnUnknown<any>;
    releaseOn: Function[];
    connection?: import("./database.js").Queryable | undefined;
    signal?: AbortSignal | undefined;
    /**
     * The work has left its key free.
     */
    onNoEffect?: (() => void) | undefined;
    /**
     * The work has returned, but its caller's transaction did not commit.
     */
    onRollback?: (() => void) | undefined;
};
