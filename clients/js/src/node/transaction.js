// Knows when work runs inside its caller's transaction, which must commit before the work is done.
import { AsyncLocalStorage } from "node:async_hooks";

/** @typedef {(hasCommitted: boolean) => Promise<void>} Finish */

/** @type {AsyncLocalStorage<Transaction>} */
const current = new AsyncLocalStorage();

export class Transaction {
  #outer = openTransaction();
  /** @type {Finish[]} */
  #waiting = [];
  /** @type {boolean | undefined} Unset while it is open. */
  #hasCommitted;

  /** @returns {Transaction | undefined} It, or the nearest one around it that has not ended. */
  get nearestOpen() {
    return this.#hasCommitted === undefined ? this : this.#outer?.nearestOpen;
  }

  /** @param {Finish} finish */
  async atEnd(finish) {
    if (this.#hasCommitted === undefined) this.#waiting.push(finish);
    // A savepoint's work is lost with the transaction around it.
    else if (this.#hasCommitted && this.#outer) await this.#outer.atEnd(finish);
    else await finish(this.#hasCommitted);
  }

  /** @param {boolean} hasCommitted */
  async end(hasCommitted) {
    this.#hasCommitted = hasCommitted;
    // In order, so that no call is done before its steps are.
    for (const finish of this.#waiting.splice(0)) await this.atEnd(finish);
  }
}

/** @returns {Transaction | undefined} */
export const openTransaction = () => current.getStore()?.nearestOpen;

/**
 * Tells the package of a transaction that you begin yourself. Calls and steps inside it are done
 * only once `transact` has resolved, and are held if it rejects.
 * @template T
 * @param {() => T | PromiseLike<T>} transact It begins a transaction, and rejects unless that commits.
 * @returns {Promise<T>}
 */
export async function inTransaction(transact) {
  const transaction = new Transaction();
  let hasCommitted = false;
  try {
    const result = await current.run(transaction, async () => transact());
    hasCommitted = true;
    return result;
  } finally {
    await transaction.end(hasCommitted);
  }
}
