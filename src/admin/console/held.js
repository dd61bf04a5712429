// The list of held records. While somebody works in it, no row moves: new ones join at the end, and
// resolved ones are struck out where they stand.
import { call } from "./api.js";
import { gatewayNow } from "./clock.js";
import { decide, whenChanged } from "./decide.js";
import { button, counted, find, make, messageOf, part, records, roughly, setText } from "./dom.js";
import { filtered, isFiltering, offerFilters, whenFiltered } from "./filter.js";
import { controlsOf, focusIsLost, RowFocus } from "./focus.js";
import { labelsOf } from "./record.js";
import { linkTo } from "./search.js";

/**
 * @typedef {import("./api.js").StoredRecord} StoredRecord
 * @typedef {{record: StoredRecord, endsAt: number, element?: HTMLElement}} Row
 */

const ROWS_AT_ONCE = 1000;

const list = part("#held");
const rowFocus = new RowFocus(list);
const chooseAll = find("#choose-all", HTMLInputElement);
const chooseAmbiguous = part("#choose-ambiguous");
const tidy = part("#tidy");

/** @type {Map<string, Row>} */
let held = new Map();
/** @type {Row[]} */
let shown = [];
/** @type {Set<Row>} */
const chosen = new Set();
/** @type {Set<string>} What this page has resolved, until the gateway's list knows that too. */
let resolvedHere = new Set();
/** @type {{version: string, complete: boolean, full: boolean, error?: string}} */
let state = { version: "", complete: false, full: false };
let room = ROWS_AT_ONCE;
let joinedAtEnd = 0;
let isLoading = false;

/**
 * A later attempt is another row, so a choice made about one never passes to the next.
 * @param {StoredRecord} record
 */
const keyOf = ({ id, revision }) => `${id} ${revision}`;

/** @param {Row} row */
const isHeld = (row) => held.get(keyOf(row.record)) === row;

/** @param {StoredRecord} record */
function rowFor(record) {
  const known = held.get(keyOf(record));
  const shownOf = (/** @type {StoredRecord} */ { route, labels }) => JSON.stringify([route, labels]);
  const isSame = known && shownOf(known.record) === shownOf(record);
  return isSame ? known : { record, endsAt: gatewayNow() + record.expires_in_ms };
}

// `wanted` is what the filter lets through, newest first. `plain` is the part of it that Select all takes.
function matching() {
  const { matches, ambiguous, remarks } = filtered([...held.values()].map(({ record }) => record));
  const wanted = [...held.values()]
    .filter(({ record }) => matches.has(record))
    .sort((a, b) => Date.parse(b.record.written_at ?? "") - Date.parse(a.record.written_at ?? ""));
  return {
    wanted,
    plain: wanted.filter(({ record }) => !ambiguous.has(record) && !record.has_steps),
    ambiguous: wanted.filter(({ record }) => ambiguous.has(record)),
    remarks,
  };
}

/** @param {Row} row */
const asOfNow = ({ record, endsAt }) => ({ ...record, expires_in_ms: endsAt - gatewayNow() });

function focusList() {
  if (!rowFocus.focus()) part("#held-filter").focus();
}

/** @param {Row} row */
function elementOf(row) {
  if (row.element) return row.element;
  const { record } = row;
  const box = Object.assign(document.createElement("input"), { type: "checkbox", disabled: record.has_steps === true });
  box.setAttribute("aria-label", `Select ${record.id}`);
  box.addEventListener("change", () => {
    if (box.checked) chosen.add(row);
    else chosen.delete(row);
    draw();
  });
  const actions = make(
    "div.actions",
    button("Mark done", () => isHeld(row) && decide("done", [asOfNow(row)], focusList)),
    button("Release", () => isHeld(row) && decide("none", [asOfNow(row)], focusList)),
  );
  row.element = make(
    "li",
    make("label.changes", box),
    make("div.what", make("div", make("strong", record.route), ...labelsOf(record)), linkTo(record.id)),
    make("div.times", make("span"), make("span")),
    record.has_steps ? make("div.resumes", "Its next retry resumes it") : make("div.changes", actions),
  );
  for (const control of controlsOf(row.element)) control.tabIndex = -1;
  return row.element;
}

/** @param {Row} row */
function drawRow(row) {
  const element = elementOf(row);
  const [since, left] = element.querySelectorAll(".times span");
  const isGone = !isHeld(row);
  element.classList.toggle("gone", isGone);
  const age = gatewayNow() - Date.parse(row.record.written_at ?? "");
  setText(since, isGone ? "no longer held" : `held for ${roughly(age)}`);
  setText(left, isGone ? "" : `${roughly(row.endsAt - gatewayNow())} left`);
  const box = /** @type {HTMLInputElement} */ (element.querySelector("input"));
  box.checked = chosen.has(row);
}

