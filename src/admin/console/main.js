// Signs in, polls the gateway's status and shows its health.
import { call, token, Unauthorized } from "./api.js";
import { find, messageOf, part } from "./dom.js";
import { showOutcomes } from "./outcomes.js";
import { listUnknown, offerRoutes, updateTimes } from "./records.js";

/** @typedef {import("./api.js").Status} Status */

const POLL_INTERVAL = 1000;

/** @type {number | null | undefined} The count when the list was last loaded. */
let listedUnknown;

/** @param {number | undefined} count */
const counted = (count) => count?.toLocaleString("en") ?? "…";

/**
 * @param {string} name
 * @param {string} value
 * @param {string} note
 */
function setTile(name, value, note, tone = "") {
  const headline = part(`#${name}-tile strong`);
  headline.textContent = value;
  headline.className = tone;
  part(`#${name}-tile span`).textContent = note;
}

/** @param {Status} status */
function showHealth({ store, records, claims_running, leases_lost }) {
  const latency = `${(store.latency_us / 1000).toFixed(1)} ms, ${counted(store.errors)} errors`;
  const storeNote = `${store.url}\n${store.error ?? latency}`;
  setTile("store", store.up ? "Up" : "Down", storeNote, store.up ? "good" : "bad");
  setTile("running", counted(claims_running), `${counted(leases_lost)} leases lost since start`);
  setTile("done", counted(records?.done), "in the whole store");
  const unreadable = records?.unreadable ? `, and ${counted(records.unreadable)} unreadable` : "";
  setTile("unknown", counted(records?.unknown), `may have run${unreadable}`, records?.unknown ? "bad" : "");
}

/** @param {boolean} signedIn */
function showPage(signedIn) {
  part("#sign-in").hidden = signedIn;
  part("main").hidden = part("#sign-out").hidden = !signedIn;
}

/** @param {Status} status */
function show(status) {
  showPage(true);
  part("#version").textContent = status.version;
  part("#connection").textContent = status.draining ? "Shutting down" : "";
  showHealth(status);
  showOutcomes(status);
  offerRoutes(status);
  updateTimes();
  const unknown = status.records?.unknown ?? null;
  if (unknown !== listedUnknown) void listUnknown();
  listedUnknown = unknown;
}

async function poll() {
  try {
    show(await call("GET", "status"));
  } catch (error) {
    if (error instanceof Unauthorized) {
      token.forget();
      part("#sign-in-error").textContent = error.message;
      return showPage(false);
    }
    part("#connection").textContent = `No contact with the gateway: ${messageOf(error)}`;
  }
  setTimeout(poll, POLL_INTERVAL);
}

part("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const polling = token.get() !== null;
  token.set(find("#token", HTMLInputElement).value.trim());
  if (!polling) void poll();
});

part("#sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});

if (token.get() === null) showPage(false);
else void poll();
