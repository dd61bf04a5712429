// The audit trail.
import { call } from "./api.js";
import { button, make, messageOf, utc } from "./dom.js";
import { refill } from "./focus.js";

/**
 * @typedef {import("./api.js").StoredRecord} StoredRecord
 * @typedef {{at: string, by: string, action: string, record: string, reason: string, decision_id?: string}} AuditEntry
 * @typedef {{entries: AuditEntry[], next: string | null}} AuditPage
 */

const HISTORY_PAGES_AT_ONCE = 5;
// Of 1,000 entries each. That covers a decision on a full list, and as many changes after it.
const MOST_PAGES_OF_CHANGES = 20;
const ACTIONS = new Map([
  ["read", "read the answer"],
  ["release", "released it"],
  ["done", "marked it done"],
  ["erase", "erased the answer"],
]);

/** @param {AuditEntry} entry */
export const isCertain = ({ action }) => !action.endsWith("_uncertain");

/** @param {AuditEntry} entry */
function deedOf(entry) {
  const deed = ACTIONS.get(entry.action.split("_")[0]) ?? entry.action;
  return isCertain(entry) ? deed : `${deed} (the store did not confirm it)`;
}

/** @param {AuditEntry} entry */
export const sentenceFor = (entry) =>
  `${entry.by} ${deedOf(entry)} at ${utc(entry.at)}${entry.reason && `: “${entry.reason}”`}.`;

/**
 * Who released these records, or marked them done, since they were written. By id, and oldest first.
 * @param {StoredRecord[]} records
 */
export async function changesOf(records) {
  const writtenAt = new Map(records.map(({ id, written_at }) => [id, Date.parse(written_at ?? "") || 0]));
  const since = Math.min(...writtenAt.values());
  /** @type {Map<string, AuditEntry[]>} */
  const changes = new Map(records.map(({ id }) => [id, []]));
  for (let pages = 0, cursor = ""; pages < MOST_PAGES_OF_CHANGES; ++pages) {
    /** @type {AuditPage} */
    const { entries, next } = await call("GET", `audit?limit=1000&cursor=${cursor}`);
    for (const entry of entries) {
      const isLater = Date.parse(entry.at) >= (writtenAt.get(entry.record) ?? Infinity);
      if (isLater && /^(release|done)/.test(entry.action)) changes.get(entry.record)?.unshift(entry);
    }
    if (!next || Date.parse(entries.at(-1)?.at ?? "") < since) break;
    cursor = next;
  }
  return changes;
}

/** @param {AuditEntry} entry */
function historyItem(entry) {
  const { at, by, reason } = entry;
  return make("li", make("small", utc(at)), make("strong", by), ` ${deedOf(entry)}`, reason && `: ${reason}`);
}

/**
 * A record's history. What it shows stays until `reload` has something newer.
 * @param {string} id
 */
export function historyOf(id) {
  const [entries, end] = [make("ul"), make("p.quiet", "Searching the audit trail")];
  let latest = 0;
  /**
   * @param {string | null} cursor
   * @param {HTMLElement[]} items
   */
  async function load(cursor, items) {
    const mine = ++latest;
    const onward = (/** @type {string} */ label) => button(label, () => load(cursor, items));
    let ending;
    try {
      for (let pages = 0; cursor !== null && pages < HISTORY_PAGES_AT_ONCE; ++pages) {
        /** @type {AuditPage} */
        const page = await call("GET", `audit?record=${id}&cursor=${cursor}`);
        [cursor, items] = [page.next, [...items, ...page.entries.map(historyItem)]];
      }
      ending = [cursor !== null ? onward("Look further back") : items.length ? "" : "Nothing in the audit trail."];
    } catch (error) {
      ending = [make("span.bad", messageOf(error)), " ", onward("Try again")];
    }
    if (mine !== latest) return;
    entries.replaceChildren(...items);
    refill(end, ...ending);
  }
  return { element: make("section.history", make("h3", "History"), entries, end), reload: () => load("", []) };
}
