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
 * @property {ActionStorage | null} [storage] Keeps actions across page loads. Default: a page's
 *   localStorage for pending ones, which all tabs share, and its sessionStorage for kept ones.
 */

/**
 * @typedef {object} ActionStorage
 * @property {(name: string) => string | null} getItem
 * @property {(name: string, value: string) => void} setItem
 */

/**
 * @typedef {object} ActionOptions
 * @property {string} [idempotencyKey] Your own key, in place of a random one.
 * @property {boolean | string} [token] Fetch a form token first; a string names its route.
 * @property {boolean} [keepKey] After a success, the same call keeps its key until `forget`.
 * @property {any} [note] Any JSON. It is stored with the action, and `pending` gives it back.
 */

/**
 * An action that may have taken effect, and whose work has not answered.
 * @typedef {object} PendingAction
 * @property {string} idempotencyKey
 * @property {any} note
 */

/**
 * @typedef {object} Client
 * @property {(input: RequestInfo | URL, init?: RequestInit & ActionOptions) => Promise<Response>} fetch
 * @property {() => PendingAction[]} pending Those of other tabs and earlier page loads too,
 *   oldest first.
 * @property {(idempotencyKey?: string) => void} forget Makes the same call a new action. Without a
 *   key, it forgets the successes that `keepKey` kept.
 */

