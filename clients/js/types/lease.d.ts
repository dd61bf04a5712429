/** @typedef {"complete" | "release" | "abandon" | "not-started"} Ending */
/**
 * What the engine and the service each do in their own way.
 * @typedef {object} Keeping
 * @property {() => boolean} isFresh Whether enough of the lease is left to begin the work.
 * @property {() => Promise<void>} refresh Comes closer to that, or throws a RefusedError.
 * @property {() => void} beginWork
 * @property {(ending: Ending, result?: string) => Promise<void>} end Resolves after the first try.
 *   The work has run, so a failure to say so is never the caller's error. `result` is JSON.
 */
export class Lease {
    /** @param {{id: string, owner: string, lease_ms: number}} grant */
    constructor(grant: {
        id: string;
        owner: string;
        lease_ms: number;
    });
    isLost: boolean;
    /** @type {{stop(reason: Error): void} | undefined} */
    work: {
        stop(reason: Error): void;
    } | undefined;
    id: string;
    owner: string;
    length: number;
    lose(): void;
    /** @param {boolean} wasTaken */
    refusalToBegin(wasTaken: boolean): RefusedError;
}
export type Ending = "complete" | "release" | "abandon" | "not-started";
/**
 * What the engine and the service each do in their own way.
 */
export type Keeping = {
    /**
     * Whether enough of the lease is left to begin the work.
     */
    isFresh: () => boolean;
    /**
     * Comes closer to that, or throws a RefusedError.
     */
    refresh: () => Promise<void>;
    beginWork: () => void;
    /**
     * Resolves after the first try.
     * The work has run, so a failure to say so is never the caller's error. `result` is JSON.
     */
    end: (ending: Ending, result?: string) => Promise<void>;
};
import { RefusedError } from "./errors.js";
