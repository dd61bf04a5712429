/**
 * @typedef {object} Address
 * @property {string} url
 * @property {string | undefined} token
 * @property {object | undefined} tls
 * @property {number} timeout
 */
/** @typedef {import("./backend.js").Reply & {sentAt: number}} Reply `sentAt` is by `now()`. */
export const SOCKETS: 32;
export function now(): number;
export class Unanswered extends Error {
    /**
     * @param {any} cause
     * @param {boolean} maybeSent
     * @param {boolean} wasReused
     */
    constructor(cause: any, maybeSent: boolean, wasReused: boolean);
    maybeSent: boolean;
    /** The service may just have closed an idle connection, so another try is worth it. */
    isStale: boolean;
}
export class Transport {
    /** @param {Address} address */
    constructor({ url, token, tls }: Address);
    /**
     * Sends the request at most once. Throws Unanswered.
     * @param {string} path
     * @param {string} json
     * @param {number} timeout
     * @param {AbortSignal} [signal]
     * @returns {Promise<Reply>}
     */
    post(path: string, json: string, timeout: number, signal?: AbortSignal | undefined): Promise<Reply>;
    /**
     * The same for a request that does no harm twice.
     * @param {string} path
     * @param {string} json
     * @param {number} timeout
     * @returns {Promise<Reply | undefined>} Nothing if no answer came.
     */
    tryPost(path: string, json: string, timeout: number): Promise<Reply | undefined>;
    close(): void;
    #private;
}
export type Address = {
    url: string;
    token: string | undefined;
    tls: object | undefined;
    timeout: number;
};
/**
 * `sentAt` is by `now()`.
 */
export type Reply = import("./backend.js").Reply & {
    sentAt: number;
};
