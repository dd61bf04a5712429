// The Node package with its engine in the process. test_node.py runs it on each store, named by $STORE.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";

import { Claims } from "onceguard-client/claims";

const { STORE: store } = process.env;
const HOST = fileURLToPath(new URL("host.js", import.meta.url));

function start(t, terms) {
  const group = randomUUID();
  const claims = new Claims({ store, group, ...terms });
  t.after(() => claims.close());
  return {
    claims, group,
    outcomeOf: (key) => claims.run(key, () => {}, { wait: 30000 }).then((done) => done.outcome, (error) => error.outcome),
    thread: (part) => new Worker(HOST, { argv: [part, group], execArgv: [] }),
    program: async (part) => (await promisify(execFile)(process.execPath, [HOST, part, group], { timeout: 60000 })).stdout,
  };
}

const block = (time) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, time);

test("a burst of duplicates runs each key once, and all get its result", async (t) => {
  const { claims } = start(t, { wait: 60000 });
  let runs = 0;
  const calls = Array.from({ length: 900 }, (_, at) => claims.run(at % 300, () => (++runs, sleep(5, at % 300))));
  assert.deepEqual((await Promise.all(calls)).map(({ result }) => result), calls.map((_, at) => at % 300));
  assert.equal(runs, 300);
});

test("a duplicate that waits blocks nothing, and can leave", async (t) => {
  const { claims, outcomeOf } = start(t);
  const caller = new AbortController();
  await claims.run("a", async ({ release }) => {
    const waiting = Array.from({ length: 8 }, () => claims.run("a", assert.fail, { wait: 300000, signal: caller.signal }));
    await claims.run("b", () => sleep(100));
    caller.abort("enough");
    for (const call of await Promise.allSettled(waiting)) assert.equal(call.reason, "enough");
    release();
  });
  assert.equal(await outcomeOf("a"), "executed");
});

test("a blocked event loop loses no lease, and no grant that waits for it", async (t) => {
  const { claims } = start(t, { lease: 4000 });
  let neighbour;
  const done = await claims.run("a", () => {
    neighbour = claims.run("b", ({ number }) => number);
    block(4500);
    return claims.run("a", assert.fail, { onUnknown: "retry" }).catch(({ outcome }) => outcome);
  });
  assert.deepEqual([done, (await neighbour).result], [{ outcome: "executed", result: "in_flight", leaseLost: false }, 1]);
});

test("worker threads share the keys", async (t) => {
  const { thread } = start(t);
  const ran = await Promise.all([1, 2, 3].map(async () => (await once(thread("batch"), "message"))[0]));
  assert.deepEqual(ran.flat().sort((a, b) => a - b), [...Array(50).keys()]);
});

test("cluster workers share the keys", async (t) => {
  assert.deepEqual(JSON.parse(await start(t).program("cluster")).sort((a, b) => a - b), [...Array(50).keys()]);
});

test("a terminated worker holds the key of its running work, frees its unread grant, and leaves no thread", async (t) => {
  const { outcomeOf, thread } = start(t);
  await outcomeOf("opens the store");
  const threads = () => readdirSync("/proc/self/task").length;
  const before = threads();
  const worker = thread("stuck");
  await once(worker, "message");
  await worker.terminate();
  assert.deepEqual([await outcomeOf("running"), await outcomeOf("unread")], ["outcome_unknown", "executed"]);
  for (const giveUpAt = Date.now() + 30000; threads() > before && Date.now() < giveUpAt;) await sleep(20);
  assert.ok(threads() <= before);
});

test("a worker that is terminated between a grant and its work frees the key", async (t) => {
  const { outcomeOf, thread } = start(t);
  const worker = thread("granted");
  await once(worker, "message");
  await worker.terminate();
  assert.equal(await outcomeOf("granted"), "executed");
});

test("a program ends by itself, and not before work that waits only for its signal", async (t) => {
  const { outcomeOf, program } = start(t);
  assert.equal(await program("idle"), "stopped\n");
  assert.equal(await outcomeOf("a"), "replayed");
});

test("process.exit holds the key of running work at once", async (t) => {
  const { claims, program } = start(t);
  await program("exit");
  await assert.rejects(claims.run("a", assert.fail), { outcome: "outcome_unknown" });
});

test("close lets running work end, and a later call opens the store again", async (t) => {
  const { claims, group, outcomeOf } = start(t);
  await claims.run("a", () => new Claims({ store, group }).close());
  assert.equal(await claims.close(), true);
  assert.equal(await outcomeOf("a"), "replayed");
});
