// Finds a record by its id, a label or its key.
import { call, isRefusal } from "./api.js";
import { whenChanged } from "./decide.js";
import { button, find, make, messageOf, part, records, setOptions } from "./dom.js";
import { refill } from "./focus.js";
import { openRecord, refreshOpened } from "./opened.js";
import { labelsOf } from "./record.js";
import { routes } from "./routes.js";

/**
 * @typedef {import("./api.js").StoredRecord} StoredRecord
 * @typedef {(Node | string)[]} Content
 */

const RECORD_ID = /^[\w-]+:[0-9a-f]{32}$/i;
const LABEL = /^\w{1,32}:./;
const MATCHES_AT_ONCE = 100;

const form = find("#search", HTMLFormElement);
const searchBy = find("#search-by", HTMLSelectElement);
const searchGroup = find("#search-group", HTMLInputElement);
const searchKey = find("#search-key", HTMLTextAreaElement);
const searchCaller = find("#search-caller", HTMLTextAreaElement);
const found = part("#found");

let latestSearch = 0;

/** @param {(isCurrent: () => boolean) => Promise<Content> | Content} search */
async function show(search) {
  const mine = ++latestSearch;
  const isCurrent = () => mine === latestSearch;
  refill(found, make("p.quiet", "Searching"));
  let content;
  try {
    content = await search(isCurrent);
  } catch (error) {
    content = [make("p.bad", messageOf(error))];
  }
  if (isCurrent()) refill(found, ...content);
}

/**
 * @param {Promise<StoredRecord>} asked
 * @param {() => boolean} isCurrent
 * @returns {Promise<Content>}
 */
async function opened(asked, isCurrent) {
  try {
    const record = await asked;
    return isCurrent() ? [openRecord(record.id, record, linkTo)] : [];
  } catch (error) {
    if (!isRefusal(error, 404) || !error.problem.id || !isCurrent()) throw error;
    return [openRecord(error.problem.id, undefined, linkTo)];
  }
}

/** @param {string} id */
export function linkTo(id, label = id) {
  async function open() {
    await show((isCurrent) => opened(call("GET", `records/${id}`), isCurrent));
    found.scrollIntoView({ block: "nearest" });
    found.focus({ preventScroll: true });
  }
  return button(label, open, "button.link");
}

/** @param {StoredRecord} record */
const matchItem = (record) => make("li", make("strong", record.state), ...labelsOf(record), linkTo(record.id));

/**
 * @param {string} label
 * @param {() => boolean} isCurrent
 * @param {Map<string, StoredRecord>} matches A scan may give a record twice.
 * @returns {Promise<Content>}
 */
async function byLabel(label, isCurrent, cursor = "", matches = new Map()) {
  const enough = matches.size + MATCHES_AT_ONCE;
  const note = make("p.quiet", "Searching the store");
  const items = make("ul", ...[...matches.values()].map(matchItem));
  refill(found, note, items);
  do {
    const page = await call("GET", `records?label=${encodeURIComponent(label)}&cursor=${cursor}`);
    for (const record of page.records) {
      if (!matches.has(record.id)) items.append(matchItem(record));
      matches.set(record.id, record);
    }
    cursor = page.next ?? "";
  } while (cursor && matches.size < enough && isCurrent());

  if (!cursor && matches.size === 1) return opened(call("GET", `records/${[...matches.keys()][0]}`), isCurrent);
  note.textContent = matches.size
    ? `${records(matches.size)} with the label ${label}`
    : `No record has the label ${label}. The value must match exactly.`;
  return [note, items, cursor && button("Search on", () => show((still) => byLabel(label, still, cursor, matches)))];
}

/**
 * @param {string} by
 * @param {string} key
 */
function searchFor(by, key) {
  [searchBy.value, searchKey.value] = [by, key];
  fitFields();
  form.requestSubmit();
}

/** @param {string} text */
function hintFor(text) {
  const labelNames = new Set(routes().flatMap(({ labels = [] }) => labels));
  return [
    make("p", `“${text}” is not a record id, which is a name, a colon and 32 hex digits. ` +
      "An order number or the like is found as a label (name:value), or as the key of its route."),
    make(
      "div.hints",
      ...[...labelNames].map((name) => button(`Label ${name}`, () => searchFor("id", `${name}:${text}`))),
      ...routes().map(({ name }) => button(`Key of ${name}`, () => searchFor(`route ${name}`, text))),
    ),
  ];
}

/** @param {HTMLTextAreaElement} field */
const linesOf = (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean);

/** @param {() => boolean} isCurrent */
function lookUp(isCurrent) {
  const key = linesOf(searchKey);
  if (searchBy.value === "id") {
    const [text = ""] = key;
    if (RECORD_ID.test(text)) return opened(call("GET", `records/${text.toLowerCase()}`), isCurrent);
    return LABEL.test(text) ? byLabel(text.replace(/:\s+/, ":"), isCurrent) : hintFor(text);
  }
  const where = searchBy.value === "group"
    ? { group: searchGroup.value }
    : { route: searchBy.value.slice("route ".length), caller: linesOf(searchCaller) };
  return opened(call("POST", "lookup", { ...where, key }), isCurrent);
}

function fitFields() {
  searchGroup.hidden = searchBy.value !== "group";
  searchCaller.hidden = !searchBy.value.startsWith("route ");
  searchKey.placeholder = searchBy.value === "id" ? "Id, or name:value" : "Key, one part a line";
}

export function offerRoutes() {
  /** @type {[string, string][]} */
  const options = routes().map(({ name }) => [`route ${name}`, name]);
  setOptions(searchBy, [["id", "Id or label"], ...options, ["group", "A group or job"]]);
  fitFields();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void show(lookUp);
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
searchBy.addEventListener("change", fitFields);
whenChanged(refreshOpened);
