// Claims from the engine in this process. It renews leases and repeats endings on its own threads.
import { setTimeout as sleep } from "node:timers/promises";

import { loadAddon } from "./addon.js";
import { EngineLease } from "./engine-lease.js";
import { RefusedError, StoreError } from "./errors.js";
import { warn } from "./log.js";
import { durationOf } from "./request.js";
import { Turns } from "./turns.js";

// As in onceguard.h.
const LEASE_LOST = 1;
const LOG = 2;
const ENDINGS = { complete: 0, release: 1, abandon: 2, "not-started": 3 };

const TURNS = 256;

/** @typedef {import("./backend.js").Reply} Reply */
/** @typedef {import("./claims.js").StoreOptions & {timeout: number}} Options */

/** @type {Map<string, Engine>} */
const shared = new Map();
/** @type {Set<Engine>} */
const open = new Set();
const unused = new FinalizationRegistry((/** @type {Engine} */ engine) => void engine.close());

function closeAllNow() {
  for (const engine of open) engine.closeNow();
}

/**
 * All users of one store share its threads and connections. A store in memory is its one user's.
 * @param {string} url
 * @param {Options} options
 * @param {object} user
 */
export function engineFor(url, options, user) {
  if (/^memory\b/i.test(url)) {
    const engine = new Engine(url, options);
    unused.register(user, engine);
    return engine;
  }
  const name = JSON.stringify([url, options]);
  const engine = shared.get(name) ?? new Engine(url, options);
  shared.set(name, engine);
  return engine;
}

/** It opens its store for the first claim, and again for the first one after `close`. */
export class Engine {
  #addon = loadAddon();
  #url;
  #options;
  #turns;
  /** @type {import("./addon.js").Handle | undefined} */
  #store;
  /** @type {Promise<void> | undefined} */
  #opening;
  #lastTag = 0;
  /** @type {Map<number, (reply: Reply) => void>} */
  #awaited = new Map();
  /** @type {Map<string, EngineLease>} By their owners. */
  #leases = new Map();
  // Answers that a caller awaits, and grants that are not ended. They keep the process and the store.
  #uses = 0;

  /**
   * @param {string} url
   * @param {Options} options
   */
  constructor(url, { namespace, formerNamespace, encryptionKeys, timeout }) {
    this.#url = url;
    this.#options = JSON.stringify({
      namespace, former_namespace: formerNamespace, encryption_keys: encryptionKeys, close_timeout: durationOf(timeout),
    });
    this.timeout = timeout;
    this.#turns = new Turns(TURNS, timeout, (...claim) => this.#send(...claim));
  }

  /** @type {import("./turns.js").Send} */
  claim(request, wait, signal) {
    return this.#turns.claim(request, wait, signal);
  }

  /** @param {Reply} grant */
  leaseOf({ body }) {
    return /** @type {EngineLease} */ (this.#leases.get(body.owner));
  }

  /** @param {string} owner */
  beginWork(owner) {
    this.#addon.beginWork(/** @type {import("./addon.js").Handle} */ (this.#store), owner);
  }

  /** @param {string} owner */
  leaseLeft(owner) {
    return this.#store ? this.#addon.leaseLeft(this.#store, owner) : -1;
  }

  /**
   * @param {{id: string, owner: string}} grant
   * @param {import("./lease.js").Ending} ending
   * @param {string} [result]
   */
  end({ id, owner }, ending, result) {
    return this.#ask((store, tag) => this.#addon.end(store, tag, id, owner, ENDINGS[ending], result));
  }

  /** @param {EngineLease} lease */
  drop({ owner }) {
    if (this.#leases.delete(owner)) this.#use(-1);
  }

  /**
   * @param {string} id
   * @param {string} finding
   */
  async resolve(id, finding) {
    while (!this.#store) await this.#open();
    return this.#ask((store, tag) => this.#addon.resolve(store, tag, id, finding));
  }

  /** The store stays open while it has calls or unwritten endings. */
  async close() {
    await this.#opening?.catch(() => {});
    const giveUpAt = performance.now() + this.timeout;
    while (this.#store && !this.#addon.isFlushed(this.#store)) {
      if (performance.now() > giveUpAt) return false;
      await sleep(10);
    }
    if (this.#store && this.#uses === 0) await this.#addon.close(this.#detach());
    return true;
  }

  /** The process ends. Endings get one more time-out, and the keys of running work are held. */
  closeNow() {
    this.#addon.closeNow(this.#detach());
  }

  #open() {
    return (this.#opening ??= this.#addon.open(this.#url, this.#options, (...answer) => this.#onAnswer(...answer))
      .then((store) => {
        this.#opening = undefined;
        if (typeof store === "string") throw new StoreError(store);
        this.#store = store;
        if (open.size === 0) process.on("exit", closeAllNow);
        open.add(this);
      }));
  }

  #detach() {
    const store = /** @type {import("./addon.js").Handle} */ (this.#store);
    this.#store = undefined;
    this.#awaited.clear();
    open.delete(this);
    if (open.size === 0) process.off("exit", closeAllNow);
    return store;
  }

  /** @param {1 | -1} change */
  #use(change) {
    const wasUsed = this.#uses > 0;
    this.#uses += change;
    if (this.#store && wasUsed !== this.#uses > 0) this.#addon.keepProcess(this.#store, !wasUsed);
  }

  /** @type {import("./turns.js").Send} */
  async #send(request, wait, signal) {
    while (!this.#store) await this.#open();
    signal?.throwIfAborted();
    const json = JSON.stringify(wait ? { ...request, wait: durationOf(wait) } : request);
    const reply = await this.#ask((store, tag) => this.#addon.claim(store, tag, json), signal);
    if (reply.status < 500) return reply;
    const { id, detail, reason = detail } = reply.body;
    if (reply.status === 500) throw new StoreError(reason);
    throw new RefusedError("store_unavailable", `onceguard's store is unavailable: ${reason}`,
      { recordId: id, retryAfter: reply.retryAfter });
  }

  /**
   * @param {(store: import("./addon.js").Handle, tag: number) => void} start
   * @param {AbortSignal} [signal]
   * @returns {Promise<Reply>}
   */
  #ask(start, signal) {
    return new Promise((resolve, reject) => {
      const tag = ++this.#lastTag;
      start(/** @type {import("./addon.js").Handle} */ (this.#store), tag);
      const leave = () => {
        this.#awaited.delete(tag);
        this.#use(-1);
        reject(signal?.reason);
      };
      this.#use(1);
      signal?.addEventListener("abort", leave, { once: true });
      this.#awaited.set(tag, (reply) => {
        signal?.removeEventListener("abort", leave);
        // A grant takes over its claim's use.
        if (reply.status === 201) this.#leases.set(reply.body.owner, new EngineLease(reply.body, this));
        else this.#use(-1);
        resolve(reply);
      });
    });
  }

  /** @type {import("./addon.js").OnAnswer} */
  #onAnswer(tag, status, text, retryAfter) {
    if (status === LEASE_LOST) return this.#leases.get(text)?.lose();
    const body = text ? JSON.parse(text) : {};
    if (status === LOG) return void (["warn", "warning", "error"].includes(body.level) && warn(body.message));
    const tell = this.#awaited.get(tag);
    this.#awaited.delete(tag);
    if (tell) tell({ status, text, body, retryAfter: retryAfter || undefined });
    // Its caller has left.
    else if (status === 201) void this.end(body, "not-started");
  }
}
