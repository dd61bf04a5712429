// A result is replayed equal and of the same type, or not at all.
//
// One that JSON holds exactly is stored as plain JSON, which every language reads. Any other is
// stored as {"onceguard:js": 1, "value": <as values.js tags it>}.
import { isDeepStrictEqual } from "node:util";

import { warn } from "./log.js";
import { isPlain, tag, UnsupportedValue, untag } from "./values.js";

const MARK = "onceguard:js";
const VERSION = 1;
export const LARGEST_RESULT = 1 << 20;

/** @param {any} stored */
const isMarked = (stored) => typeof stored === "object" && stored !== null && Object.hasOwn(stored, MARK);

/** @param {any} stored */
function decode(stored) {
  if (!isMarked(stored)) return stored;
  if (stored[MARK] !== VERSION) throw new UnsupportedValue("the result has the format of a later version");
  return untag(stored.value);
}

/**
 * @param {string} recordId
 * @param {unknown} error
 */
function warnNotKept(recordId, error) {
  // Another error comes from the user's getter, and its message may hold anything.
  const cause = error instanceof UnsupportedValue ? error.message : "the result cannot be read";
  warn(`result not kept: ${recordId} (${cause})`);
}

/**
 * The work is done even if its result cannot be kept.
 * @param {string} recordId
 * @param {unknown} result
 * @returns {string | undefined} JSON.
 */
export function encodeResult(recordId, result) {
  try {
    const tagged = tag(result, "result");
    const json = JSON.stringify(
      isPlain(tagged) && !isMarked(result) ? untag(tagged) : { [MARK]: VERSION, value: tagged });
    if (Buffer.byteLength(json) > LARGEST_RESULT) throw new UnsupportedValue("the result is over 1 MiB");
    if (!isDeepStrictEqual(decode(JSON.parse(json)), result)) {
      throw new UnsupportedValue("the result would not be equal when it is read back");
    }
    return json;
  } catch (error) {
    warnNotKept(recordId, error);
    return undefined;
  }
}

/**
 * Another language may have stored an integer that a JavaScript number would round.
 * @param {string} json
 */
function hasInexactInteger(json) {
  if (!/\d{16}/.test(json)) return false;
  const tokens = json.match(/"[^"\\]*(?:\\.[^"\\]*)*"|\d[\d.eE+-]*/g) ?? [];
  return tokens.some((token) => /^\d+$/.test(token) && String(Number(token)) !== token);
}

/**
 * @param {import("./backend.js").Reply} done The answer for finished work.
 * @returns {{outcome: "replayed", result: any} | {outcome: "result_not_kept"}}
 */
export function replayOf({ body, text }) {
  if (!(body.result_kept ?? "result" in body)) return { outcome: "result_not_kept" };
  try {
    if (hasInexactInteger(text)) throw new UnsupportedValue("the result has an integer that a number would round");
    return { outcome: "replayed", result: decode(body.result) };
  } catch (error) {
    warnNotKept(body.id, error);
    return { outcome: "result_not_kept" };
  }
}

/**
 * @param {object} fields
 * @param {string | undefined} result JSON, written when the work ended, as its value may change.
 */
export function withResult(fields, result) {
  const json = JSON.stringify(fields);
  return result === undefined ? json : `${json.slice(0, -1)},"result":${result}}`;
}
