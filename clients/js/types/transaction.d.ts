/**
 * Tells the package of a transaction that you begin yourself. Calls and steps inside it are done
 * only once `transact` has resolved, and are held if it rejects.
 * @template T
 * @param {() => T | PromiseLike<T>} transact It begins a transaction, and rejects unless that commits.
 * @returns {Promise<T>}
 */
export function inTransaction<T>(transact: () => T | PromiseLike<T>): Promise<T>;
export class Transaction {
    /** @returns {Transaction | undefined} It, or the nearest one around it that has not ended. */
    get nearestOpen(): Transaction | undefined;
    /** @param {Finish} finish */
    atEnd(finish: Finish): Promise<void>;
    /** @param {boolean} hasCommitted */
    end(hasCommitted: boolean): Promise<void>;
    #private;
}
export function openTransaction(): Transaction | undefined;
export type Finish = (hasCommitted: boolean) => Promise<void>;
