// Marking done and releasing.
import assert from "node:assert/strict";
import { test } from "node:test";

import { until } from "../node/processes.js";
import { PHONE, startIncident } from "./incident.js";

const RECEIPT = '{"order": "A-2", "total": 12345678901234567890}';
const HOUR = 3600000;

test("marking done gives the customer the receipt, and does not shorten the hold", async (t) => {
  const route = { window: "5m" };
  const { page, admin, claims, click, lose, pay, rowOf, runs, search, sees } = await startIncident(t, { route });
  const [didNotRun, didRun] = [await lose("A-1"), await lose("A-2")];
  await click("Release", rowOf(didRun));
  await click("Cancel");

  await click("Mark done", rowOf(didRun));
  await sees("dialog", "Retries will not run for another 24 h");
  await page.getByLabel("To replay").selectOption("answer");
  await page.getByLabel("Reason").fill("seen in the ledger");
  await page.getByLabel("Body").fill("{oops");
  await click("Confirm");
  await sees("dialog", "That is not JSON");
  await page.getByLabel("Body").fill(RECEIPT);
  await page.getByLabel("Status").fill("20");
  await click("Confirm");
  await sees("dialog", "must be a number from 200 to 599");
  await page.getByLabel("Status").fill("201");
  await click("Try again");
  await sees("#toast", "Marked 1 record as done.");
  assert.ok((await admin("GET", `records/${didRun.id}`)).expires_in_ms > 23 * HOUR);
  assert.deepEqual(await pay("A-2"), { id: didRun.id, outcome: "replayed", status: 201, body: RECEIPT });
  await search("order:A-2");
  await sees(".history", "admin marked it done: seen in the ledger");

  await click(didNotRun.id);
  await sees("#found dl", didNotRun.id);
  await click("Release", page.locator("#found"));
  await click("Confirm");
  await sees("#found", /There is no record.*admin released it/);
  assert.equal((await pay("A-1")).outcome, "executed");
  assert.deepEqual(runs, ["A-1", "A-2", "A-1"]);

  const claim = { group: "mail", key: "m1", on_unknown: "hold" };
  const granted = await claims("", claim);
  await claims(`/${granted.id}/abandon`, { owner: granted.owner });
  await click("Mark done", rowOf(granted));
  await page.getByLabel("To replay").selectOption("result");
  await page.getByLabel("Body").fill('{"sent": true}');
  await click("Confirm");
  await sees("#toast", "Marked 1 record as done.");
  assert.deepEqual((await claims("", claim)).result, { sent: true });
  assert.deepEqual(page.problems, []);
});

test("on a phone, a change to a record that has moved on is refused in plain view", async (t) => {
  const { page, admin, click, lose, pay, rowOf, runs, search, sees } = await startIncident(t, { page: PHONE });
  const held = await lose("A-1");
  async function expectRefusal(text) {
    await click("Confirm");
    await sees("#decide-report", text);
    const { y, height } = await page.locator("#decide-report").boundingBox();
    assert.ok(y >= 0 && y + height <= PHONE.viewport.height);
    assert.equal(await page.locator("#toast").textContent(), "");
    await click("Close");
  }
  await click("Release", rowOf(held));
  await admin("DELETE", `records/${held.id}`);
  await lose("A-1");
  await expectRefusal(/Not changed: 1 record.*A later attempt is held now/);
  assert.equal((await pay("A-1")).outcome, "outcome_unknown");

  await pay("A-2");
  await search("order:A-2");
  await click("Release", page.locator("#found"));
  await sees("dialog", "will run it a second time");
  await admin("DELETE", `records/${(await pay("A-2")).id}`);
  await pay("A-2");
  await expectRefusal(/Not changed: 1 record.*admin released it.*The work ran again/);
  assert.equal((await pay("A-2")).outcome, "replayed");
  assert.deepEqual(runs, ["A-1", "A-1", "A-2", "A-2"]);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);

  await search("order:A-2");
  await click("Release", page.locator("#found"));
  await click("Confirm");
  await sees("#toast", "Released 1 record.");
  assert.equal((await pay("A-2")).outcome, "executed");
});

test("a change whose answer is lost is called uncertain, and repeating it frees nothing more", async (t) => {
  const { page, click, lose, pay, rowOf, runs, sees } = await startIncident(t);
  async function releaseUnanswered(record) {
    let tookEffect = false;
    await page.route("**/v1/resolve", async (route) => (tookEffect = (await route.fetch()).ok()), { times: 1 });
    await click("Release", rowOf(record));
    await click("Confirm");
    await until(() => tookEffect, "the release");
    await page.clock.fastForward(15000);
    await sees("#decide-report", /May or may not have changed: 1 record.*did not answer in 15 s/);
  }
  const [quiet, retried] = [await lose("A-1"), await lose("A-2")];
  await releaseUnanswered(quiet);
  await click("Try again");
  await sees("#toast", "Released 1 record.");

  await releaseUnanswered(retried);
  assert.equal((await pay("A-2")).outcome, "executed");
  await click("Try again");
  await sees("#toast", "Released 1 record.");
  assert.equal((await pay("A-2")).outcome, "replayed");
  assert.deepEqual(runs, ["A-1", "A-2", "A-2"]);
});
