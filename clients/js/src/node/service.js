// Claims from a claims service. Each one whose answer does not arrive is withdrawn.
import { randomBytes } from "node:crypto";

import { Endings } from "./endings.js";
import { RefusedError } from "./errors.js";
import { durationOf } from "./request.js";
import { ServiceLease } from "./service-lease.js";
import { SOCKETS, Transport, Unanswered } from "./transport.js";
import { Turns } from "./turns.js";

let lastNumber = 0;

export class Service {
  number = ++lastNumber;
  #advice;
  #turns;

  /**
   * @param {import("./transport.js").Address} address
   * @param {string} [advice] What to add to the error if nothing listens there.
   */
  constructor(address, advice) {
    this.address = address;
    this.transport = new Transport(address);
    this.endings = new Endings(this.transport, address.timeout);
    this.#advice = advice;
    this.#turns = new Turns(SOCKETS, address.timeout, (...claim) => this.#send(...claim));
  }

  /** @type {import("./turns.js").Send} */
  claim(request, wait, signal) {
    return this.#turns.claim(request, wait, signal);
  }

  /** @param {import("./transport.js").Reply} grant */
  leaseOf(grant) {
    return new ServiceLease(grant, this);
  }

  /**
   * @param {string} id
   * @param {string} finding
   */
  resolve(id, finding) {
    return this.transport.tryPost(`/${id}/resolve`, finding, this.address.timeout);
  }

  async close() {
    const written = await this.endings.flush();
    this.transport.close();
    return written;
  }

  /** @type {import("./turns.js").Send} */
  async #send(request, wait, signal) {
    signal?.throwIfAborted();
    const claim = { ...request, wait: durationOf(wait || undefined), nonce: randomBytes(16).toString("hex") };
    let reply;
    try {
      reply = await this.transport.post("", JSON.stringify(claim), this.address.timeout + wait, signal);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      const withdrawal = error.maybeSent && this.endings.withdraw(claim);
      signal?.throwIfAborted();
      if (error.isStale && await withdrawal) return this.#send(request, wait, signal);
      const message = this.#advice && !error.maybeSent ? `${error.message}. ${this.#advice}` : error.message;
      throw new RefusedError("store_unavailable", message, { cause: error.cause });
    }
    if (reply.status < 500) return reply;
    const { code, id, detail = `onceguard answered ${reply.status}` } = reply.body;
    // A proxy's error does not say what the service did.
    if (code !== "store_unavailable") void this.endings.withdraw(claim);
    throw new RefusedError("store_unavailable", detail, { recordId: id, retryAfter: reply.retryAfter });
  }
}
