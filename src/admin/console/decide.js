// The dialog that confirms a change. It stays open until all went well, so a refusal cannot be missed.
import { parseJson } from "./api.js";
import { newDecisionId, send } from "./changes.js";
import { counted, find, make, messageOf, part, records, roughly } from "./dom.js";
import { focusIsLost } from "./focus.js";
import { isGroup, routeNamed } from "./routes.js";

/**
 * @typedef {import("./api.js").StoredRecord} StoredRecord
 * @typedef {import("./changes.js").Outcome} Outcome
 */

const MOST_NAMED = 5;
const TOAST_LASTS = 8000;
const RELEASE_WARNINGS = new Map([
  ["unknown", "The next request with a released key will run. Release only work that did not happen."],
  ["done", "The work has happened. The next request with this key will run it a second time."],
  ["running", "The work is still running. The next request with this key will run beside it."],
  ["unreadable", "The work may have happened. The next request with this key will run."],
]);
const CALL_WITH_STEPS = {
  done: "This call has steps. Those that have not run yet will be skipped.",
  none: "This call has steps. Those that are done or in doubt stay so, and will not run again.",
};

const dialog = find("#decide", HTMLDialogElement);
const fields = find("#decide fieldset", HTMLFieldSetElement);
const confirm = find("#decide-confirm", HTMLButtonElement);
const cancel = find("#decide-cancel", HTMLButtonElement);
const kind = find("#give", HTMLSelectElement);
const body = find("#give-body", HTMLTextAreaElement);
const reason = find("#reason", HTMLInputElement);
const report = part("#decide-report");

/** @type {((changed: StoredRecord[]) => void)[]} */
const listeners = [];
/** @type {{id: string, effect: "done" | "none", left: StoredRecord[], changed: number, isRepeat: boolean}} */
let job;
// Whether the dialog is meant to be open. A browser may close it against the page's will.
let isWanted = false;
let refocus = () => {};
let toastTimer = 0;

/** @param {(changed: StoredRecord[]) => void} listener */
export const whenChanged = (listener) => listeners.push(listener);

export function closeDialog() {
  isWanted = false;
  dialog.close();
}

/** @param {StoredRecord} record */
const nameOf = ({ id, labels }) => [...Object.values(labels ?? {}), id].join("  ");

/** @param {string[]} lines */
function someOf(lines) {
  const rest = lines.length > MOST_NAMED ? [`and ${counted(lines.length - MOST_NAMED)} more`] : [];
  return [...lines.slice(0, MOST_NAMED), ...rest].map((line) => make("li", line));
}

/** @param {StoredRecord} record */
const isReplayed = ({ route }) => routeNamed(route)?.replays ?? true;

/** @param {StoredRecord[]} chosen */
function promiseFor(chosen) {
  const spans = chosen.map(({ window_ms = 0, expires_in_ms }) => Math.max(window_ms, expires_in_ms));
  const [least, most] = [Math.min(...spans), Math.max(...spans)].map(roughly);
  const span = least === most ? least : `${least} to ${most}`;
  const promise = `Retries will not run for another ${span}: the rest of the hold, or the window if that is longer.`;
  if (!chosen.some(isReplayed)) return `${promise} They are refused as duplicates, since the route replays no answer.`;
  return chosen.length > 1 ? `${promise} No answer is stored; to give one, mark a record by itself.` : promise;
}

function fitFields() {
  part("#give-http").hidden = kind.value !== "answer";
  part("#give-text").hidden = !kind.value;
}

/**
 * @param {"done" | "none"} effect
 * @param {StoredRecord[]} chosen
 * @param {() => void} placeFocus Called if the control that opened the dialog has gone when it closes.
 */
export function decide(effect, chosen, placeFocus) {
  job = { id: newDecisionId(), effect, left: chosen, changed: 0, isRepeat: false };
  [isWanted, refocus] = [true, placeFocus];
  const [{ route, state, has_steps }] = chosen;
  const isDone = effect === "done";
  find("#decide form", HTMLFormElement).reset();
  const count = records(chosen.length);
  part("#decide h2").textContent = isDone ? `Mark ${count} as done?` : `Release ${count}?`;
  part("#decide-records").replaceChildren(...someOf(chosen.map(nameOf)));
  const consequence = isDone ? promiseFor(chosen) : (RELEASE_WARNINGS.get(state) ?? "");
  part("#decide-consequence").textContent = has_steps ? `${CALL_WITH_STEPS[effect]} ${consequence}` : consequence;
  // One customer's receipt must not go to another.
  part("#giving").hidden = !isDone || chosen.length > 1 || !isReplayed(chosen[0]);
  const isRoute = routeNamed(route) !== undefined;
  kind.options[1].disabled = !isRoute && isGroup(route);
  kind.options[2].disabled = isRoute;
  kind.options[3].disabled = kind.options[4].disabled = kind.options[1].disabled;
  fitFields();
  report.replaceChildren();
  fields.disabled = confirm.hidden = false;
  [confirm.textContent, cancel.textContent] = ["Confirm", "Cancel"];
  part("#toast").textContent = part("#decide-hint").textContent = "";
  dialog.showModal();
}

