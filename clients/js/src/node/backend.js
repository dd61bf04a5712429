// Chooses who decides claims: the engine in this process, or a claims service.
import { engineFor } from "./engine.js";
import { Service } from "./service.js";

/**
 * An answer of the claims API, whichever way it came.
 * @typedef {object} Reply
 * @property {number} status
 * @property {string} text
 * @property {any} body
 * @property {number | undefined} retryAfter
 */

/**
 * @typedef {object} Backend
 * @property {(request: object, wait: number, signal?: AbortSignal) => Promise<Reply>} claim Throws a
 *   RefusedError if the store cannot decide, and the signal's reason once that is aborted.
 * @property {(grant: any) => import("./lease.js").Lease & import("./lease.js").Keeping} leaseOf
 *   Every grant is given to it, and is then ended.
 * @property {(id: string, finding: string) => Promise<Reply | undefined>} resolve
 * @property {() => Promise<boolean>} close
 */

const DEFAULT_URL = "http://127.0.0.1:8082";
const BOTH_WAYS = "Name a store, with the option `store` or $ONCEGUARD_STORE, or start a claims service " +
  "(`onceguard serve --claims 127.0.0.1:8082`) and name it with `url` or $ONCEGUARD_CLAIMS_URL.";

/**
 * @param {import("./claims.js").Connection} connection
 * @param {object} user The store stays open for as long as this lives.
 * @returns {Backend}
 */
export function backendFor({ store, url, token, timeout = 5000, tls, ...storeOptions }, user) {
  const { ONCEGUARD_STORE, ONCEGUARD_CLAIMS_URL, ONCEGUARD_CLAIMS_TOKEN } = process.env;
  if (store && (url || token || tls)) {
    throw new TypeError("url, token and tls are for a claims service. With a store, its URL says how to connect.");
  }
  if (store && typeof store !== "string") throw new TypeError('store must be a URL, such as "sqlite:onceguard.db".');
  // The command line reads $ONCEGUARD_STORE too, so a host that uses a service may have both.
  const serviceUrl = store ? undefined : (url || ONCEGUARD_CLAIMS_URL)?.trim();
  const storeUrl = serviceUrl ? undefined : (store || ONCEGUARD_STORE)?.trim();
  if (storeUrl) return engineFor(storeUrl, { ...storeOptions, timeout }, user);

  const [stray] = Object.entries(storeOptions).find(([, value]) => value !== undefined) ?? [];
  if (stray) throw new TypeError(`${stray} needs a store. A claims service takes it from its own config.`);
  const address = { url: serviceUrl || DEFAULT_URL, token: (token || ONCEGUARD_CLAIMS_TOKEN)?.trim(), tls, timeout };
  return new Service(address, serviceUrl ? undefined : BOTH_WAYS);
}
