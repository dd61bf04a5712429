// What is particular to the Node package. test_examples.py runs it where the package is installed.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { createClient } from "onceguard-client";
import { jobKey } from "onceguard-client/bullmq";
import { AttemptTable, Claims, NoEffect, RefusedError, StoreError } from "onceguard-client/claims";
import { serve } from "onceguard-client/testing";

async function newClaims(t) {
  const { url, stop } = await serve();
  t.after(stop);
  return new Claims({ url, group: "billing" });
}

const block = (time) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, time);

test("7 and \"7\" are one key, in one group", async (t) => {
  const claims = await newClaims(t);
  assert.deepEqual(await claims.run(7, () => 1), { outcome: "executed", result: 1, leaseLost: false });
  for (const key of ["7", 7n]) assert.deepEqual(await claims.run(key, assert.fail), { outcome: "replayed", result: 1 });
  assert.equal((await claims.run(7, () => 1, { group: "other", formerGroups: [] })).outcome, "executed");
  assert.equal(await claims.close(), true);
});

test("a bad call fails before any work, and holds nothing", async (t) => {
  const claims = await newClaims(t);
  let runs = 0;
  for (const key of [undefined, null, {}, NaN, 2 ** 60, new Set([1])]) {
    await assert.rejects(claims.run(key, () => ++runs), TypeError);
  }
  await assert.rejects(claims.run("\ud800", () => ++runs), /400/);
  await assert.rejects(claims.run("a"), TypeError);
  for (const options of [
    { holdOn: () => true }, { releaseOn: Error }, { releaseOn: [() => true] }, { wait: "1s" }, { wait: 1e9 },
    { onUnknown: new AttemptTable({}, "mysql") }, { onUnknown: "ask" }, { formerGroups: "old" },
    { fingerprint: () => {} }, { fingerprint: { order: new URL("a:b") } },
  ]) {
    await assert.rejects(claims.run("a", () => ++runs, options), TypeError);
  }
  await assert.rejects(claims.run("a", () => ++runs, { signal: AbortSignal.abort("enough") }), /enough/);
  assert.equal((await claims.run("a", () => ++runs)).result, 1);
});

test("a refusal names its record and its wait, and holds an outer key", async (t) => {
  const claims = await newClaims(t);
  const nested = claims.run("a", () => claims.run("a", assert.fail));
  await assert.rejects(nested, (error) =>
    error instanceof RefusedError && error.retryAfter > 0 && error.recordId.startsWith("billing:"));
  await assert.rejects(claims.run("a", assert.fail), { outcome: "outcome_unknown" });
});

test("a NoEffect frees the key of the work that threw it, and not of the work around that", async (t) => {
  const claims = await newClaims(t);
  const declined = new NoEffect("declined");
  const inner = () => claims.run("inner", () => Promise.reject(declined));
  await assert.rejects(claims.run("outer", inner), NoEffect);
  await assert.rejects(claims.run("outer", assert.fail), { outcome: "outcome_unknown" });
  await assert.rejects(inner(), NoEffect);
  assert.equal((await claims.run("inner", () => 1)).outcome, "executed");
});

test("a loop that is blocked past the time-out and the lease costs no other call its key", async (t) => {
  const { url, stop } = await serve();
  t.after(stop);
  const claims = new Claims({ url, group: "billing", timeout: 4000, lease: 4000 });
  await claims.run("opens a connection", () => {});
  let runs = 0;
  const neighbour = claims.run("a", () => ++runs);
  await new Promise((resume) => process.nextTick(() => process.nextTick(resume)));
  block(4500);
  assert.deepEqual(await neighbour, { outcome: "executed", result: 1, leaseLost: false });
});

test("a caller that leaves while it queues runs nothing, and the others go on", async (t) => {
  const claims = await newClaims(t);
  const caller = new AbortController();
  const ran = [];
  const calls = Array.from({ length: 100 }, (_, key) =>
    claims.run(key, () => ran.push(key), { signal: key % 20 ? undefined : caller.signal }));
  caller.abort();
  await Promise.allSettled(calls);
  assert.equal(ran.length, 95);
  for (const key of [0, 20, 40, 60, 80]) await claims.run(key, () => ran.push(key), { wait: 30000 });
  assert.equal(new Set(ran).size, 100);
});

test("a program ends by itself, and not before work that waits only for its signal", async (t) => {
  const { url, stop } = await serve();
  t.after(stop);
  const program = `
    import { Claims } from "onceguard-client/claims";
    const claims = new Claims({ url: process.argv[1], group: "billing" });
    const caller = new AbortController();
    const work = ({ signal }) => new Promise((resolve) => {
      signal.onabort = () => resolve("stopped");
      setTimeout(() => caller.abort(), 1000).unref();
    });
    console.log((await claims.run("a", work, { signal: caller.signal })).result);`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, url],
    { cwd: new URL(".", import.meta.url), timeout: 60000 });
  assert.equal(stdout, "stopped\n");
});

test("each store in memory is empty, and needs no program", async () => {
  for (let round = 0; round < 2; ++round) {
    const claims = new Claims({ store: "memory", group: "billing" });
    for (const outcome of ["executed", "replayed"]) assert.equal((await claims.run("a", () => {})).outcome, outcome);
  }
});

test("a store that cannot be opened is named in an error, but its password is not", async () => {
  for (const [store, cause] of [
    ["sqlite:/no/such/folder/a.db", /no\/such/], ["mongodb://ada:secret@127.0.0.1", /redis/], ["redis://ada:secret@127.0.0.1:x", /port/],
  ]) {
    await assert.rejects(new Claims({ store, group: "billing" }).run("a", assert.fail), (error) =>
      error instanceof StoreError && cause.test(error.message) && !error.message.includes("secret"));
  }
  for (const options of [
    { store: "memory", url: "unix:/a" }, { store: "memory", tls: {} }, { store: {} }, { url: "unix:/a", namespace: "a" },
  ]) {
    assert.throws(() => new Claims({ group: "billing", ...options }), TypeError);
  }
});

test("jobs with one id are told apart by their queue and their time", () => {
  const job = { id: "1", queueQualifiedName: "bull:a", timestamp: 5 };
  assert.equal(jobKey(job), "bull:a:1:5");
});

test("the package also holds the fetch client, and a missing program is named", async () => {
  assert.deepEqual(createClient().pending(), []);
  await assert.rejects(serve("./no-such-program"), /ENOENT/);
});

// Last, since it moves the whole process's renewals.
test("leases are still renewed where the thread cannot be used", async (t) => {
  const { url, stop } = await serve();
  t.after(stop);
  const claims = new Claims({ url, group: "billing", lease: 4000, tls: { checkServerIdentity() {} } });
  const warned = once(process, "warning");
  const done = await claims.run("a", async () => {
    await sleep(5000);
    return claims.run("a", assert.fail, { onUnknown: "retry" }).catch(({ outcome }) => outcome);
  });
  assert.deepEqual(done, { outcome: "executed", result: "in_flight", leaseLost: false });
  assert.match((await warned)[0].message, /event loop/);
});