const SAFE_METHODS = new Set(["GET", "HEAD", "OPTIONS"]);
// Nothing ran, and asking again may help.
const BUSY = new Set(["rate_limited", "overloaded", "store_unavailable", "auth_unavailable", "upstream_unreachable"]);
// The work is still going on, and its answer may yet be recorded.
const PENDING = new Set(["in_flight", "upstream_timeout"]);
// The work may have run, or has run and its answer is withheld. A new key would run it again.
const UNKNOWN = new Set(["outcome_unknown", "upstream_failed", "caller_changed"]);
const MAX_UNFINISHED_ACTIONS = 64;
const LONGEST_STORED = 30 * 24 * 3600 * 1000;
const STORAGE_NAME = "onceguard.actions.v1";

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

  /** Whether this is the work's own answer to the key, which also speaks for earlier attempts. */
  settles() {
    if (this.outcome === "replayed") return true;
    if (this.outcome === "executed") return this.head.status < 500;
    // Any other outcome is a refusal, which some profiles send with a 200.
    return this.head.status < 400 && ["", "unprotected"].includes(this.outcome);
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

/**
 * @typedef {object} Entry
 * @property {string} digest Of the request, whose body and credentials are never stored.
 * @property {string} key
 * @property {string | null} token
 * @property {boolean} pending False for a success that `keepKey` kept.
 * @property {any} note
 * @property {boolean} [joined] More than one page has sent it.
 * @property {number} [savedAt]
 */

/**
 * A list of actions in one storage. It is read anew each time, as other tabs change it. Where
 * storage is blocked or full, actions still go out, and last as long as the page.
 */
class Shelf {
  /** @param {() => ActionStorage | null} open */
  constructor(open) {
    this.open = open;
  }

  /** @returns {Entry[]} */
  entries() {
    const isFresh = (/** @type {Entry} */ entry) => Date.now() - (entry.savedAt ?? Infinity) < LONGEST_STORED;
    try {
      return JSON.parse(this.open()?.getItem(STORAGE_NAME) ?? "[]").filter(Boolean).filter(isFresh);
    } catch {
      return [];
    }
  }

  /**
   * @param {string} key
   * @param {Entry} [entry] Without one, the key's entry is removed.
   */
  put(key, entry) {
    const before = this.entries();
    const others = before.filter((other) => other.key !== key);
    // Tabs take no lock, so a needless write could undo another's.
    if (!entry && others.length === before.length) return;
    try {
      this.open()?.setItem(STORAGE_NAME, JSON.stringify(others.concat(entry ?? []).slice(-MAX_UNFINISHED_ACTIONS)));
    } catch {
      // The action lasts as long as the page.
    }
  }
}

/** The actions that outlive a page load. All tabs share a pending one; a kept one is its tab's. */
class Journal {
  /** @param {ActionStorage | null | undefined} storage */
  constructor(storage) {
    const isDefault = storage === undefined && Boolean(globalThis.document);
    this.shared = new Shelf(() => (isDefault ? localStorage : storage ?? null));
    this.own = isDefault ? new Shelf(() => sessionStorage) : this.shared;
    /** @type {Set<string>} Keys that were answered here while the user looked elsewhere. */
    this.unseen = new Set();
  }

  entries() {
    const all = [...new Set([this.own, this.shared])].flatMap((shelf) => shelf.entries());
    return all.filter(({ key }) => !this.unseen.has(key));
  }

  /** @param {string} key */
  find(key) {
    return this.entries().find((entry) => entry.key === key);
  }

  /**
   * @param {string} key
   * @param {Entry} [entry] Without one, the key's entry is removed.
   */
  put(key, entry) {
    const home = entry?.pending ? this.shared : this.own;
    for (const shelf of new Set([this.own, this.shared])) shelf.put(key, shelf === home ? entry : undefined);
  }
}

const isWatched = () => globalThis.document?.visibilityState === "visible" && document.hasFocus();

/** @param {() => void} then */
function onceWatched(then) {
  const events = ["focus", "visibilitychange"];
  const check = () => {
    if (!isWatched()) return;
    for (const name of events) removeEventListener(name, check);
    then();
  };
  for (const name of events) addEventListener(name, check);
}

/** One thing that the user asked for: one key and one token, however often it is sent. */
class Action {
  /**
   * @param {Request} request
   * @param {ArrayBuffer} body
   * @param {ActionOptions} options
   * @param {Required<Omit<ClientOptions, "storage">> & {journal: Journal}} settings
   */
  constructor(request, body, options, settings) {
    this.request = request;
    this.body = body;
    this.settings = settings;
    this.headers = new Headers(request.headers);
    this.key = options.idempotencyKey ?? this.headers.get("Idempotency-Key") ?? "";
    this.tokenRoute = options.token;
    this.keepKey = options.keepKey ?? false;
    this.note = options.note;
    // Without the headers: after a reload or a new login they differ, and the action does not.
    this.digest = digestOf(identityOf(request, body, [this.key, options.token]));
    // An attempt may have had an effect, and the work's answer to it has not arrived.
    this.mayHaveRun = false;
    this.kept = false;
    this.forgotten = false;
    this.isResumed = false;
    // Nobody waits for the answer to a request that a page sends in the background.
    this.hasWatcher = isWatched();
    /** @type {{answer: Promise<Answer>, callers: number, stop: AbortController} | undefined} */
    this.flight = undefined;
  }

  /** @param {Entry} entry */
  resume({ key, token, pending }) {
    this.key = key;
    this.mayHaveRun = pending;
    this.kept = !pending;
    this.isResumed = true;
    if (token) this.headers.set("Submit-Token", token);
  }

  /** @param {boolean} pending Whether other pages must continue this action, and not repeat it. */
  save(pending) {
    const { digest, key, note, settings: { journal } } = this;
    if (this.forgotten || journal.unseen.has(key)) return;
    const stored = journal.find(key);
    const token = this.headers.get("Submit-Token") ?? stored?.token ?? null;
    const joined = this.isResumed || stored?.joined;
    const entry = { digest, key, token, pending, note, joined, savedAt: Date.now() };
    journal.put(key, pending || this.kept ? entry : undefined);
  }

  /**
   * The work has answered. For other tabs, a success stays pending until the user can have seen it.
   * @param {boolean} isSuccess
   */
  settle(isSuccess) {
    const { unseen } = this.settings.journal;
    this.mayHaveRun = false;
    this.kept = this.keepKey && isSuccess;
    if (!isSuccess || !this.hasWatcher || isWatched()) return this.save(false);
    unseen.add(this.key);
    onceWatched(() => {
      unseen.delete(this.key);
      this.save(false);
    });
  }

  /** The attempts are over. If those of this page did nothing, another tab's still may have. */
  rest() {
    const stored = this.settings.journal.find(this.key);
    if (stored?.pending && stored.joined && !this.kept) this.mayHaveRun = true;
    if (stored) this.save(this.mayHaveRun);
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
        this.rest();
      }
    }
  }

  /** @param {AbortSignal} signal */
  async run(signal) {
    const { attempts, baseDelay, maxDelay } = this.settings;
    const fresh = await randomKey();
    this.key ||= fresh;
    this.headers.set("Idempotency-Key", this.key);
    signal.throwIfAborted();
    // It stays pending in the pauses too, or a second tab would repeat it under a new key.
    this.save(!this.kept);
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
      // Another tab may have got one for this action meanwhile.
      this.headers.set("Submit-Token", this.settings.journal.find(this.key)?.token ?? issued.json().token);
    }
    const mayHaveRunBefore = this.mayHaveRun;
    this.mayHaveRun = !this.kept;
    this.save(this.mayHaveRun);
    const init = { headers: this.headers, body: this.body };
    const answer = await this.exchange(new Request(this.request, init), signal);
    const verdict = answer.verdict();
    if (verdict === "final" && answer.settles()) {
      this.settle(answer.head.ok);
    } else if (verdict === "busy" || (verdict === "final" && answer.head.status < 500)) {
      // This attempt did nothing, which says nothing about the earlier ones.
      this.mayHaveRun = mayHaveRunBefore;
    }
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
    journal: new Journal(options.storage),
  };
  const { journal } = settings;
  /** @type {Map<string, Action>} Under way, ended without the work's answer, or kept. */
  const unfinished = new Map();

  /** @param {string} key */
  function drop(key) {
    for (const [identity, action] of unfinished) if (action.key === key) unfinished.delete(identity);
  }

  /** @param {Action} action */
  function resumed(action) {
    // A request under way with other headers is another action.
    const isIdle = (/** @type {string} */ key) =>
      ![...unfinished.values()].some((other) => other.flight && other.key === key);
    const entry = journal.entries().find(({ digest, key }) => digest === action.digest && isIdle(key));
    if (entry) {
      drop(entry.key);
      action.resume(entry);
    }
    return action;
  }

  function remembered() {
    const here = [...unfinished.values()].filter((action) => action.mayHaveRun || action.kept);
    const all = [...journal.entries(), ...here.map((one) => ({ ...one, pending: one.mayHaveRun }))];
    return [...new Map(all.map((entry) => [entry.key, entry])).values()];
  }

  return {
    async fetch(input, init = {}) {
      const method = init.method ?? (input instanceof Request ? input.method : "GET");
      if (SAFE_METHODS.has(method.toUpperCase())) return settings.fetch.call(null, input, init);
      const signal = init.signal ?? (input instanceof Request ? input.signal : undefined);
      const request = new Request(input, { ...init, signal: null });
      const body = await request.arrayBuffer();
      signal?.throwIfAborted();

      const { credentials, headers } = request;
      const details = [credentials, [...headers], init.idempotencyKey, init.token];
      const identity = identityOf(request, body, details);
      const action = unfinished.get(identity) ?? resumed(new Action(request, body, init, settings));
      unfinished.set(identity, action);
      const response = await action.join(signal).finally(() => forgetOldest(unfinished));
      const hasEnded = !action.mayHaveRun && !action.kept;
      if (hasEnded && unfinished.get(identity) === action) unfinished.delete(identity);
      return response;
    },

    pending() {
      const entries = remembered().filter(({ pending }) => pending);
      return entries.map(({ key, note }) => ({ idempotencyKey: key, note }));
    },

    forget(idempotencyKey) {
      const kept = remembered().filter(({ pending }) => !pending).map(({ key }) => key);
      for (const key of idempotencyKey === undefined ? kept : [idempotencyKey]) {
        // A late answer to a forgotten action must not bring it back.
        for (const action of unfinished.values()) if (action.key === key) action.forgotten = true;
        drop(key);
        journal.put(key);
      }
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
 * @param {unknown[]} details
 */
function identityOf({ method, url, headers }, body, details) {
  const text = JSON.stringify([method, url, details]) + new TextDecoder("latin1").decode(body);
  // Each FormData is sent with a random boundary.
  const boundary = /^multipart\/.*boundary=(.+)$/.exec(headers.get("Content-Type") ?? "")?.[1];
  return boundary ? text.replaceAll(boundary, "") : text;
}

/**
 * Two 32-bit multiplicative hashes. SubtleCrypto is missing on plain HTTP, and a collision only
 * makes the gateway refuse a reused key.
 * @param {string} text
 */
function digestOf(text) {
  let [low, high] = [0x811c9dc5, text.length];
  for (let at = 0; at < text.length; at += 1) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ text.charCodeAt(at), 0x85ebca6b);
  }
  return `${low >>> 0}-${high >>> 0}`;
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
