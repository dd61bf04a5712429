// A lease that this package renews at a claims service.
import { Worker } from "node:worker_threads";

import { Lease } from "./lease.js";
import { warn } from "./log.js";
import { renew, Renewer } from "./renewer.js";
import { now } from "./transport.js";

const MOST_REFRESHES = 3;

/** @type {Map<number, ServiceLease>} */
const kept = new Map();
let lastNumber = 0;
/** @type {Worker | Renewer | undefined} */
let renewer;

/** @param {number} number */
function onLost(number) {
  const lease = kept.get(number);
  // A renewal may cross its own attempt's ending, and that is no loss.
  if (lease?.isWorking) lease.lose();
}

/**
 * A bundler may leave the thread's file behind, and a function among the `tls` options cannot be
 * sent to it. Leases must still be renewed then.
 * @param {any} error
 */
function renewOnEventLoop(error) {
  if (renewer instanceof Renewer) return;
  warn(`leases are renewed on the event loop, so work must not block it (${error.code ?? error.name})`);
  void renewer?.terminate();
  renewer = new Renewer(onLost);
  for (const lease of kept.values()) renewer.postMessage({ keep: lease.asKept() });
}

function startThread() {
  const thread = new Worker(new URL("./renewer-thread.js", import.meta.url), { execArgv: [] });
  thread.on("message", onLost).on("error", renewOnEventLoop).unref();
  return thread;
}

/** @param {import("./renewer.js").Order} order */
function post(order) {
  try {
    (renewer ??= startThread()).postMessage(order);
  } catch (error) {
    renewOnEventLoop(error);
  }
}

export class ServiceLease extends Lease {
  #number = ++lastNumber;
  #service;
  #refreshes = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #keepsProcess;

  /**
   * @param {import("./transport.js").Reply} grant
   * @param {import("./service.js").Service} service
   */
  constructor({ body, sentAt }, service) {
    super(body);
    this.#service = service;
    // The store began to count at some time after this.
    this.renewedAt = sentAt;
  }

  get isWorking() {
    return this.#keepsProcess !== undefined;
  }

  isFresh() {
    return now() <= this.renewedAt + this.length / 2;
  }

  async refresh() {
    const { transport, address } = this.#service;
    const [status] = ++this.#refreshes <= MOST_REFRESHES ? await renew(transport, [this], address.timeout) : [];
    if (status !== "renewed") throw this.refusalToBegin(status === "not_owner");
  }

  beginWork() {
    // Work may wait for nothing but its signal, which alone would let the process end.
    this.#keepsProcess = setInterval(() => {}, 1 << 30);
    kept.set(this.#number, this);
    post({ keep: this.asKept() });
  }

  /**
   * The lease is renewed until the ending is written.
   * @param {import("./lease.js").Ending} ending
   * @param {string} [result]
   */
  end(ending, result) {
    clearInterval(this.#keepsProcess);
    this.#keepsProcess = undefined;
    return this.#service.endings.end(this, ending, result);
  }

  drop() {
    if (kept.delete(this.#number)) post({ drop: this.#number, client: this.#service.number });
  }

  /** @returns {import("./renewer.js").Kept} */
  asKept() {
    const { id, owner, length, renewedAt } = this;
    const { number: client, address } = this.#service;
    return { number: this.#number, id, owner, length, renewedAt, client, address };
  }
}
