/** @template [C=any] The type of the pool's connections. */
export class AttemptTable<C = any> {
    /**
     * @param {import("./database.js").Queryable} pool Of the primary. Each of its queries must commit by itself.
     * @param {"postgres" | "mysql"} dialect
     */
    constructor(pool: import("./database.js").Queryable, dialect: "postgres" | "mysql");
    /** Makes the table if it is missing, and its index if that is. */
    create(): Promise<void>;
    /**
     * Runs the work in a transaction, and commits that with the attempt's row. If the attempt was
     * fenced off, it rolls back and throws the driver's duplicate-key error.
     * @template T
     * @param {string} attemptId
     * @param {(connection: C) => T | PromiseLike<T>} work What it returns is the answer, as JSON.
     * @returns {Promise<T>}
     */
    transact<T>(attemptId: string, work: (connection: C) => T | PromiseLike<T>): Promise<T>;
    /**
     * For a service behind the gateway that begins its transactions itself: call it last in the
     * work's. If it throws, the transaction must roll back.
     * @param {import("./database.js").Queryable} connection
     * @param {string} attemptId
     * @param {unknown} [answer]
     */
    record(connection: import("./database.js").Queryable, attemptId: string, answer?: unknown): Promise<void>;
    /**
     * For a guard in its caller's transaction, before the work. If that commits with only a part of
     * the work, the table must not say that none happened.
     * @param {import("./database.js").Queryable} connection
     * @param {string} attemptId
     */
    recordBegun(connection: import("./database.js").Queryable, attemptId: string): Promise<void>;
    /**
     * The same after the work.
     * @param {import("./database.js").Queryable} connection
     * @param {string} attemptId
     * @param {string | undefined} answer JSON.
     */
    recordDone(connection: import("./database.js").Queryable, attemptId: string, answer: string | undefined): Promise<void>;
    /**
     * Whether the attempt has committed. Unlike `ask`, it writes no fence.
     * @param {string} attemptId
     */
    isDone(attemptId: string): Promise<boolean>;
    /**
     * An answer of "none" stays true.
     * @param {string} attemptId
     * @returns {Promise<Finding>}
     */
    ask(attemptId: string): Promise<Finding>;
    /**
     * The same, with the answer as the JSON text that was stored.
     * @param {string} attemptId
     * @returns {Promise<{effect: Finding["effect"], answer: string | null}>}
     */
    settle(attemptId: string): Promise<{
        effect: Finding["effect"];
        answer: string | null;
    }>;
    /**
     * Rows must outlive `lease + holdFor`: a purged attempt would be answered "none".
     * @param {number} olderThan In milliseconds.
     */
    purge(olderThan: number): Promise<void>;
    #private;
}
export type Finding = {
    effect: "done";
    answer?: any;
} | {
    effect: "none";
} | {
    effect: "unknown";
};
