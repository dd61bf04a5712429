// JSON over HTTP, on connections that are kept open.

/**
 * @typedef {object} Address
 * @property {string} url
 * @property {string | undefined} token
 * @property {object | undefined} tls
 * @property {number} timeout
 */

/** @typedef {import("./backend.js").Reply & {sentAt: number}} Reply `sentAt` is by `now()`. */

export const SOCKETS = 32;
const TIMEOUT_STEPS = 5;

/** Milliseconds on a clock that all threads share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

export class Unanswered extends Error {
  /**
   * @param {any} cause
   * @param {boolean} maybeSent
   * @param {boolean} wasReused
   */
  constructor(cause, maybeSent, wasReused) {
    super(`onceguard cannot be reached: ${cause.message}`, { cause });
    this.maybeSent = maybeSent;
    /** The service may just have closed an idle connection, so another try is worth it. */
    this.isStale = wasReused && ["ECONNRESET", "EPIPE"].includes(cause.code);
  }
}

export class Transport {
  #hasTls;
  #agentOptions;
  /** @type {import("node:http").Agent | undefined} */
  #agent;
  /** @type {Pick<typeof import("node:http"), "Agent" | "request"> | undefined} */
  #protocol;
  #options;
  #prefix;

  /** @param {Address} address */
  constructor({ url, token, tls }) {
    if (!/^(https?:\/\/|unix:)/i.test(url)) {
      throw new TypeError("The onceguard URL must start with http://, https:// or unix:");
    }
    const { protocol, hostname, port, pathname } = new URL(url);
    const isUnix = protocol === "unix:";
    this.#hasTls = protocol === "https:";
    this.#agentOptions = { keepAlive: true, maxFreeSockets: SOCKETS + 1, ...tls };
    this.#prefix = `${isUnix ? "" : pathname.replace(/\/+$/, "")}/v1/claims`;
    this.#options = {
      ...(isUnix
        ? { socketPath: decodeURIComponent(pathname) }
        : { hostname: hostname.replace(/^\[|\]$/g, ""), port }),
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    };
  }

  /**
   * Sends the request at most once. Throws Unanswered.
   * @param {string} path
   * @param {string} json
   * @param {number} timeout
   * @param {AbortSignal} [signal]
   * @returns {Promise<Reply>}
   */
  async post(path, json, timeout, signal) {
    // Loaded late, since a process that opens a store itself should not pay their memory.
    this.#protocol ??= (await (this.#hasTls ? import("node:https") : import("node:http"))).default;
    const agent = (this.#agent ??= new this.#protocol.Agent(this.#agentOptions));
    const sentAt = now();
    const request = this.#protocol.request({ ...this.#options, agent, path: this.#prefix + path, signal });
    let maybeSent = false;
    request.on("socket", (socket) => {
      maybeSent = request.reusedSocket || !socket.connecting;
      if (!maybeSent) socket.once(this.#hasTls ? "secureConnect" : "connect", () => (maybeSent = true));
    });
    // In steps, so that a blocked event loop costs one step and not the answer that waits unread.
    let steps = 0;
    const timer = setInterval(() => {
      if (++steps === TIMEOUT_STEPS) request.destroy(new Error("no answer in time"));
    }, timeout / TIMEOUT_STEPS);
    try {
      /** @type {import("node:http").IncomingMessage} */
      const response = await new Promise((resolve, reject) => {
        request.on("response", resolve).on("error", reject).end(json);
      });
      let text = "";
      for await (const piece of response.setEncoding("utf8")) text += piece;
      const { "content-type": type, "retry-after": delay } = response.headers;
      return {
        status: response.statusCode ?? 0, text, sentAt,
        body: text && type?.includes("json") ? JSON.parse(text) : {},
        retryAfter: Number(delay) * 1000 || undefined,
      };
    } catch (cause) {
      throw new Unanswered(cause, maybeSent || request.reusedSocket, request.reusedSocket);
    } finally {
      clearInterval(timer);
    }
  }

  /**
   * The same for a request that does no harm twice.
   * @param {string} path
   * @param {string} json
   * @param {number} timeout
   * @returns {Promise<Reply | undefined>} Nothing if no answer came.
   */
  tryPost(path, json, timeout) {
    return this.post(path, json, timeout).catch((error) =>
      (error.isStale ? this.tryPost(path, json, timeout) : undefined));
  }

  close() {
    this.#agent?.destroy();
  }
}
