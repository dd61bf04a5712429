// What a record says, with its answer.
import { decide } from "./decide.js";
import { button, counted, make, part, utc } from "./dom.js";

/** @typedef {import("./api.js").StoredRecord} StoredRecord */

const LONGEST_SHOWN = 20000;
// By `no_result`, or else by state.
const WHY_NO_ANSWER = new Map([
  ["not_kept", "none was kept. The route does not replay, the answer was too large or the store full, " +
    "or the work was recorded as done without one."],
  ["erased", "an operator erased it."],
  ["undecryptable", "none of this gateway's encryption keys opens it."],
  ["running", "the work is still running."],
  ["unknown", "the attempt ended without a clear one, so the work may or may not have happened."],
  ["unreadable", "the record is damaged, or was written by a newer version."],
]);

/** @param {StoredRecord} record */
export function labelsOf({ labels }) {
  if (labels === null) return [make("span.label", "labels cannot be decrypted")];
  return Object.entries(labels ?? {}).map(([name, value]) => make("span.label", make("small", `${name}:`), value));
}

/** @param {StoredRecord} record */
function storedText({ answer, grpc, tool_result, result, result_hex }) {
  if (tool_result) return `Tool result\n\n${JSON.stringify(tool_result, null, 2)}`;
  if (!answer) return result_hex === undefined ? JSON.stringify(result, null, 2) : `In hex: ${result_hex}`;
  const [head, tail] = [answer.headers, answer.trailers ?? []].map((all) => all.map((field) => field.join(": ")));
  const status = grpc ? `gRPC ${grpc.status} ${grpc.message ?? ""}`.trim() : `HTTP ${answer.status}`;
  const body = grpc?.reply_hex.map((hex) => `Reply in hex: ${hex}`) ?? [answer.body ?? `In hex: ${answer.body_hex}`];
  return [status, ...head, "", ...body, ...(tail.length ? ["", ...tail] : [])].join("\n");
}

/** @param {StoredRecord} record */
function answerOf(record) {
  if (record.has_steps && record.state === "unknown") {
    return [make("p.quiet", "This call needs no decision: its next retry goes on after the steps that are done. " +
      "Only a step that is in doubt needs one.")];
  }
  const why = WHY_NO_ANSWER.get(record.no_result ?? record.state);
  if (why) return [make("p.quiet", `No answer: ${why}`)];
  const text = storedText(record) ?? "";
  const shown = make("pre", text.slice(0, LONGEST_SHOWN));
  if (text.length <= LONGEST_SHOWN) return [shown];
  const showAll = button(`Show all ${counted(text.length)} characters`, () => {
    shown.textContent = text;
    shown.tabIndex = 0;
    shown.focus();
    showAll.remove();
  });
  return [shown, showAll];
}

/** @param {StoredRecord} record */
export function actionsFor(record) {
  const refocus = () => part("#found").focus({ preventScroll: true });
  const actions = make(
    "div.actions",
    record.state === "unknown" ? button("Mark done", () => decide("done", [record], refocus)) : "",
    button("Release", () => decide("none", [record], refocus)),
  );
  return make("div.changes", actions);
}

/**
 * @param {StoredRecord} record
 * @param {HTMLElement} expiry Its text is the caller's to keep up to date.
 */
export function describe(record, expiry) {
  const { id, state, attempt, attempt_id, written_at } = record;
  const labels = labelsOf(record);
  const facts = Object.entries({
    State: make(state === "done" ? "strong.good" : "strong", state),
    Record: make("code", id),
    Route: record.route,
    Labels: labels.length > 0 && make("span", ...labels),
    Attempt: attempt_id && make("span", `${attempt}, `, make("code", attempt_id)),
    Written: written_at && utc(written_at),
    Expires: expiry,
    Asking: state === "unknown" && record.asks && "the service can be asked what happened",
  });
  return [
    make("dl", ...facts.flatMap(([name, value]) => (value ? [make("dt", name), make("dd", value)] : []))),
    ...answerOf(record),
    actionsFor(record),
  ];
}
