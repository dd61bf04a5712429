// The steps of one attempt at a call. Each is an ordinary claim, which the engine ties to the call.
import { AsyncLocalStorage } from "node:async_hooks";

import { ResultNotKeptError } from "./errors.js";
import { planOfStep } from "./request.js";

/** @type {AsyncLocalStorage<Steps>} Whose step is running. */
const insideStepOf = new AsyncLocalStorage();

export class Steps {
  #call;
  #guard;
  /** @type {Set<string>} Those that are running or have returned. */
  #names = new Set();
  /** @type {Set<Promise<unknown>>} */
  #running = new Set();
  #isOver = false;
  // Steps that had an effect, or may have.
  #effects = 0;

  /**
   * @param {import("./guard.js").Plan} call
   * @param {(step: import("./guard.js").Plan, work: (attempt: any) => unknown) =>
   *   Promise<import("./claims.js").Done<unknown>>} guard
   */
  constructor(call, guard) {
    this.#call = call;
    this.#guard = guard;
  }

  get hadNoEffect() {
    return this.#effects === 0;
  }

  /**
   * @param {string} name
   * @param {(attempt: any) => unknown} work
   * @param {import("./claims.js").StepOptions<any>} options
   * @param {AbortSignal} signal The call's. No step begins once it is aborted.
   */
  async run(name, work, options, signal) {
    const step = `The step ${JSON.stringify(name)}`;
    const { ignoreResult, ...terms } = options;
    if (typeof name !== "string" || typeof work !== "function") throw new TypeError("step takes a name and a function.");
    if (this.#isOver) throw new TypeError(`${step} began after its call had ended. Await each step.`);
    if (insideStepOf.getStore() === this) throw new TypeError(`${step} is inside another step.`);
    if (this.#names.has(name)) throw new TypeError(`${step} is used twice in one call. Give each step its own name.`);
    // A loop may try a step again that has failed or was rolled back. Its record then decides.
    const freeName = () => void this.#names.delete(name);
    const onNoEffect = () => void (this.#effects -= 1);
    const plan = { ...planOfStep(this.#call, name, terms, signal), onNoEffect, onRollback: freeName };

    this.#names.add(name);
    this.#effects += 1;
    const running = this.#guard(plan, async (attempt) => {
      const result = await insideStepOf.run(this, async () => work(attempt));
      return ignoreResult ? undefined : result;
    });
    this.#running.add(running);
    try {
      const done = await running;
      if (ignoreResult) return undefined;
      if (done.outcome === "result_not_kept") throw new ResultNotKeptError(name);
      return done.result;
    } catch (error) {
      freeName();
      throw error;
    } finally {
      this.#running.delete(running);
    }
  }

  /**
   * Runs the call's function. A call that returns is not done before the steps that it left running are.
   * @template T
   * @param {() => T | PromiseLike<T>} work
   */
  async during(work) {
    try {
      const result = await work();
      while (this.#running.size > 0) await Promise.all(this.#running);
      return result;
    } finally {
      this.#isOver = true;
    }
  }
}
