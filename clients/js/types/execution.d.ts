export class Execution {
    /**
     * @param {{id: string, attempt_id: string, attempt: number, step_key?: string}} grant
     * @param {import("./guard.js").Plan} plan
     * @param {import("./steps.js").Steps | undefined} steps
     */
    constructor(grant: {
        id: string;
        attempt_id: string;
        attempt: number;
        step_key?: string;
    }, plan: import("./guard.js").Plan, steps: import("./steps.js").Steps | undefined);
    /** @param {unknown} reason */
    stop(reason: unknown): void;
    /** @param {Work} work */
    run(work: Work): Promise<any>;
    /**
     * @param {import("./lease.js").Keeping} lease
     * @param {import("./transaction.js").Transaction | undefined} transaction The caller's.
     */
    end(lease: import("./lease.js").Keeping, transaction: import("./transaction.js").Transaction | undefined): Promise<void>;
    #private;
}
export type Ending = import("./lease.js").Ending;
export type Work = (attempt: any) => any;
