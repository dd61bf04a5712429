// Sends an operator's decisions. Each names the attempt that was on show, so it is safe to repeat,
// and a page that is out of date changes nothing.
import { call, readRecord, Refusal } from "./api.js";
import { messageOf } from "./dom.js";
import { changesOf, isCertain, sentenceFor } from "./trail.js";

/**
 * @typedef {import("./api.js").StoredRecord} StoredRecord
 * @typedef {import("./trail.js").AuditEntry} AuditEntry
 * @typedef {{id: string, effect: "done" | "none", reason: string, given: object}} Decision
 * @typedef {{status: string, was?: string, code?: string, detail?: string}} Result
 *
 * @typedef {object} Outcome
 * @property {StoredRecord} record
 * @property {"changed" | "refused" | "uncertain" | "unproved"} fate Only `uncertain` is worth another try.
 * @property {string} detail
 */

const BATCH_SIZE = 250;
// By the record's present state.
const SAME_ATTEMPT = new Map([
  ["free", "Its key is free now."],
  ["done", "It is done by now."],
  ["running", "Its attempt is running."],
  ["unknown", "It is held now."],
]);
const LATER_ATTEMPT = new Map([
  ["done", "The work ran again, and that later attempt is done."],
  ["running", "The work is running again, as a later attempt."],
  ["unknown", "A later attempt is held now, so the work may have run again. Look at that one."],
]);

/**
 * /v1/resolve takes only unknown records.
 * @param {StoredRecord} record
 * @param {Decision} decision
 * @returns {Promise<Result>}
 */
async function releaseKnown({ id, revision, state, attempt_id }, decision) {
  const query = new URLSearchParams({ revision, force: String(state === "running"), decision_id: decision.id });
  try {
    await call("DELETE", `records/${id}?${query}&reason=${encodeURIComponent(decision.reason)}`);
    return { status: "resolved" };
  } catch (error) {
    if (!(error instanceof Refusal) || ![404, 409].includes(error.problem.status)) throw error;
    const now = await readRecord(id, { brief: true });
    const code = now?.attempt_id === attempt_id ? undefined : "changed";
    return { status: "unchanged", was: now?.state ?? "free", code, detail: error.message };
  }
}

/**
 * @param {StoredRecord[]} batch
 * @param {Decision} decision
 * @returns {Promise<Result[]>}
 */
async function resultsOf(batch, decision) {
  const { effect, reason, given } = decision;
  try {
    if (batch[0].state !== "unknown") return [await releaseKnown(batch[0], decision)];
    const decisions = batch.map(({ id, attempt_id }) => ({ id, attempt_id, effect, ...given }));
    return (await call("POST", "resolve", { decisions, reason, decision_id: decision.id })).results;
  } catch (error) {
    const status = error instanceof Refusal && error.problem.status < 500 ? "unchanged" : "failed";
    return batch.map(() => ({ status, detail: messageOf(error) }));
  }
}

/** @param {Result} result */
const presentOf = ({ was = "", code, detail = "" }) =>
  (code === "changed" && LATER_ATTEMPT.get(was)) || (SAME_ATTEMPT.get(was) ?? detail);

/**
 * A record may be in the wanted state by somebody else's doing. So only the audit trail can show that
 * an earlier try of this decision took effect.
 * @param {Result} result
 * @param {AuditEntry[] | undefined} changes Undefined if the trail cannot be read.
 * @param {string | undefined} triedAs The decision's id, if an earlier try may have taken effect.
 * @returns {Omit<Outcome, "record">}
 */
function judge(result, changes, triedAs) {
  if (result.status === "resolved") return { fate: "changed", detail: "" };
  // A try that was refused unread says nothing of an earlier one.
  if (result.status === "failed" || (triedAs && !result.was)) return { fate: "uncertain", detail: result.detail ?? "" };
  const story = (/** @type {AuditEntry[]} */ entries) => [...entries.map(sentenceFor), presentOf(result)].join(" ");
  if (!triedAs) return { fate: "refused", detail: story(changes ?? []) };
  if (!changes) return { fate: "uncertain", detail: `${presentOf(result)} The audit trail cannot be read.` };

  const others = changes.filter(({ decision_id }) => decision_id !== triedAs);
  if (changes.some((entry) => entry.decision_id === triedAs && isCertain(entry))) {
    return { fate: "changed", detail: others.length ? story(others) : "" };
  }
  return { fate: others.some(isCertain) ? "refused" : "unproved", detail: story(others) };
}

// crypto.randomUUID is missing on a page that is not served over TLS.
export const newDecisionId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/**
 * @param {StoredRecord[]} records
 * @param {Decision} decision
 * @param {boolean} isRepeat Whether an earlier try may have taken effect.
 * @param {(sent: number) => void} onProgress
 * @returns {Promise<Outcome[]>}
 */
export async function send(records, decision, isRepeat, onProgress) {
  /** @type {Result[]} */
  const results = [];
  while (results.length < records.length) {
    onProgress(results.length);
    const batch = await resultsOf(records.slice(results.length, results.length + BATCH_SIZE), decision);
    results.push(...batch);
    // The store is not answering, and each further batch would only wait for another time-out.
    if (batch.every(({ status }) => status === "failed")) {
      results.push(...records.slice(results.length).map(() => batch[0]));
    }
  }
  const movedOn = records.filter((_, index) => results[index].status === "unchanged" && results[index].was);
  const changes = movedOn.length ? await changesOf(movedOn).catch(() => undefined) : undefined;
  return records.map((record, index) =>
    ({ record, ...judge(results[index], changes?.get(record.id), isRepeat ? decision.id : undefined) }));
}