/** @param {Row[]} wanted */
function arrange(wanted) {
  const next = wanted.slice(0, room);
  if (next.length !== shown.length || next.some((row, index) => row !== shown[index])) {
    list.replaceChildren(...next.map(elementOf));
  }
  [shown, joinedAtEnd] = [next, 0];
}

/** @param {Row[]} wanted */
function extend(wanted) {
  const present = new Set(shown);
  // The pointer may rest on the list for days, so the rows that join it are bounded too.
  const added = wanted.slice(0, room).filter((row) => !present.has(row)).slice(0, 2 * room - shown.length);
  list.append(...added.map(elementOf));
  if (shown.length > 0) joinedAtEnd += added.length;
  shown.push(...added);
}

/** @param {number} matches */
function summary(matches) {
  if (state.error) return `Out of date. ${state.error}`;
  const count = matches === held.size ? records(matches) : `${counted(matches)} of ${records(held.size)}`;
  if (state.full) return `${count}; more follow as these are resolved`;
  if (!state.complete) return `${count} so far; searching the store`;
  return held.size ? count : "None";
}

/** @param {boolean} [mayMove] */
function draw(mayMove = !list.matches(":hover, :focus-within") && !find("#decide", HTMLDialogElement).open) {
  const { wanted, plain, ambiguous, remarks } = matching();
  // Deselect rows that the filter hides, so that no action changes a record the operator cannot
  // see.
  const visible = new Set(wanted);
  for (const row of chosen) if (!visible.has(row)) chosen.delete(row);
  if (mayMove) arrange(wanted);
  else extend(wanted);
  shown.forEach(drawRow);
  rowFocus.update();

  const gone = shown.filter((row) => !isHeld(row)).length;
  setText(tidy, joinedAtEnd ? `Show ${counted(joinedAtEnd)} new` : `Clear ${counted(gone)} gone`);
  tidy.hidden = joinedAtEnd + gone === 0;
  setText(part("#held-note"), summary(wanted.length));
  part("#held-note").className = state.error ? "bad" : "quiet";
  part("#more").hidden = wanted.length <= room;
  part("#held-remarks").hidden = !isFiltering();
  setText(part("#held-remarks p"), remarks.join("\n") || "Each value matches one held record.");
  part("#held-remarks p").className = remarks.length ? "warn" : "quiet";
  chooseAmbiguous.hidden = ambiguous.length === 0;
  chooseAll.checked = chosen.size > 0 && plain.every((row) => chosen.has(row));
  chooseAll.indeterminate = chosen.size > 0 && !chooseAll.checked;
  setText(part("#chosen"), chosen.size ? `${counted(chosen.size)} selected` : `Select all ${counted(plain.length)}`);
  for (const action of part("#bulk").querySelectorAll("button")) action.disabled = chosen.size === 0;
}

/** @param {StoredRecord[]} listed */
function take(listed) {
  const current = listed.filter((record) => !resolvedHere.has(keyOf(record)));
  held = new Map(current.map((record) => [keyOf(record), rowFor(record)]));
  resolvedHere = new Set(listed.map(keyOf).filter((key) => resolvedHere.has(key)));
  offerFilters(current);
}

export async function refreshHeld() {
  if (!isLoading) {
    isLoading = true;
    try {
      const { records: listed, ...rest } = await call("GET", `held?version=${state.version}`);
      state = rest;
      if (listed) take(listed);
    } catch (error) {
      state.error = messageOf(error);
    }
    isLoading = false;
    draw();
  }
  return { count: held.size, isAll: state.complete && !state.full && !state.error };
}

whenChanged((changed) => {
  for (const record of changed) {
    resolvedHere.add(keyOf(record));
    held.delete(keyOf(record));
  }
  draw(true);
});

chooseAll.addEventListener("change", () => {
  chosen.clear();
  if (chooseAll.checked) for (const row of matching().plain) chosen.add(row);
  draw();
});
chooseAmbiguous.addEventListener("click", () => {
  for (const row of matching().ambiguous) chosen.add(row);
  draw();
});
/** @param {"done" | "none"} effect */
const decideChosen = (effect) => decide(effect, [...chosen].map(asOfNow), () => chooseAll.focus());
part("#bulk-done").addEventListener("click", () => decideChosen("done"));
part("#bulk-release").addEventListener("click", () => decideChosen("none"));
part("#more").addEventListener("click", () => {
  room += ROWS_AT_ONCE;
  draw(true);
  if (focusIsLost()) focusList();
});
whenFiltered(() => draw(true));
tidy.addEventListener("click", () => {
  draw(true);
  list.scrollTop = 0;
  chooseAll.focus();
});
