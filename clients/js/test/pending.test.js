import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { createClient, NoAnswerError } from "../src/index.js";
import { created, hangUp, order, quick, reply, serve, silence, token } from "./scripted.js";

const replayed = reply(201, "replayed");

function newStorage() {
  const items = new Map();
  return { items, getItem: (name) => items.get(name) ?? null, setItem: items.set.bind(items) };
}

for (const [name, step] of Object.entries({
  "a proxy's 500": reply(500),
  "the service's 500": reply(500, "executed"),
  "a proxy's 408": reply(408),
  "the gateway's 408": reply(408, "request_timeout"),
  "a 401": reply(401, "unauthenticated"),
  "a spent token's 409": reply(409, "duplicate"),
  "a duplicate in the ruoyi profile": reply(200, "duplicate"),
  "a refusal that is new to the client": reply(200, "not_yet_invented"),
  result_not_kept: reply(409, "result_not_kept"),
})) {
  test(`after a lost answer, ${name} keeps the key and the token`, async (t) => {
    const { url, seen } = await serve(t, token("t1"), hangUp, step, replayed, token("t2"), created);
    const client = createClient(quick);
    const send = () => client.fetch(url, { ...order, token: true });
    await send();
    assert.equal(client.pending().length, 1);
    assert.equal((await send()).status, 201);
    assert.deepEqual(client.pending(), []);
    await send();
    const sent = seen.filter((request) => request.url === "/orders").map(({ headers }) => headers);
    assert.deepEqual(sent.map((headers) => headers["submit-token"]), ["t1", "t1", "t1", "t2"]);
    const keys = sent.map((headers) => headers["idempotency-key"]);
    assert.deepEqual(keys.map((key) => key === keys[0]), [true, true, true, false]);
  });
}

test("a first refusal ends the action, and so does the work's own after a lost answer", async (t) => {
  const { url, keys } = await serve(t, reply(408), hangUp, reply(400, "executed"), created);
  const client = createClient(quick);
  for (const status of [408, 400, 201]) {
    assert.equal((await client.fetch(url, order)).status, status);
    assert.deepEqual(client.pending(), []);
  }
  assert.equal(keys().size, 3);
});

test("a new client on the same storage continues the action, under a new login too", async (t) => {
  const { url, seen } = await serve(t, token("t1"), hangUp, replayed);
  const storage = newStorage();
  const send = (client, login) =>
    client.fetch(url, { ...order, token: true, note: [1], headers: { Authorization: login } });
  await assert.rejects(send(createClient({ attempts: 1, storage }), "secret-1"), NoAnswerError);
  assert.doesNotMatch([...storage.items.values()].join(), /secret|tea/);

  const reloaded = createClient({ storage });
  const idempotencyKey = seen[1].headers["idempotency-key"];
  assert.deepEqual(reloaded.pending(), [{ idempotencyKey, note: [1] }]);
  await send(reloaded, "secret-2");
  assert.equal(seen[2].headers["idempotency-key"], idempotencyKey);
  assert.equal(seen[2].headers["submit-token"], "t1");
  assert.deepEqual(createClient({ storage }).pending(), []);
});

test("other content is another action, and so is a forgotten one", async (t) => {
  const { url, keys } = await serve(t, hangUp, created);
  const client = createClient({ attempts: 1, storage: newStorage() });
  await assert.rejects(client.fetch(url, order), NoAnswerError);
  await client.fetch(url, { ...order, body: "other" });
  client.forget();
  client.forget(client.pending()[0].idempotencyKey);
  await client.fetch(url, order);
  assert.equal(keys().size, 3);
});

test("keepKey keeps a success until it is forgotten", async (t) => {
  const { url, keys } = await serve(t, created, reply(500), replayed, created);
  const storage = newStorage();
  const [first, reloaded] = [createClient({ storage }), createClient({ storage })];
  for (const client of [first, first, reloaded]) await client.fetch(url, { ...order, keepKey: true });
  assert.deepEqual([keys().size, reloaded.pending()], [1, []]);
  reloaded.forget();
  await reloaded.fetch(url, order);
  assert.equal(keys().size, 2);
});

test("storage that is blocked or damaged stops no action", async (t) => {
  const refuse = () => assert.fail("blocked");
  for (const getItem of [refuse, () => "{", () => "7", () => "[null]"]) {
    const { url, keys } = await serve(t, hangUp, created);
    const client = createClient({ attempts: 1, storage: { getItem, setItem: refuse } });
    await assert.rejects(client.fetch(url, order), NoAnswerError);
    assert.equal(client.pending().length, 1);
    assert.equal((await client.fetch(url, order)).status, 201);
    assert.equal(keys().size, 1);
  }
});

test("a second tab continues an action that only waits for its next attempt", async (t) => {
  const { url, keys } = await serve(t, reply(503, "store_unavailable", { "Retry-After": 20 }), created);
  const [storage, stop] = [newStorage(), new AbortController()];
  let refused;
  const wasRefused = new Promise((resolve) => (refused = resolve));
  const first = createClient({ storage, fetch: (...request) => fetch(...request).finally(() => setTimeout(refused, 50)) });
  const waiting = first.fetch(url, { ...order, signal: stop.signal });
  await wasRefused;
  assert.equal((await createClient({ storage }).fetch(url, order)).status, 201);
  assert.equal(keys().size, 1);
  stop.abort();
  await assert.rejects(waiting, { name: "AbortError" });
});

test("a refusal in one tab does not end what another tab has sent", async (t) => {
  let refuse;
  const { url, server } = await serve(t, (response) => (refuse = () => reply(408)(response)), silence);
  const [storage, stop] = [newStorage(), new AbortController()];
  const first = createClient({ storage }).fetch(url, order);
  await once(server, "seen");
  const second = createClient({ storage }).fetch(url, { ...order, signal: stop.signal });
  await once(server, "seen");
  refuse();
  assert.equal((await first).status, 408);
  assert.equal(createClient({ storage }).pending().length, 1);
  stop.abort();
  await assert.rejects(second, { name: "AbortError" });
});

test("an action is stored for 30 days, and one with no date stays", () => {
  const storage = newStorage();
  const aged = (days) => ({ key: `${days}`, pending: true, savedAt: Date.now() - days * 86400000 });
  storage.setItem("onceguard.actions.v1", JSON.stringify([aged(31), aged(29), { key: "undated", pending: true }]));
  assert.deepEqual(createClient({ storage }).pending().map((action) => action.idempotencyKey), ["29", "undated"]);
});
