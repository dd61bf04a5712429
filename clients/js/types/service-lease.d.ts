export class ServiceLease extends Lease {
    /**
     * @param {import("./transport.js").Reply} grant
     * @param {import("./service.js").Service} service
     */
    constructor({ body, sentAt }: import("./transport.js").Reply, service: import("./service.js").Service);
    renewedAt: number;
    get isWorking(): boolean;
    isFresh(): boolean;
    refresh(): Promise<void>;
    beginWork(): void;
    /**
     * The lease is renewed until the ending is written.
     * @param {import("./lease.js").Ending} ending
     * @param {string} [result]
     */
    end(ending: import("./lease.js").Ending, result?: string | undefined): Promise<void>;
    drop(): void;
    /** @returns {import("./renewer.js").Kept} */
    asKept(): import("./renewer.js").Kept;
    #private;
}
import { Lease } from "./lease.js";
