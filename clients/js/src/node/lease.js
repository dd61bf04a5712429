// A granted claim, from its grant until its ending is written.
import { LeaseLostError, RefusedError } from "./errors.js";
import { warn } from "./log.js";

/** @typedef {"complete" | "release" | "abandon" | "not-started"} Ending */

/**
 * What the engine and the service each do in their own way.
 * @typedef {object} Keeping
 * @property {() => boolean} isFresh Whether enough of the lease is left to begin the work.
 * @property {() => Promise<void>} refresh Comes closer to that, or throws a RefusedError.
 * @property {() => void} beginWork
 * @property {(ending: Ending, result?: string) => Promise<void>} end Resolves after the first try.
 *   The work has run, so a failure to say so is never the caller's error. `result` is JSON.
 */

export class Lease {
  isLost = false;
  /** @type {{stop(reason: Error): void} | undefined} */
  work;

  /** @param {{id: string, owner: string, lease_ms: number}} grant */
  constructor(grant) {
    this.id = grant.id;
    this.owner = grant.owner;
    this.length = grant.lease_ms;
  }

  lose() {
    if (this.isLost) return;
    this.isLost = true;
    warn(`lease lost: ${this.id}`);
    this.work?.stop(new LeaseLostError(this.id));
  }

  /** @param {boolean} wasTaken */
  refusalToBegin(wasTaken) {
    const details = { recordId: this.id };
    return wasTaken
      ? new RefusedError("in_flight", "Another attempt took the key before the work began.", details)
      : new RefusedError("store_unavailable", "The claim was granted too late, and could not be renewed.", details);
  }
}
