// The list of unknown records, the search, and the two ways to resolve a record.
import { call } from "./api.js";
import { find, make, messageOf, part, roughly, setOptions } from "./dom.js";

/** @typedef {import("./api.js").StoredRecord} StoredRecord */

const MOST_LISTED = 100;
const LONGEST_SHOWN = 20000;
const RELEASE_WARNINGS = new Map([
  ["unknown", "The next request with this key will run. Release it only if the work did not happen."],
  ["done", "The work has happened. The next request with this key will run it a second time."],
  ["running", "The work is still running. The next request with this key will run beside it."],
  ["unreadable", "The work may have happened. The next request with this key will run."],
]);

const searchBy = find("#search-by", HTMLSelectElement);
const searchGroup = find("#search-group", HTMLInputElement);
const searchKey = find("#search-key", HTMLTextAreaElement);
const searchCaller = find("#search-caller", HTMLTextAreaElement);
let latestListing = 0;
let latestSearch = 0;

/**
 * @param {string} title
 * @param {StoredRecord} record
 * @param {string} consequence
 * @returns {Promise<boolean>}
 */
function confirmed(title, record, consequence) {
  const dialog = find("#confirm", HTMLDialogElement);
  part("#confirm h2").textContent = title;
  part("#confirm code").textContent = record.id;
  part("#confirm p").textContent = consequence;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

/**
 * @param {string} method
 * @param {string} path
 * @param {string} report
 */
async function change(method, path, report) {
  const note = await call(method, path).then(
    () => make("p.good", report),
    (error) => make("p.bad", messageOf(error)),
  );
  part("#found").replaceChildren(note);
  await listUnknown();
}

/**
 * Each change names the revision on show, so a page that is out of date changes nothing.
 * @param {StoredRecord} record
 */
function actionsFor(record) {
  const { id, revision, state } = record;
  const release = make("button", "Release");
  release.addEventListener("click", async () => {
    if (!(await confirmed("Release this key?", record, RELEASE_WARNINGS.get(state) ?? ""))) return;
    const force = state === "running";
    await change("DELETE", `records/${id}?revision=${revision}&force=${force}`, `Released ${id}.`);
  });
  if (state !== "unknown") return make("div.actions", release);

  const markDone = make("button", "Mark done");
  markDone.addEventListener("click", async () => {
    const consequence = "Requests with this key will be refused as duplicates until its window ends.";
    if (!(await confirmed("Mark this work as done?", record, consequence))) return;
    await change("POST", `records/${id}/done?revision=${revision}`, `Marked ${id} as done.`);
  });
  return make("div.actions", markDone, release);
}

/** @param {number} instant In the past or the future. */
function timeCell(instant, suffix = "") {
  const cell = make("td");
  cell.title = new Date(instant).toISOString();
  cell.dataset.suffix = suffix;
  return cell;
}

/** @param {StoredRecord} record */
function unknownRow(record) {
  return make(
    "tr",
    make("td", record.route, make("code", record.id)),
    timeCell(Date.parse(record.written_at ?? ""), " ago"),
    timeCell(Date.now() + record.expires_in_ms),
    make("td", actionsFor(record)),
  );
}

// The list is loaded only when it changes, but its times move on.
export function updateTimes() {
  for (const cell of part("#unknown").querySelectorAll("td")) {
    if (!cell.title) continue;
    cell.textContent = roughly(Math.abs(Date.now() - Date.parse(cell.title))) + cell.dataset.suffix;
  }
}

export async function listUnknown() {
  const listing = ++latestListing;
  const note = part("#unknown-note");
  /** @type {Map<string, StoredRecord>} A scan may give a record twice. */
  const records = new Map();
  try {
    let cursor = "";
    do {
      /** @type {{records: StoredRecord[], next: string | null}} */
      const page = await call("GET", `records?state=unknown&cursor=${cursor}`);
      if (listing !== latestListing) return;
      for (const record of page.records) records.set(record.id, record);
      cursor = page.next ?? "";
      note.textContent = `Searching: ${records.size} so far`;
    } while (cursor && records.size < MOST_LISTED);
    note.textContent = cursor ? `The first ${records.size}` : records.size ? "" : "None";
  } catch (error) {
    note.textContent = messageOf(error);
  }
  const newestFirst = [...records.values()].sort(
    (a, b) => b.written_at?.localeCompare(a.written_at ?? "") ?? 0,
  );
  part("#unknown tbody").replaceChildren(...newestFirst.map(unknownRow));
  updateTimes();
}

/** @param {StoredRecord} record */
function storedText({ answer, result, result_hex }) {
  if (!answer) return result_hex ?? JSON.stringify(result, null, 2) ?? "";
  const head = answer.headers.map(([name, value]) => `${name}: ${value}`);
  return [`HTTP ${answer.status}`, ...head, "", answer.body ?? answer.body_hex].join("\n");
}

/** @param {StoredRecord} record */
function describe(record) {
  const facts = Object.entries({
    State: make(record.state === "done" ? "strong.good" : "strong", record.state),
    Record: make("code", record.id),
    Route: record.route,
    Attempt: String(record.attempt ?? "?"),
    Written: `${record.written_at ?? "?"}, expires in ${roughly(record.expires_in_ms)}`,
  });
  const text = storedText(record);
  const shown = text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
  return [
    make("dl", ...facts.flatMap(([name, value]) => [make("dt", name), make("dd", value)])),
    text && make("pre", shown),
    actionsFor(record),
  ];
}

/** @param {HTMLTextAreaElement} field */
const linesOf = (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean);

function lookUp() {
  const key = linesOf(searchKey);
  if (searchBy.value === "id") return call("GET", `records/${encodeURIComponent(key[0] ?? "?")}`);
  if (searchBy.value === "group") return call("POST", "lookup", { group: searchGroup.value, key });
  const route = searchBy.value.slice("route ".length);
  return call("POST", "lookup", { route, key, caller: linesOf(searchCaller) });
}

function fitSearchFields() {
  searchGroup.hidden = searchBy.value !== "group";
  searchCaller.hidden = !searchBy.value.startsWith("route ");
  searchKey.placeholder = searchBy.value === "id" ? "Onceguard-Key" : "Key, one part a line";
}

/** @param {import("./api.js").Status} status */
export function offerRoutes(status) {
  /** @type {[string, string][]} */
  const routes = status.routes.filter(({ mode }) => mode).map(({ name }) => [`route ${name}`, name]);
  setOptions(searchBy, [["id", "Record id"], ...routes, ["group", "A group or job"]]);
  fitSearchFields();
}

const search = find("#search", HTMLFormElement);
search.addEventListener("submit", async (event) => {
  event.preventDefault();
  const mine = ++latestSearch;
  const shown = await lookUp().then(describe, (error) => [make("p.bad", messageOf(error))]);
  if (mine === latestSearch) part("#found").replaceChildren(...shown);
});
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  search.requestSubmit();
});
searchBy.addEventListener("change", fitSearchFields);
part("#refresh").addEventListener("click", listUnknown);
