// One guarded call or step, from its claim to its ending.
import { RefusedError } from "./errors.js";
import { Execution } from "./execution.js";
import { settle } from "./findings.js";
import { replayOf } from "./results.js";
import { Steps } from "./steps.js";
import { openTransaction } from "./transaction.js";

/**
 * A call's or a step's checked options.
 * @typedef {object} Plan
 * @property {Record<string, unknown> & {key: string}} request The claim's body, but for its `wait`.
 * @property {number} wait
 * @property {import("./claims.js").OnUnknown<any>} onUnknown
 * @property {Function[]} releaseOn
 * @property {import("./database.js").Queryable} [connection]
 * @property {AbortSignal} [signal]
 * @property {() => void} [onNoEffect] The work has left its key free.
 * @property {() => void} [onRollback] The work has returned, but its caller's transaction did not commit.
 */

const REFUSALS = ["in_flight", "outcome_unknown", "key_reused"];

/**
 * @template T
 * @param {import("./backend.js").Backend} backend
 * @param {Plan} plan
 * @param {(attempt: any) => T | PromiseLike<T>} work
 * @returns {Promise<import("./claims.js").Done<T>>}
 */
export async function guard(backend, plan, work) {
  const { request, wait, signal } = plan;
  const transaction = openTransaction();
  if (plan.connection && !transaction) throw new TypeError("A call with a connection must be inside inTransaction.");
  let reply = await backend.claim(request, wait, signal);
  if (reply.body.code === "outcome_unknown" && await settle(backend, plan, reply.body)) {
    reply = await backend.claim(request, wait, signal);
  }
  const { status, body, retryAfter } = reply;
  if (status === 201) return execute(backend, reply, plan, work, transaction);
  if (status === 200 && body.state === "done") return replayOf(reply);
  if (REFUSALS.includes(body.code)) throw new RefusedError(body.code, body.detail, { recordId: body.id, retryAfter });
  throw new Error(`onceguard answered ${status}: ${body.detail ?? ""}`);
}

/**
 * @template T
 * @param {import("./backend.js").Backend} backend
 * @param {import("./backend.js").Reply} grant
 * @param {Plan} plan
 * @param {(attempt: any) => T | PromiseLike<T>} work
 * @param {import("./transaction.js").Transaction | undefined} transaction
 * @returns {Promise<import("./claims.js").Done<T>>}
 */
async function execute(backend, grant, plan, work, transaction) {
  const { signal } = plan;
  const lease = backend.leaseOf(grant);
  const steps = plan.request.steps ? new Steps(plan, (step, stepWork) => guard(backend, step, stepWork)) : undefined;
  const execution = new Execution(grant.body, plan, steps);
  const passOn = () => execution.stop(signal?.reason);
  lease.work = execution;
  signal?.addEventListener("abort", passOn);
  /** @type {T} */
  let result;
  try {
    // A grant may lie unread for long. Nothing may come between the last look and the work.
    while (!lease.isFresh()) await lease.refresh();
    signal?.throwIfAborted();
    lease.beginWork();
    result = await execution.run(work);
  } finally {
    signal?.removeEventListener("abort", passOn);
    await execution.end(lease, transaction);
  }
  return { outcome: "executed", result, leaseLost: lease.isLost };
}
