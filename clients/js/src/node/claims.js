// Runs work once per key, across processes and hosts: on a store, or through a claims service.
import { backendFor } from "./backend.js";
import { guard } from "./guard.js";
import { isTable, planOfCall } from "./request.js";

export { LeaseLostError, NoEffect, RefusedError, ResultNotKeptError, StoreError } from "./errors.js";
export { AttemptTable } from "./table.js";
export { inTransaction } from "./transaction.js";

/**
 * @typedef {object} StoreOptions
 * @property {string} [namespace] As in the config of a gateway that shares the store.
 * @property {string} [formerNamespace]
 * @property {string[]} [encryptionKeys]
 */

/**
 * @typedef {object} Place
 * @property {string} [store] A store's URL, such as sqlite:onceguard.db, redis://host or memory. This
 *   process then needs no service. Default: $ONCEGUARD_STORE, unless a service is named.
 * @property {string} [url] A claims service: http://, https:// or unix:/path. Default:
 *   $ONCEGUARD_CLAIMS_URL, or with no store http://127.0.0.1:8082.
 * @property {string} [token] For the service. Default: $ONCEGUARD_CLAIMS_TOKEN.
 * @property {object} [tls] For the service: options of `tls.connect`, such as `ca`.
 * @property {number} [timeout] For each call to the service, and for `close`, in milliseconds. Default 5000.
 */

/** @typedef {Place & StoreOptions} Connection */

/**
 * An attempt that may or may not have had its effect.
 * @typedef {object} Question
 * @property {string} key The call's key, or the step's.
 * @property {string} attemptId
 * @property {string} recordId
 * @property {Record<string, string>} labels
 */

/**
 * "none" promises that the attempt has had no effect, and never will.
 * @template T What the work returns.
 * @typedef {{effect: "done", result: T} | {effect: "none"} | {effect: "unknown"}
 *   | (undefined extends T ? {effect: "done"} : never)} Finding
 */

/**
 * @template T
 * @typedef {(question: Question) => Finding<T> | PromiseLike<Finding<T>>} Ask
 */

/**
 * @template T
 * @template [C=any]
 * @typedef {"hold" | "retry" | Ask<T> | import("./table.js").AttemptTable<C>} OnUnknown
 */

/**
 * T, as the work alone decides it. NoInfer would need TypeScript 5.4.
 * @template T
 * @typedef {[T][T extends any ? 0 : never]} Known
 */

/**
 * Times are in milliseconds. Those left out take onceguard's defaults.
 * @template [T=unknown]
 * @typedef {object} Terms
 * @property {string} group Keys of different groups never meet.
 * @property {string[]} [formerGroups] Earlier names of the group, whose keys still count.
 * @property {number} [lease]
 * @property {number} [window]
 * @property {number} [holdFor]
 * @property {number} [wait] How long a duplicate waits for the first call's result.
 * @property {OnUnknown<T>} [onUnknown] What to do with a held key. Default "hold". An attempt table
 *   needs a `connection`.
 * @property {(abstract new (...args: any[]) => unknown)[]} [releaseOn] Classes of errors that, like
 *   NoEffect, mean that the work had no effect. Any other error holds the key.
 */

/**
 * @typedef {object} Call
 * @property {unknown} [fingerprint] The same key with another one is refused. It is compared by value.
 * @property {Record<string, string>} [labels]
 * @property {AbortSignal} [signal] Stops the claiming, and is passed on to the work.
 * @property {boolean} [steps] Every effect of the work is inside a step, so the work runs again after
 *   a crash or an error.
 * @property {import("./database.js").Queryable} [connection] That of the caller's transaction, for
 *   the attempt table's row.
 */

/**
 * @typedef {object} BasicAttempt
 * @property {string} id No other attempt ever has it.
 * @property {string} key The same for all attempts. A step's is fit for a provider's Idempotency-Key.
 * @property {number} number Above 1, an earlier attempt may have done the work.
 * @property {string} recordId
 * @property {AbortSignal} signal Aborted when the lease is lost, or with the caller's signal.
 * @property {() => void} release The work had no effect: free the key, however the work ends.
 * @property {() => void} hold Nobody knows the effect: hold the key, however the work ends.
 */

