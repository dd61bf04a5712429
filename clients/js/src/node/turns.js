// Lets a few claims out at a time, so that a burst does not run into its own time-outs.
import { RefusedError } from "./errors.js";

/** @typedef {(request: object, wait: number, signal?: AbortSignal) => Promise<import("./backend.js").Reply>} Send */

export class Turns {
  #free;
  #timeout;
  #send;
  /** @type {Set<{resolve: (turn?: unknown) => void, reject: (error: Error) => void}>} */
  #waiting = new Set();
  #answeredAt = 0;

  /**
   * @param {number} count
   * @param {number} timeout
   * @param {Send} send
   */
  constructor(count, timeout, send) {
    this.#free = count;
    this.#timeout = timeout;
    this.#send = send;
  }

  /** @type {Send} */
  async claim(request, wait, signal) {
    const reply = await this.#sendInTurn(request, signal);
    // A claim that waits takes no turn, or duplicates would keep all other keys waiting too.
    return wait > 0 && reply.body.code === "in_flight" ? this.#send(request, wait, signal) : reply;
  }

  /**
   * @param {object} request
   * @param {AbortSignal} [signal]
   */
  async #sendInTurn(request, signal) {
    if (this.#free > 0) this.#free -= 1;
    else await this.#turn(signal);
    const began = performance.now();
    try {
      const reply = await this.#send(request, 0, signal);
      this.#answeredAt = performance.now();
      return reply;
    } catch (error) {
      // Nothing has been decided for a whole time-out. Each turn would take as long.
      if (error instanceof RefusedError && this.#answeredAt < began && performance.now() > began + this.#timeout / 2) {
        for (const { reject } of this.#waiting) reject(new RefusedError(error.outcome, error.message, { cause: error }));
        this.#waiting.clear();
      }
      throw error;
    } finally {
      const [next] = this.#waiting;
      if (this.#waiting.delete(next)) next.resolve();
      else this.#free += 1;
    }
  }

  /** @param {AbortSignal} [signal] */
  #turn(signal) {
    let leave = () => {};
    return new Promise((resolve, reject) => {
      const place = { resolve, reject };
      leave = () => void (this.#waiting.delete(place) && reject(signal?.reason));
      this.#waiting.add(place);
      signal?.addEventListener("abort", leave);
    }).finally(() => signal?.removeEventListener("abort", leave));
  }
}
