// Runs granted work, and decides how it ended.
import { setMaxListeners } from "node:events";

import { NoEffect } from "./errors.js";
import { warn } from "./log.js";
import { encodeResult } from "./results.js";

/** @typedef {import("./lease.js").Ending} Ending */
/** @typedef {(attempt: any) => any} Work */

const ROLL_BACK = Symbol("the work called release");
let lastNumber = 0;
/** @type {WeakMap<object, number>} The latest execution that each NoEffect came out of. */
const thrownBy = new WeakMap();

/**
 * Node makes a controller's signal when it is first read, which is dear, and most work never reads it.
 * All attempts share one getter: a new one for each would keep them all alive until a full collection.
 */
class WithSignal {
  #stop;

  /** @type {PropertyDescriptor & ThisType<WithSignal>} */
  static #signal = {
    enumerable: true,
    get() {
      return this.#stop.signal;
    },
  };

  /** @param {AbortController} stop */
  constructor(stop) {
    this.#stop = stop;
    Object.defineProperty(this, "signal", WithSignal.#signal);
  }
}

export class Execution {
  #number = ++lastNumber;
  #plan;
  #steps;
  #table;
  #attempt;
  #stop = new AbortController();
  /** @type {Ending | undefined} */
  #chosen;
  /** @type {Ending} */
  #ending = "not-started";
  /** @type {string | undefined} */
  #stored;

  /**
   * @param {{id: string, attempt_id: string, attempt: number, step_key?: string}} grant
   * @param {import("./guard.js").Plan} plan
   * @param {import("./steps.js").Steps | undefined} steps
   */
  constructor(grant, plan, steps) {
    const stop = this.#stop;
    this.#plan = plan;
    this.#steps = steps;
    this.#table = typeof plan.onUnknown === "object" ? plan.onUnknown : undefined;
    // Each running step listens to it.
    if (steps) setMaxListeners(Infinity, stop.signal);
    this.#attempt = Object.assign(new WithSignal(stop), {
      id: grant.attempt_id, number: grant.attempt, recordId: grant.id, key: grant.step_key ?? plan.request.key,
      connection: plan.connection,
      release: () => void (this.#chosen = "release"),
      hold: () => void (this.#chosen = "abandon"),
      /** @type {(name: string, work: Work, options?: object) => Promise<unknown>} */
      step: (name, work, options = {}) => (steps?.run(name, work, options, stop.signal) ??
        Promise.reject(new TypeError("step needs a call with `steps: true`, and cannot be inside another step."))),
    });
  }

  /** @param {unknown} reason */
  stop(reason) {
    this.#stop.abort(reason);
  }

  /** @param {Work} work */
  run(work) {
    const { connection } = this.#plan;
    if (!this.#table) return this.#runPlainly(work);
    return connection ? this.#runOn(connection, this.#table, work) : this.#transact(this.#table, work);
  }

  /** @param {Work} work */
  async #runPlainly(work) {
    this.#ending = "abandon";
    try {
      const result = await (this.#steps ? this.#steps.during(() => work(this.#attempt)) : work(this.#attempt));
      if (!this.#chosen || this.#table) this.#stored = encodeResult(this.#attempt.recordId, result);
      this.#ending = "complete";
      return result;
    } catch (error) {
      // A cause does not count: the code that wrapped it may have had an effect of its own.
      if (this.#isOwnNoEffect(error) || this.#plan.releaseOn.some((kind) => error instanceof kind)) {
        this.#ending = "release";
      }
      throw error;
    }
  }

  /**
   * In the caller's transaction, which may go on and commit whatever the work throws.
   * @param {import("./database.js").Queryable} connection
   * @param {import("./table.js").AttemptTable} table
   * @param {Work} work
   */
  async #runOn(connection, table, work) {
    await table.recordBegun(connection, this.#attempt.id);
    const result = await this.#runPlainly(work);
    if (this.#chosen === "release") return result;
    this.#ending = "abandon";
    await table.recordDone(connection, this.#attempt.id, this.#stored);
    this.#ending = "complete";
    return result;
  }

  /**
   * In a transaction of its own.
   * @param {import("./table.js").AttemptTable} table
   * @param {Work} work
   */
  async #transact(table, work) {
    let result;
    try {
      await table.transact(this.#attempt.id, async (connection) => {
        // Whatever the work throws, its transaction is never committed.
        this.#ending = "release";
        this.#attempt.connection = connection;
        result = await work(this.#attempt);
        if (this.#chosen === "release") throw ROLL_BACK;
        // If the commit fails, only the table can say what came of it.
        this.#ending = "abandon";
        this.#stored = encodeResult(this.#attempt.recordId, result);
        return this.#stored && JSON.parse(this.#stored);
      });
      this.#ending = "complete";
    } catch (error) {
      if (error instanceof NoEffect) thrownBy.set(error, this.#number);
      if (error !== ROLL_BACK) throw error;
    }
    return result;
  }

  /**
   * One that came out of an inner guarded call says nothing of what this work did before it. A call
   * with steps knows that from its steps.
   * @param {unknown} error
   */
  #isOwnNoEffect(error) {
    if (!(error instanceof NoEffect) || (!this.#steps && (thrownBy.get(error) ?? 0) > this.#number)) return false;
    thrownBy.set(error, this.#number);
    return true;
  }

  /**
   * @param {import("./lease.js").Keeping} lease
   * @param {import("./transaction.js").Transaction | undefined} transaction The caller's.
   */
  end(lease, transaction) {
    const ending = this.#chosen ?? this.#ending;
    const hasEarlierEffects = this.#steps && (this.#attempt.number > 1 || !this.#steps.hadNoEffect);
    if (ending === "abandon" || (ending === "release" && hasEarlierEffects)) {
      return this.#hold(lease, this.#chosen ? "the work called hold" : "the work threw, and may have had its effect");
    }
    if (ending !== "complete") {
      this.#plan.onNoEffect?.();
      return lease.end(ending);
    }
    const hasOwnTransaction = this.#table && !this.#plan.connection;
    if (!transaction || hasOwnTransaction) return lease.end(ending, this.#stored);
    return transaction.atEnd(async (hasCommitted) => {
      // PostgreSQL answers COMMIT without an error, even where it rolls a failed transaction back.
      const isDone = hasCommitted && (!this.#table || await this.#table.isDone(this.#attempt.id).catch(() => false));
      if (isDone) return lease.end(ending, this.#stored);
      this.#plan.onRollback?.();
      return this.#hold(lease, "its transaction did not commit");
    });
  }

  /**
   * @param {import("./lease.js").Keeping} lease
   * @param {string} cause
   */
  #hold(lease, cause) {
    // A call with steps needs no operator, since its next attempt takes it over.
    if (!this.#steps) warn(`key held: ${this.#attempt.recordId} (${cause})`);
    return lease.end("abandon");
  }
}
