// The page of endpoints. It loads on request, so that no row moves while someone reads or copies.
import { call, isRefusal, token } from "./api.js";
import { button, counted, find, make, messageOf, part } from "./dom.js";

/**
 * @typedef {object} Endpoint
 * @property {string} endpoint
 * @property {string} [service]
 * @property {string | null} route
 * @property {number} requests
 * @property {number} compared
 * @property {number} repeats
 * @property {number} let_through
 * @property {number} unclear_repeats
 * @property {string | null} suggestion
 */

const filter = find("#filter", HTMLInputElement);
/** @type {Map<string, HTMLElement>} */
let rows = new Map();

/** @param {Endpoint} one */
const nameOf = (one) => (one.service ? `${one.endpoint} (${one.service})` : one.endpoint);

/**
 * The clipboard API is missing on a page that came over plain HTTP, as this one often does.
 * @param {HTMLElement} text
 */
function copyButton(text) {
  const copy = button("Copy the route", () => {
    getSelection()?.selectAllChildren(text);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it now";
  });
  return copy;
}

/** @param {Endpoint} one */
function verdictOf(one) {
  if (one.let_through > 0) return make("span.bad", `${counted(one.let_through)} let through`);
  if (one.unclear_repeats > 0) return make("span.warn", `${counted(one.unclear_repeats)} unclear`);
  return make("span.quiet", "none let through");
}

/**
 * A route without a name of its own is known by its match, which would only repeat the endpoint.
 * @param {Endpoint} one
 */
function routeOf({ route }) {
  if (route === null) return make("span.quiet", "no route");
  return make("span.good", route.includes(" /") ? "has a route" : route);
}

/** @param {Endpoint} one */
function rowFor(one) {
  const sample = one.compared < one.requests ? ` in ${counted(one.compared)}` : "";
  const details = make("details", make("summary",
    make("code", nameOf(one)),
    verdictOf(one),
    make("span", `${counted(one.repeats)} repeated${sample}`),
    make("span", `${counted(one.requests)} in all`),
    routeOf(one)));
  if (one.suggestion === null) {
    details.append(make("p.quiet", "No request was repeated here, and none had a key."));
  } else {
    const text = make("pre", one.suggestion);
    details.append(text, copyButton(text));
  }
  details.toggleAttribute("open", Boolean(rows.get(nameOf(one))?.querySelector("[open]")));
  return make("li", details);
}

function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const [name, row] of rows) row.hidden = !name.toLowerCase().includes(wanted);
}

async function load() {
  try {
    /** @type {{endpoints: Endpoint[]}} */
    const { endpoints } = await call("GET", "endpoints");
    rows = new Map(endpoints.map((one) => [nameOf(one), rowFor(one)]));
    part("#endpoints").replaceChildren(...rows.values());
    applyFilter();
    const repeated = endpoints.filter((one) => one.repeats > 0).length;
    part("#summary").textContent = endpoints.length === 0
      ? "This gateway has seen no write yet."
      : `${counted(repeated)} of ${counted(endpoints.length)} got repeats at this gateway.`;
    part("#trouble").textContent = "";
  } catch (error) {
    if (isRefusal(error, 401)) location.replace("./");
    else part("#trouble").textContent = messageOf(error);
  }
}

filter.addEventListener("input", applyFilter);
part("#refresh").addEventListener("click", load);
if (token.get() === null) location.replace("./");
else void load();
