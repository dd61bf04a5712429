// The admin API; docs/openapi.yaml describes it.

/**
 * @typedef {{[outcome: string]: number}} Outcomes
 * @typedef {{name: string, mode?: string, outcomes: Outcomes, not_enforced: Outcomes}} Counted
 *
 * @typedef {object} Status
 * @property {string} version
 * @property {boolean} draining
 * @property {{url: string, up: boolean, latency_us: number, errors: number, error?: string}} store
 * @property {number} claims_running
 * @property {number} leases_lost
 * @property {{running: number, done: number, unknown: number, unreadable: number} | null} records
 * @property {Counted[]} routes
 * @property {Counted[]} groups
 *
 * @typedef {object} StoredRecord
 * @property {string} id
 * @property {string} state
 * @property {string} route
 * @property {string} revision
 * @property {number} expires_in_ms
 * @property {number} [attempt]
 * @property {string} [written_at]
 * @property {unknown} [result]
 * @property {string} [result_hex]
 * @property {{status: number, headers: string[][], body?: string, body_hex?: string}} [answer]
 */

export class Unauthorized extends Error {}

// Kept for this tab only.
export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/**
 * Where the browser allows it, a number too long for a double keeps its digits.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_name, value, context) {
  const isInexact = typeof value === "number" && context?.source && context.source !== String(value);
  return isInexact ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function call(method, path, body) {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token.get()}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(15000),
  });
  if (response.status === 204) return undefined;
  const answer = JSON.parse(await response.text(), keepDigits);
  if (response.status === 401) throw new Unauthorized("That is not the admin token.");
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}
