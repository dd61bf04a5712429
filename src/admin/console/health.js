// The tiles, and whether the gateway is in contact.
import { counted, part, setText, utc } from "./dom.js";

/** @typedef {import("./api.js").Status} Status */

const ERRORS_MATTER_FOR = 10000;

/** @type {Status | undefined} */
let latest;
let lastErrorAt = 0;

/**
 * @param {string} name
 * @param {string} value
 * @param {string} note
 */
function setTile(name, value, note, tone = "") {
  const headline = part(`#${name}-tile strong`);
  setText(headline, value);
  headline.className = tone;
  const small = part(`#${name}-tile span`);
  setText(small, note);
  small.title = note;
}

/** @param {Status["store"]} store */
function verdictOn({ up, full, takes_writes }) {
  if (!up) return ["Down", "bad"];
  if (!takes_writes) return [full ? "Full" : "Refuses writes", "bad"];
  return Date.now() - lastErrorAt < ERRORS_MATTER_FOR ? ["Up, with errors", "warn"] : ["Up", "good"];
}

/** @param {Status} status */
export function showHealth(status) {
  const { store, records, claims_running, leases_lost, draining } = status;
  if (latest && store.errors > latest.store.errors) lastErrorAt = Date.now();
  latest = status;
  part("main").classList.remove("stale");
  setText(part("#connection"), draining ? "The gateway is shutting down." : "");
  part("#emptied").hidden = !store.emptied_at;
  if (store.emptied_at) {
    setText(part("#emptied"), `The store was found empty at ${utc(Date.parse(store.emptied_at))}, though it had `
      + "records. Retries of earlier requests will run again. Restore the store, or copy the old one into it.");
  }

  const [verdict, tone] = verdictOn(store);
  const latency = `${(store.latency_us / 1000).toFixed(1)} ms, ${counted(store.errors)} errors`;
  setTile("store", verdict, store.error ? `${store.error}\n${store.url}` : `${store.url}\n${latency}`, tone);
  setTile("running", counted(claims_running), `${counted(leases_lost)} leases lost since start`);
  setTile("done", counted(records?.done), records ? "in the whole store, at the last count" : "counting");
}

/** @param {{count: number, isAll: boolean}} held */
export function showHeldCount({ count, isAll }) {
  const unreadable = latest?.records?.unreadable;
  const note = `may have run${unreadable ? `; ${counted(unreadable)} more are unreadable` : ""}`;
  const atLeast = count ? `${counted(count)}+` : "…";
  setTile("unknown", isAll ? counted(count) : atLeast, note, count ? "bad" : "");
}

/** @param {string} why */
export function showNoContact(why) {
  const since = latest ? ` since ${utc(latest.now)}` : "";
  setText(part("#connection"), `No contact with the gateway${since}. ${why}`);
  part("main").classList.add("stale");
  setTile("store", "Not known", "no contact with the gateway");
}
