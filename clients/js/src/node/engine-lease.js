// A lease that the engine in this process renews.
import { setTimeout as sleep } from "node:timers/promises";

import { Lease } from "./lease.js";
import { warn } from "./log.js";

const PAUSE = 10;

export class EngineLease extends Lease {
  #engine;
  #waited = 0;

  /**
   * @param {{id: string, owner: string, lease_ms: number}} grant
   * @param {import("./engine.js").Engine} engine
   */
  constructor(grant, engine) {
    super(grant);
    this.#engine = engine;
  }

  isFresh() {
    return !this.isLost && this.#engine.leaseLeft(this.owner) > this.length / 3;
  }

  async refresh() {
    const wasTaken = this.#engine.leaseLeft(this.owner) < 0;
    this.#waited += PAUSE;
    if (wasTaken || this.isLost || this.#waited > this.#engine.timeout) throw this.refusalToBegin(wasTaken);
    await sleep(PAUSE);
  }

  beginWork() {
    this.#engine.beginWork(this.owner);
  }

  /**
   * @param {import("./lease.js").Ending} ending
   * @param {string} [result]
   */
  async end(ending, result) {
    let { status } = await this.#engine.end(this, ending, result);
    if (status === 400 || status === 413) {
      warn(`result not kept: ${this.id} (the engine refused it)`);
      ({ status } = await this.#engine.end(this, ending));
    }
    this.#engine.drop(this);
    if (status === 409) this.lose();
    else if (status >= 400) warn(`ending not written yet: ${this.id}`);
  }
}