/** @typedef {BasicAttempt & {step: Step}} Attempt */

/**
 * Under an attempt table, the step does all of its work on `connection`.
 * @template [C=undefined]
 * @typedef {BasicAttempt & {connection: C}} StepAttempt
 */

/**
 * @template T
 * @template [C=any]
 * @typedef {object} StepOptions
 * @property {OnUnknown<T, C>} [onUnknown] What to do if the step is in doubt. Default "hold".
 * @property {Terms["releaseOn"]} [releaseOn] Default: the call's.
 * @property {Call["connection"]} [connection] With an attempt table: that of the caller's transaction.
 *   Without it, the step gets a transaction of its own.
 * @property {boolean} [ignoreResult] The step gives no result, and so needs none to be kept.
 */

/**
 * Runs the work once for the call's key, and gives its result, fresh or stored.
 * @typedef {{
 *   <C = undefined>(name: string, work: (attempt: StepAttempt<C>) => unknown,
 *     options: StepOptions<unknown, C> & {ignoreResult: true}): Promise<void>;
 *   <T, C = undefined>(name: string, work: (attempt: StepAttempt<C>) => T | PromiseLike<T>,
 *     options?: StepOptions<Known<T>, C> & {ignoreResult?: false}): Promise<T>;
 * }} Step
 */

/**
 * @template T
 * @typedef {{outcome: "executed", result: T, leaseLost: boolean}
 *   | {outcome: "replayed", result: T}
 *   | {outcome: "result_not_kept", result?: undefined}} Done
 */

export class Claims {
  #terms;
  #backend;

  /** @param {Connection & Terms} options */
  constructor({ store, url, token, timeout, tls, namespace, formerNamespace, encryptionKeys, ...terms }) {
    this.#terms = terms;
    this.#backend = backendFor({ store, url, token, timeout, tls, namespace, formerNamespace, encryptionKeys }, this);
  }

  /**
   * Resolves once the work is done, by this call or an earlier one. Otherwise it rejects with a
   * RefusedError, or with the work's own error.
   * @template T
   * @param {string | number | bigint} key
   * @param {(attempt: Attempt) => T | PromiseLike<T>} work
   * @param {Call & Partial<Terms<Known<T>>>} [options]
   * @returns {Promise<Done<T>>}
   */
  async run(key, work, options) {
    if (typeof work !== "function") throw new TypeError("The work must be a function.");
    const terms = this.#termsWith(options);
    // The table would answer "none" for work that did not use its transaction.
    if (isTable(terms.onUnknown) && !terms.connection) {
      throw new TypeError("With an attempt table, use claims.transact, or give your transaction's connection.");
    }
    return guard(this.#backend, planOfCall(key, terms), work);
  }

  /**
   * The same for work whose whole effect is what it does on `connection`. That is in a transaction,
   * which commits together with the attempt's row. So the table settles every unknown outcome.
   * @template C, T
   * @param {import("./table.js").AttemptTable<C>} table
   * @param {string | number | bigint} key
   * @param {(connection: C, attempt: Attempt) => T | PromiseLike<T>} work
   * @param {Omit<Call, "steps" | "connection"> & Partial<Omit<Terms, "onUnknown" | "releaseOn">>} [options]
   * @returns {Promise<Done<T>>}
   */
  async transact(table, key, work, options) {
    if (!isTable(table) || typeof work !== "function") {
      throw new TypeError("transact takes an AttemptTable, a key and a function.");
    }
    const plan = planOfCall(key, { ...this.#termsWith(options), onUnknown: table });
    return guard(this.#backend, plan, (attempt) => work(attempt.connection, attempt));
  }

  /** Waits up to `timeout` for unwritten endings, and says whether all were written. */
  close() {
    return this.#backend.close();
  }

  /**
   * @param {Call & Partial<Terms<any>>} [options]
   * @returns {Call & Terms<any>}
   */
  #termsWith(options) {
    if (!options) return this.#terms;
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    return { ...this.#terms, ...Object.fromEntries(given) };
  }
}
