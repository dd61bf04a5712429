// What a claim can end in, other than a result.

/** @typedef {"in_flight" | "outcome_unknown" | "key_reused" | "store_unavailable"} Refusal */

/** The work did not run in this call, and is not known to be done. */
export class RefusedError extends Error {
  /**
   * @param {Refusal} outcome
   * @param {string} message
   * @param {{recordId?: string, retryAfter?: number, cause?: unknown}} [details]
   */
  constructor(outcome, message, details = {}) {
    super(message, details);
    this.name = "RefusedError";
    /** @type {Refusal} */
    this.outcome = outcome;
    /** What `onceguard keys show` takes. */
    this.recordId = details.recordId;
    /** In milliseconds, where onceguard named a time. */
    this.retryAfter = details.retryAfter;
  }
}

/** The reason of an attempt's signal, once its lease has run out or was taken over. */
export class LeaseLostError extends Error {
  /** @param {string} recordId */
  constructor(recordId) {
    super(`The lease of ${recordId} is lost.`);
    this.name = "LeaseLostError";
    this.recordId = recordId;
  }
}

/** Work throws this to say that it had no effect, so that its key is free. */
export class NoEffect extends Error {
  /**
   * @param {string} [message]
   * @param {{cause?: unknown}} [options]
   */
  constructor(message, options) {
    super(message, options);
    this.name = "NoEffect";
  }
}

/** The store cannot be opened or used as it is set up. The work did not run. */
export class StoreError extends Error {
  /** @param {string} detail */
  constructor(detail) {
    super(`onceguard cannot use its store: ${detail}`);
    this.name = "StoreError";
  }
}

/** A step is done, and has no result to give. It never runs again, and its call is not done. */
export class ResultNotKeptError extends Error {
  /** @param {string} step */
  constructor(step) {
    super(`The step ${JSON.stringify(step)} is done, but its result was not kept. ` +
      "If the call does not need it, give the step `ignoreResult: true`.");
    this.name = "ResultNotKeptError";
    this.step = step;
  }
}
