// Checks the options of a call or a step, and writes them as the claims API takes them.
import { createHash } from "node:crypto";

import { canonical, tag } from "./values.js";

const LONGEST_WAIT = 300000;

/** @param {unknown} value */
const isText = (value) => typeof value === "string" || typeof value === "bigint" || Number.isSafeInteger(value);

/** @param {number | undefined} time */
export const durationOf = (time) => (typeof time === "number" ? `${Math.round(time)}ms` : time);

/**
 * Stored records are compared with it, so it never changes.
 * @param {unknown} value
 */
function fingerprintOf(value) {
  if (value === undefined || value === null) return undefined;
  if (isText(value)) return String(value);
  return `js1:${createHash("sha256").update(canonical(tag(value, "fingerprint"))).digest("hex")}`;
}

/** @param {any} value */
export const isTable = (value) => typeof value?.settle === "function" && typeof value.transact === "function";

/**
 * @param {object} options Those that are left when the known ones are taken.
 * @param {string} owner
 */
function refuseAny(options, owner) {
  const [name] = Object.keys(options);
  if (name) throw new TypeError(`${name} is not an option of ${owner}.`);
}

/**
 * Checks what calls and steps have in common, and returns the claim's `on_unknown`.
 * @param {Pick<import("./guard.js").Plan, "onUnknown" | "releaseOn" | "connection" | "signal">} plan
 */
function check({ onUnknown, releaseOn, connection, signal }) {
  // A table must never be asked about an attempt that did not use it, so the two have different names.
  const asks = (typeof onUnknown === "function" && "callback") || (isTable(onUnknown) && "ask");
  if (!asks && onUnknown !== "hold" && onUnknown !== "retry") {
    throw new TypeError('onUnknown must be "hold", "retry", a function or an AttemptTable.');
  }
  if (connection && !isTable(onUnknown)) throw new TypeError("connection needs an AttemptTable as onUnknown.");
  if (!Array.isArray(releaseOn) || !releaseOn.every((kind) => typeof kind === "function" && kind.prototype)) {
    throw new TypeError("releaseOn must be a list of error classes.");
  }
  signal?.throwIfAborted();
  return asks || onUnknown;
}

/**
 * Throws a TypeError.
 * @param {unknown} key
 * @param {import("./claims.js").Call & import("./claims.js").Terms<any>} terms
 * @returns {import("./guard.js").Plan}
 */
export function planOfCall(key, terms) {
  const {
    group, formerGroups = [], lease, window, holdFor, wait = 0, onUnknown = "hold", releaseOn = [],
    fingerprint, labels, signal, steps, connection, ...others
  } = terms;
  refuseAny(others, "a claim");
  if (!isText(key)) throw new TypeError("A key must be a string or an exact integer.");
  if (typeof wait !== "number" || !(wait >= 0 && wait <= LONGEST_WAIT)) {
    throw new TypeError(`wait must be from 0 to ${LONGEST_WAIT} milliseconds.`);
  }
  if (!Array.isArray(formerGroups)) throw new TypeError("formerGroups must be a list of names.");
  if (steps && onUnknown !== "hold") throw new TypeError("A call with steps takes no onUnknown. Give each step its own.");
  const request = {
    group, former_groups: formerGroups.length > 0 ? formerGroups : undefined,
    key: String(key), fingerprint: fingerprintOf(fingerprint), labels,
    lease: durationOf(lease), window: durationOf(window), hold_for: durationOf(holdFor),
    on_unknown: check({ onUnknown, releaseOn, connection, signal }), steps: steps ? true : undefined,
  };
  // Its steps send it again, and the work may have changed its labels by then.
  return { request: steps ? structuredClone(request) : request, wait, onUnknown, releaseOn, connection, signal };
}

/**
 * Throws a TypeError.
 * @param {import("./guard.js").Plan} call
 * @param {string} name
 * @param {import("./claims.js").StepOptions<any>} terms
 * @param {AbortSignal} signal
 * @returns {import("./guard.js").Plan}
 */
export function planOfStep(call, name, terms, signal) {
  const { onUnknown = "hold", releaseOn = call.releaseOn, connection, ...others } = terms;
  refuseAny(others, "a step");
  const own = { onUnknown, releaseOn, connection, signal };
  return { ...own, wait: call.wait, request: { ...call.request, steps: undefined, step: name, on_unknown: check(own) } };
}
