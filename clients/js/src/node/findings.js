// Resolves a held key by what its attempt table or its callback says of the lost attempt.
import { RefusedError } from "./errors.js";
import { encodeResult, LARGEST_RESULT, withResult } from "./results.js";

/** @typedef {{effect: string, json?: string}} Found */

/**
 * @param {import("./table.js").AttemptTable} table
 * @param {any} refusal
 * @returns {Promise<Found>}
 */
async function askTable(table, { id, attempt_id, detail }) {
  const { effect, answer } = await table.settle(attempt_id).catch((cause) => {
    throw new RefusedError("store_unavailable", `${detail} The attempt table cannot be asked.`, { recordId: id, cause });
  });
  return { effect, json: answer === null || Buffer.byteLength(answer) > LARGEST_RESULT ? undefined : answer };
}

/**
 * @param {import("./claims.js").Ask<unknown>} ask
 * @param {any} refusal
 * @param {string} key
 * @returns {Promise<Found>}
 */
async function askCallback(ask, { id, attempt_id, labels = {}, step_key, detail }, key) {
  try {
    const finding = await ask({ recordId: id, attemptId: attempt_id, labels, key: step_key ?? key });
    const { effect, result, ...others } = /** @type {{effect?: any, result?: unknown}} */ (finding ?? {});
    if (!["done", "none", "unknown"].includes(effect) || Object.keys(others).length > 0) {
      throw new TypeError('onUnknown must return {effect: "done", result}, {effect: "none"} or {effect: "unknown"}.');
    }
    return { effect, json: effect === "done" ? encodeResult(id, result) : undefined };
  } catch (cause) {
    throw new RefusedError("outcome_unknown", `${detail} Its onUnknown callback failed.`, { recordId: id, cause });
  }
}

/**
 * @param {import("./backend.js").Backend} backend
 * @param {import("./guard.js").Plan} plan
 * @param {any} refusal The body of an answer to the plan's claim.
 * @returns {Promise<boolean>} Whether to claim again.
 */
export async function settle(backend, { onUnknown, request }, refusal) {
  const { id, attempt_id } = refusal;
  if (typeof onUnknown === "string" || !attempt_id) return false;
  const { effect, json } = await (typeof onUnknown === "function"
    ? askCallback(onUnknown, refusal, request.key)
    : askTable(onUnknown, refusal));
  if (effect === "unknown") return false;
  const reply = await backend.resolve(id, withResult({ attempt_id, effect }, json));
  // If someone else resolved it first, the new claim says how.
  if (reply && reply.status < 500) return true;
  throw new RefusedError("store_unavailable", "onceguard cannot be told what became of the lost attempt.", { recordId: id });
}
