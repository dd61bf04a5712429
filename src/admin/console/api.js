// The admin API; docs/openapi.yaml describes it.

/**
 * @typedef {{[outcome: string]: number}} Outcomes
 * @typedef {{name: string, mode?: string, labels?: string[], replays?: boolean, outcomes: Outcomes,
 *   not_enforced: Outcomes}} Counted
 *
 * @typedef {object} Status
 * @property {string} version
 * @property {string} now
 * @property {boolean} draining
 * @property {{name: string, role: string}} token
 * @property {{url: string, up: boolean, takes_writes: boolean, full: boolean, latency_us: number,
 *   errors: number, error?: string, emptied_at?: string}} store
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
 * @property {string} [attempt_id]
 * @property {number} [window_ms]
 * @property {{[name: string]: string} | null} [labels]
 * @property {boolean} [asks]
 * @property {boolean} [has_steps]
 * @property {string} [no_result]
 * @property {unknown} [result]
 * @property {string} [result_hex]
 * @property {{status: number, headers: string[][], body?: string, body_hex?: string, trailers?: string[][]}} [answer]
 * @property {{status: string, message?: string, reply_hex: string[]}} [grpc]
 * @property {object} [tool_result]
 */

const TIME_LIMIT = 15000;

// The gateway said no.
export class Refusal extends Error {
  /** @param {{status: number, code: string, detail: string, id?: string}} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 * @returns {error is Refusal}
 */
export const isRefusal = (error, status) => error instanceof Refusal && error.problem.status === status;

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

/** @param {string} text */
export const parseJson = (text) => JSON.parse(text, keepDigits);

/**
 * A header takes bytes, and a token may be in any script.
 * @param {string} text
 */
const asBytes = (text) => Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

/**
 * Any error but a Refusal leaves open whether the call took effect.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function call(method, path, body) {
  const timeOut = new AbortController();
  const timer = setTimeout(() => timeOut.abort(), TIME_LIMIT);
  let response, answer;
  try {
    response = await fetch(`v1/${path}`, {
      method,
      headers: { Authorization: `Bearer ${asBytes(token.get() ?? "")}` },
      body: body && JSON.stringify(body),
      signal: timeOut.signal,
    });
    answer = response.status === 204 ? undefined : parseJson(await response.text());
  } catch {
    if (timeOut.signal.aborted) throw new Error(`The gateway did not answer in ${TIME_LIMIT / 1000} s.`);
    if (!response) throw new Error("The gateway cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 204 || (response.ok && answer)) return answer;
  if (answer?.code) throw new Refusal(answer);
  throw new Error(`The answer (HTTP ${response.status}) was cut short, or is not the gateway's.`);
}

/**
 * @param {string} id
 * @returns {Promise<StoredRecord | undefined>} Undefined if the key is free.
 */
export async function readRecord(id, { brief = false } = {}) {
  try {
    return await call("GET", `records/${id}?brief=${brief}`);
  } catch (error) {
    if (!isRefusal(error, 404)) throw error;
  }
}
