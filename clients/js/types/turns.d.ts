/** @typedef {(request: object, wait: number, signal?: AbortSignal) => Promise<import("./backend.js").Reply>} Send */
export class Turns {
    /**
     * @param {number} count
     * @param {number} timeout
     * @param {Send} send
     */
    constructor(count: number, timeout: number, send: Send);
    claim(request: object, wait: number, signal?: AbortSignal): Promise<import("./backend.js").Reply>;
    #private;
}
export type Send = (request: object, wait: number, signal?: AbortSignal) => Promise<import("./backend.js").Reply>;
