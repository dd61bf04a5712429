/**
 * @typedef {object} Entry
 * @property {object} fields
 * @property {string} [result] JSON.
 * @property {import("./service-lease.js").ServiceLease} [lease] A withdrawal has none.
 * @property {number} since
 * @property {boolean} [goesAlone] A batch with it was refused as a whole.
 * @property {(isWritten: boolean) => void} [tell] Set until its caller has heard.
 */
export class Endings {
    /**
     * @param {import("./transport.js").Transport} transport
     * @param {number} timeout
     */
    constructor(transport: import("./transport.js").Transport, timeout: number);
    /**
     * Resolves after the first try.
     * @param {import("./service-lease.js").ServiceLease} lease
     * @param {import("./lease.js").Ending} ending
     * @param {string} [result] JSON.
     */
    end(lease: import("./service-lease.js").ServiceLease, ending: import("./lease.js").Ending, result?: string | undefined): Promise<void>;
    /**
     * Resolves to whether the first try got through.
     * @param {object} claim As it was sent.
     */
    withdraw(claim: object): Promise<boolean>;
    /** Waits up to the time-out, and says whether all are written. */
    flush(): Promise<boolean>;
    #private;
}
export type Entry = {
    fields: object;
    /**
     * JSON.
     */
    result?: string | undefined;
    /**
     * A withdrawal has none.
     */
    lease?: import("./service-lease.js").ServiceLease | undefined;
    since: number;
    /**
     * A batch with it was refused as a whole.
     */
    goesAlone?: boolean | undefined;
    /**
     * Set until its caller has heard.
     */
    tell?: ((isWritten: boolean) => void) | undefined;
};
