export class Service {
    /**
     * @param {import("./transport.js").Address} address
     * @param {string} [advice] What to add to the error if nothing listens there.
     */
    constructor(address: import("./transport.js").Address, advice?: string | undefined);
    number: number;
    address: import("./transport.js").Address;
    transport: Transport;
    endings: Endings;
    claim(request: object, wait: number, signal?: AbortSignal): Promise<import("./backend.js").Reply>;
    /** @param {import("./transport.js").Reply} grant */
    leaseOf(grant: import("./transport.js").Reply): ServiceLease;
    /**
     * @param {string} id
     * @param {string} finding
     */
    resolve(id: string, finding: string): Promise<import("./transport.js").Reply | undefined>;
    close(): Promise<boolean>;
    #private;
}
import { Transport } from "./transport.js";
import { Endings } from "./endings.js";
import { ServiceLease } from "./service-lease.js";
