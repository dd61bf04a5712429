// The filter of the held records. A list is matched exactly, and against one field only: a looser
// match would select a stranger's order.
import { counted, find, setOptions } from "./dom.js";
import { valuesIn } from "./pasted.js";

/**
 * @typedef {import("./api.js").StoredRecord} StoredRecord
 *
 * @typedef {object} Filtered
 * @property {Set<StoredRecord>} matches
 * @property {Set<StoredRecord>} ambiguous Those of the matches that share their value with another.
 * @property {string[]} remarks What the operator should know before acting on the matches.
 */

const LABEL = "label ";

const field = find("#held-field", HTMLSelectElement);
const text = find("#held-filter", HTMLTextAreaElement);
const route = find("#held-route", HTMLSelectElement);

// Both only grow, so that a list is not read another way once some of its records are resolved.
/** @type {Set<string>} */
const labelNames = new Set();
/** @type {Set<string>} */
const fieldsWithSpaces = new Set();
let fieldWasChosen = false;

/** @param {() => void} listener */
export function whenFiltered(listener) {
  field.addEventListener("change", () => (fieldWasChosen = true));
  for (const control of [field, route]) control.addEventListener("change", listener);
  text.addEventListener("input", listener);
}

// With several labels there is no telling which one a list is of, so the operator has to say.
function usualField() {
  const names = [...labelNames].filter((name) => name !== "step");
  return names.length > 1 ? "" : names.length ? LABEL + names[0] : "id";
}

/** @param {StoredRecord[]} held */
export function offerFilters(held) {
  const mayChangeField = !fieldWasChosen && (!text.value || labelNames.size === 0);
  for (const [name, value] of held.flatMap(({ labels }) => Object.entries(labels ?? {}))) {
    labelNames.add(name);
    if (/\s/.test(value)) fieldsWithSpaces.add(LABEL + name);
  }
  /** @type {(names: Iterable<string>, prefix: string) => [string, string][]} */
  const options = (names, prefix) => [...names].sort().map((name) => [prefix + name, name]);
  setOptions(field, [["", "Match by…"], ...options(labelNames, LABEL),
    ["id", "Record id"], ["attempt_id", "Attempt id"], ["text", "Any text"]]);
  if (mayChangeField) field.value = usualField();
  // Keep the chosen route in the list even if it has no records, or the filter would reset itself.
  const routes = new Set([route.value, ...held.map((record) => record.route)].filter(Boolean));
  setOptions(route, [["", "All routes"], ...options(routes, "")]);
}

/** @param {StoredRecord} record */
function valueOf({ id, attempt_id, labels }) {
  if (!field.value.startsWith(LABEL)) return field.value === "id" ? id : attempt_id;
  return new Map(Object.entries(labels ?? {})).get(field.value.slice(LABEL.length));
}

/** @param {StoredRecord} record */
function wholeText({ id, route: name, attempt_id, labels }) {
  const pairs = Object.entries(labels ?? {}).map((pair) => pair.join(":"));
  return [id, name, attempt_id, ...pairs].join("\n").toLowerCase();
}

/**
 * @param {StoredRecord[]} records
 * @returns {Filtered}
 */
function byList(records) {
  /** @type {Map<string, StoredRecord[]>} */
  const byValue = new Map();
  for (const record of records) {
    const value = valueOf(record) ?? "";
    byValue.set(value, byValue.get(value) ?? []).get(value)?.push(record);
  }
  const inOtherCase = new Set([...byValue.keys()].map((value) => value.toLowerCase()));
  const values = valuesIn(text.value, !fieldsWithSpaces.has(field.value));
  /** @param {string} value A call with steps has the labels of its steps, and needs no decision. */
  const toDecide = (value) => byValue.get(value)?.filter((record) => !record.has_steps) ?? [];

  const missing = values.filter((value) => !byValue.has(value))
    .map((value) => (inOtherCase.has(value.toLowerCase()) ? `${value} (held in other letter case)` : value));
  const shared = values.filter((value) => toDecide(value).length > 1);
  const several = shared.map((value) => `${value} (${counted(toDecide(value).length)})`);
  return {
    matches: new Set(values.flatMap((value) => byValue.get(value) ?? [])),
    ambiguous: new Set(shared.flatMap(toDecide)),
    remarks: [
      missing.length ? `No held record matches: ${missing.join(", ")}` : "",
      shared.length ? `Several records match, so Select all leaves them out: ${several.join(", ")}` : "",
    ].filter(Boolean),
  };
}

export const isFiltering = () => text.value.trim() !== "";

/**
 * @param {StoredRecord[]} held
 * @returns {Filtered}
 */
export function filtered(held) {
  const records = held.filter((record) => !route.value || record.route === route.value);
  /** @type {(matches: StoredRecord[], ...remarks: string[]) => Filtered} */
  const only = (matches, ...remarks) => ({ matches: new Set(matches), ambiguous: new Set(), remarks });
  if (!isFiltering()) return only(records);
  if (!field.value) return only([], "Under “Match by”, choose the label that these values belong to.");
  if (field.value !== "text") return byList(records);
  const part = text.value.trim().toLowerCase();
  return only(records.filter((record) => wholeText(record).includes(part)),
    "This matches any part of any label or id. Choose a label to match whole values.");
}