function given() {
  if (kind.value === "result") return { result: parseJson(body.value) };
  if (kind.value === "grpc") return { answer: { grpc: { reply_hex: body.value.replace(/\s/g, "") } } };
  if (kind.value === "tool") {
    return { answer: { tool_result: body.value.trim().startsWith("{") ? parseJson(body.value) : body.value } };
  }
  if (kind.value !== "answer") return {};
  const type = find("#give-type", HTMLInputElement).value.trim();
  // Invalid JSON would be replayed to the customer and could not be corrected, so check it first.
  if (/json/i.test(type) && body.value) parseJson(body.value);
  const status = Number(find("#give-status", HTMLInputElement).value);
  return { answer: { status, headers: type ? { "Content-Type": type } : {}, body: body.value } };
}

const success = () =>
  job.effect === "done" ? `Marked ${records(job.changed)} as done.` : `Released ${records(job.changed)}.`;

/**
 * @param {string} headline
 * @param {Outcome[]} outcomes
 */
function trouble(headline, outcomes) {
  const lines = outcomes.map(({ record, detail }) => `${nameOf(record)}: ${detail}`);
  return outcomes.length ? [make("p.bad", make("strong", headline)), make("ul", ...lines.map((line) => make("li", line)))] : [];
}

/** @param {Outcome[]} outcomes */
function conclude(outcomes) {
  const [changed, refused, uncertain, unproved] = ["changed", "refused", "uncertain", "unproved"].map((wanted) =>
    outcomes.filter(({ fate }) => fate === wanted),
  );
  const overtaken = changed.filter(({ detail }) => detail);
  job.changed += changed.length;
  if (changed.length === outcomes.length && overtaken.length === 0) {
    closeDialog();
    part("#toast").textContent = success();
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => (part("#toast").textContent = ""), TOAST_LASTS);
  } else {
    report.replaceChildren(
      job.changed ? make("p", success()) : "",
      ...trouble(`Not changed: ${records(refused.length)}.`, refused),
      ...trouble(`Changed again after your decision: ${records(overtaken.length)}.`, overtaken),
      ...trouble(`Not known to be your doing: ${records(unproved.length)}. The try that got no answer may have ` +
        "taken effect, but the audit trail does not confirm it.", unproved),
      ...trouble(`May or may not have changed: ${records(uncertain.length)}. Trying again is safe.`, uncertain),
    );
    // After an uncertain result, only the same decision may be sent again. If nothing was changed,
    // the operator may edit the input.
    job.isRepeat ||= uncertain.length > 0;
    fields.disabled = job.isRepeat || job.changed > 0;
    if (fields.disabled) job.left = uncertain.map(({ record }) => record);
    confirm.hidden = job.left.length === 0;
    [confirm.textContent, cancel.textContent] = ["Try again", "Close"];
    (confirm.hidden ? cancel : confirm).focus({ preventScroll: true });
    report.scrollIntoView({ block: "nearest" });
  }
  for (const listener of listeners) listener(changed.map(({ record }) => record));
}

async function carryOut() {
  const decision = { id: job.id, effect: job.effect, reason: reason.value.trim(), given: {} };
  try {
    decision.given = given();
  } catch (error) {
    return report.replaceChildren(make("p.bad", `That is not JSON, so nothing was sent. ${messageOf(error)}`));
  }
  const { left } = job;
  fields.disabled = confirm.disabled = cancel.disabled = part("main").inert = true;
  const outcomes = await send(left, decision, job.isRepeat, (sent) => {
    report.replaceChildren(make("p.quiet", `Sending: ${counted(sent)} of ${counted(left.length)}`));
  });
  confirm.disabled = cancel.disabled = part("main").inert = false;
  conclude(outcomes);
}

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  void carryOut();
});

// Escape, or a phone's Back, must not throw away what was typed, or hide a change that is under way.
/** @param {Event} event */
function mayDismiss(event) {
  const hasTyped = !confirm.hidden && (body.value !== "" || reason.value !== "");
  if (!hasTyped && !cancel.disabled) return closeDialog();
  event.preventDefault();
  if (!cancel.disabled) part("#decide-hint").textContent = `To discard what you typed, press ${cancel.textContent}.`;
}
dialog.addEventListener("cancel", mayDismiss);
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  // A page cannot prevent a second Escape.
  if (isWanted) dialog.showModal();
  else if (focusIsLost()) refocus();
});
cancel.addEventListener("click", closeDialog);
kind.addEventListener("change", fitFields);
