/**
 * All users of one store share its threads and connections. A store in memory is its one user's.
 * @param {string} url
 * @param {Options} options
 * @param {object} user
 */
export function engineFor(url: string, options: Options, user: object): Engine;
/** It opens its store for the first claim, and again for the first one after `close`. */
export class Engine {
    /**
     * @param {string} url
     * @param {Options} options
     */
    constructor(url: string, { namespace, formerNamespace, encryptionKeys, timeout }: Options);
    timeout: number;
    claim(request: object, wait: number, signal?: AbortSignal): Promise<import("./backend.js").Reply>;
    /** @param {Reply} grant */
    leaseOf({ body }: Reply): EngineLease;
    /** @param {string} owner */
    beginWork(owner: string): void;
    /** @param {string} owner */
    leaseLeft(owner: string): number;
    /**
     * @param {{id: string, owner: string}} grant
     * @param {import("./lease.js").Ending} ending
     * @param {string} [result]
     */
    end({ id, owner }: {
        id: string;
        owner: string;
    }, ending: import("./lease.js").Ending, result?: string | undefined): Promise<import("./backend.js").Reply>;
    /** @param {EngineLease} lease */
    drop({ owner }: EngineLease): void;
    /**
     * @param {string} id
     * @param {string} finding
     */
    resolve(id: string, finding: string): Promise<import("./backend.js").Reply>;
    /** The store stays open while it has calls or unwritten endings. */
    close(): Promise<boolean>;
    /** The process ends. Endings get one more time-out, and the keys of running work are held. */
    closeNow(): void;
    #private;
}
export type Reply = import("./backend.js").Reply;
export type Options = import("./claims.js").StoreOptions & {
    timeout: number;
};
import { EngineLease } from "./engine-lease.js";
