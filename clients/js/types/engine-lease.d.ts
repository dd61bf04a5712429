export class EngineLease extends Lease {
    /**
     * @param {{id: string, owner: string, lease_ms: number}} grant
     * @param {import("./engine.js").Engine} engine
     */
    constructor(grant: {
        id: string;
        owner: string;
        lease_ms: number;
    }, engine: import("./engine.js").Engine);
    isFresh(): boolean;
    refresh(): Promise<void>;
    beginWork(): void;
    /**
     * @param {import("./lease.js").Ending} ending
     * @param {string} [result]
     */
    end(ending: import("./lease.js").Ending, result?: string | undefined): Promise<void>;
    #private;
}
import { Lease } from "./lease.js";
