export class Steps {
    /**
     * @param {import("./guard.js").Plan} call
     * @param {(step: import("./guard.js").Plan, work: (attempt: any) => unknown) =>
     *   Promise<import("./claims.js").Done<unknown>>} guard
     */
    constructor(call: import("./guard.js").Plan, guard: (step: import("./guard.js").Plan, work: (attempt: any) => unknown) => Promise<import("./claims.js").Done<unknown>>);
    get hadNoEffect(): boolean;
    /**
     * @param {string} name
     * @param {(attempt: any) => unknown} work
     * @param {import("./claims.js").StepOptions<any>} options
     * @param {AbortSignal} signal The call's. No step begins once it is aborted.
     */
    run(name: string, work: (attempt: any) => unknown, options: import("./claims.js").StepOptions<any>, signal: AbortSignal): Promise<unknown>;
    /**
     * Runs the call's function. A call that returns is not done before the steps that it left running are.
     * @template T
     * @param {() => T | PromiseLike<T>} work
     */
    during<T>(work: () => T | PromiseLike<T>): Promise<T>;
    #private;
}
