// The record that is on show. It follows the store for as long as it is in the page.
import { readRecord } from "./api.js";
import { make, messageOf, roughly, setText } from "./dom.js";
import { refill } from "./focus.js";
import { describe } from "./record.js";
import { stepsOf } from "./steps.js";
import { historyOf } from "./trail.js";

/** @typedef {import("./api.js").StoredRecord} StoredRecord */

/** @type {{element: HTMLElement, refresh: () => Promise<void>} | undefined} */
let opened;

/** @param {StoredRecord | undefined} record */
const signatureOf = (record) => JSON.stringify([record?.revision, record?.no_result, record?.labels]);

/**
 * @param {string} id
 * @param {StoredRecord | undefined} record Undefined if the key is free. Its history may say why.
 * @param {(id: string, label: string) => HTMLElement} linkTo
 */
export function openRecord(id, record, linkTo) {
  const [trouble, body, expiry] = [make("p.bad"), make("div"), make("span")];
  const [steps, history] = [stepsOf(id, linkTo), historyOf(id)];
  expiry.setAttribute("aria-live", "off");
  let isBusy = false;
  let hasJustChanged = false;

  /** @param {StoredRecord | undefined} shown */
  function draw(shown) {
    record = shown;
    const gone = `There is no record ${id}: it never ran, was released, or expired.`;
    refill(body, ...(shown ? describe(shown, expiry) : [make("p.bad", gone)]));
    void steps.search(shown);
    void history.reload();
  }

  /** @param {StoredRecord | undefined} latest */
  function drawTimes(latest) {
    if (!record || !latest) return;
    Object.assign(record, { expires_in_ms: latest.expires_in_ms, written_at: latest.written_at });
    setText(expiry, `in ${roughly(latest.expires_in_ms)}; then the key can run again`);
  }

  async function refresh() {
    if (isBusy) return;
    isBusy = true;
    try {
      // A brief read leaves no audit entry. The answer is read only when there is a new one to show.
      const latest = await readRecord(id, { brief: true });
      const hasChanged = signatureOf(latest) !== signatureOf(record);
      if (hasChanged) draw(latest?.state === "done" ? await readRecord(id) : latest);
      // A change's entry is written after the change itself, so the last look may have missed it.
      else if (hasJustChanged) void history.reload();
      hasJustChanged = hasChanged;
      drawTimes(latest);
      steps.refresh();
      setText(trouble, "");
    } catch (error) {
      setText(trouble, `Out of date. ${messageOf(error)}`);
    }
    isBusy = false;
  }

  draw(record);
  drawTimes(record);
  opened = { element: make("div", trouble, body, steps.element, history.element), refresh };
  return opened.element;
}

export function refreshOpened() {
  if (opened?.element.isConnected) void opened.refresh();
}
