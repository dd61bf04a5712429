// Tells the service how claims ended, in batches, and repeats what did not get through.
import { setTimeout as sleep } from "node:timers/promises";

import { warn } from "./log.js";
import { LARGEST_RESULT, withResult } from "./results.js";
import { now } from "./transport.js";

const PAUSE = 200;
const LARGEST_BATCH = 1000;
const REPEAT_FOR = 3600000;

/**
 * @typedef {object} Entry
 * @property {object} fields
 * @property {string} [result] JSON.
 * @property {import("./service-lease.js").ServiceLease} [lease] A withdrawal has none.
 * @property {number} since
 * @property {boolean} [goesAlone] A batch with it was refused as a whole.
 * @property {(isWritten: boolean) => void} [tell] Set until its caller has heard.
 */

export class Endings {
  #transport;
  #timeout;
  /** @type {Set<Entry>} */
  #unwritten = new Set();
  #isSending = false;
  #keepsProcessUntil = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #pause;

  /**
   * @param {import("./transport.js").Transport} transport
   * @param {number} timeout
   */
  constructor(transport, timeout) {
    this.#transport = transport;
    this.#timeout = timeout;
  }

  /**
   * Resolves after the first try.
   * @param {import("./service-lease.js").ServiceLease} lease
   * @param {import("./lease.js").Ending} ending
   * @param {string} [result] JSON.
   */
  async end(lease, ending, result) {
    const fields = { id: lease.id, owner: lease.owner, ending };
    if (!await this.#add({ fields, result, lease, since: now() })) warn(`ending not written yet: ${lease.id}`);
  }

  /**
   * Resolves to whether the first try got through.
   * @param {object} claim As it was sent.
   */
  withdraw(claim) {
    return this.#add({ fields: { ending: "withdraw", claim }, since: now() });
  }

  /** Waits up to the time-out, and says whether all are written. */
  async flush() {
    const giveUpAt = now() + this.#timeout;
    while (this.#unwritten.size > 0 && now() < giveUpAt) await sleep(PAUSE / 10);
    return this.#unwritten.size === 0;
  }

  /**
   * @param {Entry} entry
   * @returns {Promise<boolean>}
   */
  #add(entry) {
    this.#keepsProcessUntil = entry.since + this.#timeout;
    this.#pause?.ref();
    return new Promise((tell) => {
      this.#unwritten.add(Object.assign(entry, { tell }));
      if (!this.#isSending) void this.#sendAll();
    });
  }

  async #sendAll() {
    this.#isSending = true;
    while (this.#unwritten.size > 0) {
      if (await this.#send(this.#nextBatch())) continue;
      await new Promise((resume) => {
        this.#pause = setTimeout(resume, PAUSE);
        if (now() > this.#keepsProcessUntil) this.#pause.unref();
      });
    }
    this.#isSending = false;
  }

  #nextBatch() {
    /** @type {Map<Entry, string>} */
    const batch = new Map();
    let bytes = 0;
    for (const entry of this.#unwritten) {
      const json = withResult(entry.fields, entry.result);
      bytes += Buffer.byteLength(json);
      if (batch.size > 0 && (entry.goesAlone || bytes > LARGEST_RESULT)) break;
      batch.set(entry, json);
      if (entry.goesAlone || batch.size === LARGEST_BATCH) break;
    }
    return batch;
  }

  /**
   * @param {Map<Entry, string>} batch
   * @returns {Promise<boolean>} Whether to go on without a pause.
   */
  async #send(batch) {
    const entries = [...batch.keys()];
    const reply = await this.#transport.tryPost("/endings", `{"endings":[${[...batch.values()]}]}`, this.#timeout);
    if (reply?.status === 400 || reply?.status === 413) {
      if (entries.length === 1) this.#apply(entries[0], "invalid");
      for (const entry of entries) entry.goesAlone = true;
      return true;
    }
    const statuses = reply?.body?.endings;
    const settled = entries.filter((entry, at) => this.#apply(entry, statuses?.[at]?.status));
    // Those behind this batch would only meet the same silence.
    if (!statuses) for (const entry of this.#unwritten) tell(entry, false);
    return settled.length > 0;
  }

  /**
   * @param {Entry} entry
   * @param {string | undefined} status
   * @returns {boolean} False if it must be sent again as it is.
   */
  #apply(entry, status) {
    const { lease } = entry;
    if (status === "invalid" && entry.result !== undefined) {
      warn(`result not kept: ${lease?.id} (the service refused it)`);
      entry.result = undefined;
      return true;
    }
    const isWritten = status === "ended" || status === "not_owner";
    if (status === "not_owner") lease?.lose();
    tell(entry, isWritten);
    this.#unwritten.delete(entry);
    if (!isWritten && status !== "invalid" && now() < entry.since + REPEAT_FOR) {
      // At the back, so that it keeps no other from its turn.
      this.#unwritten.add(entry);
      return false;
    }
    if (!isWritten && lease) warn(`key held: ${lease.id} (its ending could not be written)`);
    lease?.drop();
    return true;
  }
}

/**
 * @param {Entry} entry
 * @param {boolean} isWritten
 */
function tell(entry, isWritten) {
  entry.tell?.(isWritten);
  entry.tell = undefined;
}
