// Signing in, health, and finding a record.
import assert from "node:assert/strict";
import { test } from "node:test";

import { openConsole, startIncident, startPayments, startRedis } from "./incident.js";

const READ_TOKEN = "токен-только-для-чтения";
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

test("a token in any script can be tried, and one that only reads is offered no change", async (t) => {
  const payments = await startPayments(t);
  const held = await payments.lose("A-1");
  await payments.addTokens([{ name: "support", role: "read", token: READ_TOKEN }]);
  const { page, click, rowOf, sees, signIn } = await openConsole(t, payments);
  await signIn("неверный 🔑");
  await sees("#sign-in", "not an admin token");
  await page.reload();
  await signIn(READ_TOKEN);
  await sees("header", "support, read only");
  await click(held.id, rowOf(held));
  await sees("#found", "Nothing in the audit trail");
  const buttons = await page.getByRole("button").allTextContents();
  assert.deepEqual(buttons, ["Sign out", held.id, "Find"]);
  assert.equal(await page.getByRole("checkbox").count(), 0);
  assert.deepEqual(page.problems, []);
});

test("nothing is green while the store is full or down, or the gateway silent or gone", async (t) => {
  const redis = await startRedis(t);
  const config = { store: redis.url };
  const { page, gateway, lose, pay, reconnected, rowOf, sees } = await startIncident(t, { config });
  async function storeIs(verdict) {
    await sees("#store-tile strong", new RegExp(`^${verdict}$`));
    assert.equal(await page.locator(".tiles .good").count(), verdict === "Up" ? 1 : 0);
  }
  const before = await lose("A-1");
  await storeIs("Up");

  await redis.run("config", "set", "maxmemory", "1");
  assert.equal((await pay("A-2")).outcome, "store_unavailable");
  await storeIs("Full");
  await redis.run("config", "set", "maxmemory", "0");

  await rowOf(before).waitFor();
  await redis.stop();
  await storeIs("Down");
  await sees("#held-note", "Out of date");
  assert.equal(await rowOf(before).count(), 1);
  await redis.start();
  await reconnected(before, "A-1");
  await sees("#held-note", /^1 record$/);
  await rowOf(await lose("A-3")).waitFor();
  await page.clock.fastForward(10000);
  await storeIs("Up");

  gateway.child.kill("SIGSTOP");
  await storeIs("Not known");
  gateway.child.kill("SIGKILL");
  await sees("#connection", /No contact with the gateway since .* cannot be reached/);
  assert.equal(await page.locator("main.stale").count(), 1);
  assert.deepEqual(page.problems, []);
});

test("duplicates are counted apart from malformed requests", async (t) => {
  const { page, pay, lose, sees } = await startIncident(t, { route: { on_duplicate: "reject" } });
  for (const order of ["A-1", "A-1", "A-1", undefined, undefined, undefined]) await pay(order);
  await lose("A-2");
  await sees("#totals tbody tr", /business110022331100$/);
  const heads = await page.locator("#totals th").allTextContents();
  assert.deepEqual(heads.slice(1), ["executed", "replayed", "duplicate", "invalid", "failed", "other"]);
  for (const series of ["executed", "duplicate", "invalid", "failed"]) {
    await page.locator(`#chart rect.${series}`).first().waitFor({ state: "attached" });
  }
});

test("a route on trial shows what it would have stopped", async (t) => {
  const { runs, pay, sees } = await startIncident(t, { route: { enforce: false } });
  await pay(1);
  await pay(1);
  await sees("#totals", "would have stopped 1");
  assert.deepEqual(runs, [1, 1]);
});

test("an order number leads to its record, the whole answer, or the reason for none", async (t) => {
  const receipt = `${"a long receipt ".repeat(2000)}THE END`;
  const { page, admin, claims, click, lose, pay, search, sees } = await startIncident(t, { receipt });
  const [paid, held] = [await pay("A 1&2"), await lose("A-2")];

  for (const hint of ["Label order", "Key of pay"]) {
    await search("A 1&2");
    await sees("#found", "is not a record id");
    await click(hint);
    await sees("#found dl", paid.id);
  }
  assert.doesNotMatch(await page.locator("#found pre").textContent(), /THE END/);
  await page.getByRole("button", { name: "Show all" }).click();
  assert.ok((await page.locator("#found pre").textContent()).endsWith(receipt));

  await admin("POST", `records/${paid.id}/erase`, { reason: "asked by the customer" });
  await search(` ${paid.id.toUpperCase()} `);
  await sees("#found", "No answer: an operator erased it");
  await sees(".history", /admin erased the answer: asked by the customer.*admin read the answer/);
  await search("order:A-2");
  await sees("#found", "may or may not have happened");
  await admin("POST", `records/${held.id}/done`);
  await search("order:A-2");
  await sees("#found", "No answer: none was kept");
  await claims("", { group: "mail", key: "m1", labels: { order: "A-2" } });
  await search("order:A-2");
  await sees("#found", "2 records with the label order:A-2");
  await search("order:A-3");
  await sees("#found", "No record has the label");
  assert.deepEqual(page.problems, []);
});

test("markup in a name, a label, a reason or a stored result appears as text", async (t) => {
  const name = `route ${MARKUP}`;
  const group = `group ${MARKUP}`;
  const options = { route: { name }, receipt: MARKUP };
  const { page, admin, claims, click, lose, pay, rowOf, search, sees } = await startIncident(t, options);
  const held = await lose(`label ${MARKUP}`);
  await pay(2);
  const { id, owner } = await claims("", { group, key: "m1" });
  await claims(`/${id}/complete`, { owner, result: { note: "<script>1</script><b>bold</b>" } });
  await admin("GET", `records/${id}?reason=${encodeURIComponent(MARKUP)}`);

  async function expectText(where, text) {
    await sees(where, text);
    assert.equal(await page.locator(":is(main, dialog) :is(img, b, script)").count(), 0);
  }
  await expectText("#totals", name);
  await expectText("#totals", group);
  await expectText("#held", name);
  await expectText("#held", `label ${MARKUP}`);
  await search("2", name);
  await expectText("#found pre", MARKUP);
  await search("m1", "A group or job", group);
  await expectText("#found pre", "<script>1</script><b>bold</b>");
  await expectText("#found dl", group);
  await expectText(".history", MARKUP);
  await click("Release", rowOf(held));
  await expectText("dialog", `label ${MARKUP}`);
  assert.equal(await page.title(), "onceguard");
  assert.deepEqual(page.problems, []);
});
