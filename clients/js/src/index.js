// A fetch for requests that must take effect once. For browsers and Node 18 or later.

/**
 * Times are in milliseconds.
 * @typedef {object} ClientOptions
 * @property {number} [attempts] How often a request is sent at most. Default 6.
 * @property {number} [timeout] For one attempt, its answer's body included. Default 35000.
 * @property {number} [baseDelay] The first pause without Retry-After; it doubles. Default 250.
 * @property {number} [maxDelay] A longer Retry-After ends the retries. Default 30000.
 * @property {string} [tokenUrl] Relative to the request's URL. Default "/.onceguard/tokens".
 * @property {typeof fetch} [fetch] Default: the global one.
 */

/**
 * @typedef {object} ActionOptions
 * @property {string} [idempotencyKey] Your own key, in place of a random one.
 * @property {boolean | string} [token] Fetch a form token first; a string names its route.
 */

/**
 * @typedef {object} Client
 * @property {(input: RequestInfo | URL, init?: RequestInit & ActionOptions) => Promise<Response>} fetch
 */

const SAFE_METHODS = new Set(["GET", "HEAD", "OPTIONS"]);
// Nothing ran, and asking again may help.
const BUSY = new Set(["rate_limited", "overloaded", "store_unavailable", "upstream_unreachable"]);
// The work is still going on, and its answer may yet be recorded.
const PENDING = new Set(["in_flight", "upstream_timeout"]);
const UNKNOWN = new Set(["outcome_unknown", "upstream_failed"]);
const MAX_UNFINISHED_ACTIONS = 64;

/** The work may have happened, and the gateway holds the key until an operator decides. */
export class OutcomeUnknownError extends Error {
  /**
   * @param {string} idempotencyKey
   * @param {Response} response
   */
  constructor(idempotencyKey, response) {
    super("The request may or may not have taken effect.");
    this.name = "OutcomeUnknownError";
    this.idempotencyKey = idempotencyKey;
    /** What `onceguard keys show` takes. */
    this.recordId = response.headers.get("Onceguard-Key");
    this.response = response;
  }
}

/** The attempts ran out without the work's answer. The same call again continues this action. */
export class NoAnswerError extends Error {
  /**
   * @param {string} idempotencyKey
   * @param {unknown} cause The last network error or refusal.
   */
  constructor(idempotencyKey, cause) {
    super("No answer arrived. The request may have taken effect.", { cause });
    this.name = "NoAnswerError";
    this.idempotencyKey = idempotencyKey;
  }
}

/** A response that was read to its end, so that it can be handed to several callers. */
class Answer {
  /**
   * @param {Response} head
   * @param {ArrayBuffer} body
   */
  constructor(head, body) {
    this.head = head;
    this.body = body;
    this.outcome = head.headers.get("Onceguard-Outcome") ?? this.problemCode();
  }

  json() {
    return JSON.parse(new TextDecoder().decode(this.body));
  }

  /** Another origin's headers are hidden unless it exposes them, but a refusal's body is not. */
  problemCode() {
    if (!this.head.headers.get("Content-Type")?.startsWith("application/problem+json")) return "";
    try {
      return String(this.json().code ?? "");
    } catch {
      return "";
    }
  }

  /** @returns {"final" | "busy" | "pending" | "unknown"} */
  verdict() {
    if (UNKNOWN.has(this.outcome)) return "unknown";
    if (PENDING.has(this.outcome)) return "pending";
    if (BUSY.has(this.outcome)) return "busy";
    const { status } = this.head;
    // From a proxy behind the gateway, or from one in front of it.
    if (status === 502 || status === 504) return this.outcome ? "unknown" : "pending";
    return !this.outcome && (status === 429 || status === 503) ? "busy" : "final";
  }

  retryAfter() {
    const text = this.head.headers.get("Retry-After") ?? "";
    const delay = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
    return delay > 0 ? delay : 0;
  }

  toResponse() {
    const { status, statusText, headers, url, redirected } = this.head;
    if (status === 0) return this.head;
    const body = this.body.byteLength > 0 ? this.body.slice(0) : null;
    const response = new Response(body, { status, statusText, headers });
    return Object.defineProperties(response, {
      url: { value: url },
      redirected: { value: redirected },
    });
  }
}

/** One thing that the user asked for: one key and one token, however often it is sent. */
class Action {
  /**
   * @param {Request} request
   * @param {ArrayBuffer} body
   * @param {ActionOptions} options
   * @param {Required<ClientOptions>} settings
   */
  constructor(request, body, options, settings) {
    this.request = request;
    this.body = body;
    this.settings = settings;
    this.headers = new Headers(request.headers);
    this.key = options.idempotencyKey ?? this.headers.get("Idempotency-Key") ?? "";
    this.tokenRoute = options.token;
    this.mayHaveRun = false;
    /** @type {{answer: Promise<Answer>, callers: number, stop: AbortController} | undefined} */
    this.flight = undefined;
  }

  /**
   * Starts the attempts, or shares the ones under way. They stop when every caller has left.
   * @param {AbortSignal | null | undefined} signal
   */
  async join(signal) {
    if (!this.flight) {
      const stop = new AbortController();
      this.flight = { answer: this.run(stop.signal), callers: 0, stop };
    }
    const flight = this.flight;
    flight.callers += 1;
    try {
      return (await untilAborted(flight.answer, signal)).toResponse();
    } finally {
      flight.callers -= 1;
      if (flight.callers === 0) {
        flight.stop.abort();
        this.flight = undefined;
      }
    }
  }

