// The list of held records.
import assert from "node:assert/strict";
import { test } from "node:test";

import { until } from "../node/processes.js";
import { startIncident, startPayments, startRedis } from "./incident.js";

test("500 records that another gateway left are all listed, filtered and resolved in bulk", async (t) => {
  const config = { store: (await startRedis(t)).url };
  const other = await startPayments(t, { config });
  const orders = Array.from({ length: 500 }, (_, index) => `A-${index}`);
  const inFifties = async (act) => {
    for (let first = 0; first < orders.length; first += 50) await Promise.all(orders.slice(first, first + 50).map(act));
  };
  await inFifties((order) => other.lose(order));
  const { page, admin, claims, click, sees } = await startIncident(t, { config });
  const { id, owner } = await claims("", { group: "mail", key: "m1", on_unknown: "hold" });
  await claims(`/${id}/abandon`, { owner });
  await sees("#held-note", /^501 records$/);
  assert.equal(await page.locator("#held li").count(), 501);
  await sees("#unknown-tile strong", /^501$/);

  async function resolveSelected(action, report) {
    await click(action, page.locator("#bulk"));
    await click("Confirm", page.locator("dialog"));
    await sees("#toast", report);
  }
  await page.locator("#choose-all").check();
  await page.getByLabel("Filter").fill("A-1, A-2 A-3");
  await sees("#held-note", "3 of 501 records");
  await page.locator("#held li", { hasText: "A-3" }).getByRole("checkbox").uncheck();
  await resolveSelected("Release", "Released 2 records.");

  await page.getByLabel("Filter").fill("");
  await page.locator("#held-route").selectOption("pay");
  await page.locator("#choose-all").check();
  await resolveSelected("Mark done", "Marked 498 records as done.");
  await sees("#held-note", "0 of 1 record");

  await inFifties((order) => other.pay(order));
  assert.deepEqual(other.runs.slice(500).sort(), ["A-1", "A-2"]);
  assert.equal((await admin("GET", `records/${id}`)).state, "unknown");
  assert.deepEqual(page.problems, []);
});

test("the list follows the store at an equal count, and moves nothing under the operator", async (t) => {
  const { page, admin, lose, rowOf, sees } = await startIncident(t);
  const [first, second] = [await lose("A-1"), await lose("A-2")];
  await sees("#held-note", /^2 records$/);
  await sees("#held .times", /^held for \d+ s24 h left$/);

  const release = rowOf(first).getByRole("button", { name: "Release" });
  await release.hover();
  await rowOf(first).getByRole("checkbox").focus();
  const place = await release.boundingBox();
  await admin("POST", `records/${second.id}/done`);
  const third = await lose("A-3");
  await rowOf(third).waitFor();
  await rowOf(second).getByText("no longer held").waitFor();
  assert.deepEqual(await release.boundingBox(), place);
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), `Select ${first.id}`);

  await page.getByLabel("Filter").click();
  await rowOf(second).waitFor({ state: "detached" });
  assert.deepEqual(await page.locator("#held .label").allTextContents(), ["order:A-3", "order:A-1"]);
});

// So the delay does not grow with the store.
test("what a gateway leaves unknown or refuses as unknown is listed without a scan", async (t) => {
  const redis = await startRedis(t);
  const config = { store: redis.url };
  const other = await startPayments(t, { config });
  await redis.run("acl", "setuser", "default", "-scan");
  const elsewhere = await other.lose("A-1");
  const { lose, pay, rowOf, sees } = await startIncident(t, { config });
  await sees("#held-note", "Out of date");
  await rowOf(await lose("A-2")).waitFor();
  assert.equal(await rowOf(elsewhere).count(), 0);
  await until(async () => (await pay("A-1")).outcome === "outcome_unknown", "the refusal");
  await rowOf(elsewhere).waitFor();
});