  /** @param {AbortSignal} signal */
  async run(signal) {
    const { attempts, baseDelay, maxDelay } = this.settings;
    const fresh = await randomKey();
    this.key ||= fresh;
    this.headers.set("Idempotency-Key", this.key);
    for (let attempt = 1; ; attempt += 1) {
      const result = await this.attempt(signal).catch((/** @type {unknown} */ error) => error);
      const answer = result instanceof Answer ? result : undefined;
      if (answer?.verdict() === "final") return answer;
      if (answer?.verdict() === "unknown") {
        throw new OutcomeUnknownError(this.key, answer.toResponse());
      }
      const asked = answer?.retryAfter() ?? 0;
      if (attempt >= attempts || asked > maxDelay) {
        if (this.mayHaveRun) throw new NoAnswerError(this.key, answer?.toResponse() ?? result);
        if (answer) return answer;
        throw result;
      }
      const backOff = Math.min(baseDelay * 2 ** (attempt - 1), maxDelay);
      await sleep(Math.max(asked, backOff * (0.5 + Math.random() / 2)), signal);
    }
  }

  /** @param {AbortSignal} signal */
  async attempt(signal) {
    if (this.tokenRoute && !this.headers.has("Submit-Token")) {
      const issued = await this.exchange(this.tokenRequest(), signal);
      if (issued.head.status !== 201) return issued;
      this.headers.set("Submit-Token", issued.json().token);
    }
    const mayHaveRunBefore = this.mayHaveRun;
    this.mayHaveRun = true;
    const init = { headers: this.headers, body: this.body };
    const answer = await this.exchange(new Request(this.request, init), signal);
    if (answer.verdict() === "busy") this.mayHaveRun = mayHaveRunBefore;
    return answer;
  }

  /** A token is bound to its caller, so it is fetched with the request's own credentials. */
  tokenRequest() {
    const url = new URL(this.settings.tokenUrl, this.request.url);
    if (typeof this.tokenRoute === "string") url.searchParams.set("route", this.tokenRoute);
    const headers = new Headers(this.request.headers);
    for (const name of ["Content-Type", "Content-Length", "Idempotency-Key"]) headers.delete(name);
    return new Request(url, { method: "POST", headers, credentials: this.request.credentials });
  }

  /**
   * @param {Request} request
   * @param {AbortSignal} signal
   */
  async exchange(request, signal) {
    signal.throwIfAborted();
    const { fetch, timeout } = this.settings;
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, timeout);
    signal.addEventListener("abort", abort);
    try {
      const head = await fetch(request, { signal: stop.signal });
      return new Answer(head, await head.arrayBuffer());
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }
}

/**
 * Identical requests are merged only within one client, so make one for the page or process.
 * @param {ClientOptions} [options]
 * @returns {Client}
 */
export function createClient(options = {}) {
  const settings = {
    attempts: options.attempts ?? 6,
    timeout: options.timeout ?? 35000,
    baseDelay: options.baseDelay ?? 250,
    maxDelay: options.maxDelay ?? 30000,
    tokenUrl: options.tokenUrl ?? "/.onceguard/tokens",
    fetch: options.fetch ?? ((input, init) => globalThis.fetch(input, init)),
  };
  /** @type {Map<string, Action>} Under way, or ended without the work's answer. */
  const unfinished = new Map();

  return {
    async fetch(input, init = {}) {
      const method = init.method ?? (input instanceof Request ? input.method : "GET");
      if (SAFE_METHODS.has(method.toUpperCase())) return settings.fetch.call(null, input, init);
      const signal = init.signal ?? (input instanceof Request ? input.signal : undefined);
      const request = new Request(input, { ...init, signal: null });
      const body = await request.arrayBuffer();
      signal?.throwIfAborted();

      const identity = identityOf(request, body, init);
      const action = unfinished.get(identity) ?? new Action(request, body, init, settings);
      unfinished.set(identity, action);
      const response = await action.join(signal).finally(() => forgetOldest(unfinished));
      if (unfinished.get(identity) === action) unfinished.delete(identity);
      return response;
    },
  };
}

/** @param {Map<string, Action>} unfinished */
function forgetOldest(unfinished) {
  if (unfinished.size <= MAX_UNFINISHED_ACTIONS) return;
  const ended = [...unfinished].filter(([, action]) => !action.flight);
  for (const [identity] of ended.slice(0, -MAX_UNFINISHED_ACTIONS)) unfinished.delete(identity);
}

/**
 * @param {Request} request
 * @param {ArrayBuffer} body
 * @param {ActionOptions} options
 */
function identityOf(request, body, options) {
  const { method, url, credentials, headers } = request;
  const head = [method, url, credentials, [...headers], options.idempotencyKey, options.token];
  const text = JSON.stringify(head) + new TextDecoder("latin1").decode(body);
  // Each FormData is sent with a random boundary.
  const boundary = /^multipart\/.*boundary=(.+)$/.exec(headers.get("Content-Type") ?? "")?.[1];
  return boundary ? text.replaceAll(boundary, "") : text;
}

async function randomKey() {
  // Node 18 has no global `crypto`. The variable hides the import from bundlers.
  const nodeModule = "node:crypto";
  /** @type {Crypto} */
  const source =
    globalThis.crypto ??
    (await import(/* webpackIgnore: true */ /* @vite-ignore */ nodeModule)).webcrypto;
  const bytes = source.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal | null | undefined} signal
 * @returns {Promise<T>}
 */
function untilAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/**
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 */
function sleep(milliseconds, signal) {
  let timer = 0;
  const elapsed = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds)));
  return untilAborted(elapsed, signal).finally(() => clearTimeout(timer));
}
