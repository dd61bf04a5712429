// What goes wrong at a console during an incident, in Chromium and in Firefox.
import assert from "node:assert/strict";

import { ADMIN_TOKEN, until } from "../node/processes.js";
import { PHONE, startPayments, startRedis } from "./incident.js";
import { inEachBrowser, startUnreliableLink } from "./operator.js";

const KIM = "the-token-of-a-colleague";
const READER = "a-token-that-only-reads";
const TOKENS = [
  { name: "kim", role: "operate", token: KIM },
  { name: "second-line-support-of-the-payments-team", role: "read", token: READER },
];

async function asKim({ adminUrl }, method, path) {
  const response = await fetch(`${adminUrl}/v1/${path}`, { method, headers: { Authorization: `Bearer ${KIM}` } });
  assert.equal(response.status, 204);
}

// The texts whose contrast with their background is under WCAG's 4.5 to 1.
function faintTexts() {
  const channels = (color) => color.match(/[\d.]+/g).map(Number);
  const luminance = (color) => channels(color).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (element) => {
    const color = getComputedStyle(element).backgroundColor;
    return channels(color)[3] === 0 ? behind(element.parentElement) : color;
  };
  return [...document.querySelectorAll("body :not(:disabled, option)")]
    .filter((one) => one.checkVisibility() && [...one.childNodes].some(({ data }) => data?.trim()))
    .filter((one) => {
      const ratio = luminance(getComputedStyle(one).color) / luminance(behind(one));
      return Math.max(ratio, 1 / ratio) < 4.5;
    })
    .map((one) => one.textContent);
}

// The texts that are cut off, or that touch the text beside them.
function crampedTexts() {
  const boxOf = (element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect();
  };
  const boxes = [...document.querySelectorAll("#who-role, #sign-out, th, td, h2")]
    .filter((one) => one.checkVisibility()).map((one) => ({ one, box: boxOf(one) }));
  const touches = (a, b) =>
    a !== b && a.left < b.right + 6 && b.left < a.right + 6 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  return boxes
    .filter(({ one, box }) => box.right > Math.min(innerWidth, one.parentElement.getBoundingClientRect().right + 1) ||
      boxes.some((other) => touches(box, other.box)))
    .map(({ one }) => one.textContent);
}

inEachBrowser({
  async "a decision that an outage stopped is no success once a colleague has let the work run again"(t, signIn) {
    const redis = await startRedis(t);
    const { gateway, addTokens, lose, pay, reconnected, runs } = await startPayments(t, { config: { store: redis.url } });
    await addTokens(TOKENS);
    const held = await lose("A-1");
    const { click, sees, textsOf } = await signIn(gateway.adminUrl);
    await click("Mark done", "#held li");
    await redis.stop();
    await click("Confirm");
    await sees("#decide-report", "May or may not have changed: 1 record");
    await redis.start();
    await reconnected(held, "A-1");
    await asKim(gateway, "DELETE", `records/${held.id}?reason=not%20charged`);
    assert.equal((await pay("A-1")).outcome, "executed");

    await click("Try again");
    await sees("#decide-report", /^Not changed: 1 record.*kim released it at .* UTC: “not charged”\. The work ran again/);
    assert.equal((await textsOf("#toast")).join(""), "");
    assert.deepEqual(runs, ["A-1", "A-1"]);
  },

  async "a repeat is a success only if that very decision took effect"(t, signIn) {
    const { gateway, addTokens, claims, lose, pay, runs } = await startPayments(t);
    await addTokens(TOKENS);
    const link = await startUnreliableLink(t, gateway.adminUrl);
    const [, second, third, fourth] = [await lose("A-1"), await lose("A-2"), await lose("A-3"), await lose("A-4")];
    const late = await claims("", { group: "mail", key: "m", lease: "1s", labels: { order: "A-5" } });
    const { click, sees } = await signIn(link.url);
    async function tryTwice(action, order, lost, meanwhile) {
      link.loseNext = lost;
      await click(action, "#held li", order);
      await click("Confirm");
      await sees("#decide-report", "May or may not have changed");
      await meanwhile();
      await click("Try again");
    }
    async function expectReport(text) {
      await sees("#decide-report", text);
      await click("Close");
    }

    await tryTwice("Release", "A-1", "after", () => pay("A-1"));
    await sees("#toast", "Released 1 record.");
    await tryTwice("Mark done", "A-2", "before", () => asKim(gateway, "POST", `records/${second.id}/done`));
    await expectReport(/^Not changed: 1 record.*kim marked it done at/);
    await tryTwice("Release", "A-3", "before", () => asKim(gateway, "DELETE", `records/${third.id}`));
    await expectReport(/^Not changed: 1 record.*kim released it at .*Its key is free now/);
    await tryTwice("Mark done", "A-4", "after",
      () => asKim(gateway, "DELETE", `records/${fourth.id}`).then(() => pay("A-4")));
    await expectReport(/^Marked 1 record as done\.Changed again.*kim released it.*The work ran again/);
    await tryTwice("Mark done", "A-5", "before", () => claims(`/${late.id}/complete`, { owner: late.owner }));
    await expectReport(/^Not known to be your doing: 1 record/);
    assert.deepEqual(runs, ["A-1", "A-2", "A-3", "A-4", "A-1", "A-4"]);
  },

  async "a pasted list matches one label exactly, and names what matched nothing or several"(t, signIn) {
    const route = { key: "header:Id", labels: { order: "json:/order", customer: "header:Customer" } };
    const { gateway, pay, runs } = await startPayments(t, { route });
    const orders = [["A-1", "c 1"], ["A-2", "c 2"], ["a-1", "c"], ["A-10", "A-2"], ["pay", "1"],
      ["O'B,7", "c3"], ["B-1", "c4"], ["B-1", "c5"]];
    const payAll = async (headers) => {
      for (const [index, [order, Customer]] of orders.entries()) {
        await pay(order, { Id: `k${index}`, Customer, ...headers });
      }
    };
    await payAll({ "Lose-Answer": "yes" });
    const { page, click, paste, sees, textsOf } = await signIn(gateway.adminUrl);
    await sees("#held-note", /^8 records$/);
    async function listed(text) {
      await paste("#held-filter", text);
      const labels = await textsOf("#held .label");
      return labels.filter((label) => label.startsWith("order:")).map((label) => label.slice("order:".length)).sort();
    }

    assert.deepEqual(await listed("A-1 A-2"), []);
    await sees("#held-remarks", "choose the label");
    await page.select("#held-field", "label order");
    for (const text of ["A-1 A-2", "A-1,A-2,", "A-1; A-2", "\ufeffA-1\r\n\r\nA-2\r\n", "A-1\tA-2\tA-1", "A-1\u00a0A-2",
      "A-1，A-2", '"A-1","A-2"', "('A-1', 'A-2');", '[\n  "A-1",\n  "A-2"\n]', "“A-1” ‘A-2’"]) {
      assert.deepEqual(await listed(text), ["A-1", "A-2"], text);
    }
    assert.deepEqual(await listed("A-1"), ["A-1"]);
    assert.deepEqual(await listed(`"O'B,7", pay`), ["O'B,7", "pay"]);
    await page.select("#held-field", "label customer");
    assert.deepEqual(await listed("c 1, c 2\nc 9"), ["A-1", "A-2"]);

    await page.select("#held-field", "label order");
    assert.deepEqual(await listed("A-1, A-2; a-2 Z-9 B-1"), ["A-1", "A-2", "B-1", "B-1"]);
    await sees("#held-remarks", /No held record matches: a-2 \(held in other letter case\), Z-9\n/);
    await sees("#held-remarks", /Several records match.*: B-1 \(2\)/);
    await page.click("#choose-all");
    await click("Release", "#bulk");
    await click("Confirm");
    await sees("#toast", "Released 2 records.");
    await click("Select them too", "#held-remarks");
    await sees("#chosen", "2 selected");
    await payAll();
    assert.deepEqual(runs.slice(orders.length), ["A-1", "A-2"]);
  },

  async "no receipt is taken on a route that would not replay it"(t, signIn) {
    const { gateway, lose, pay } = await startPayments(t, { route: { on_duplicate: "reject" } });
    await lose("A-1");
    const { click, sees, textsOf } = await signIn(gateway.adminUrl);
    await click("Mark done", "#held li");
    await sees("dialog", "the route replays no answer");
    assert.deepEqual(await textsOf("#give"), []);
    await click("Confirm");
    await sees("#toast", "Marked 1 record as done.");
    assert.equal((await pay("A-1")).outcome, "duplicate");
  },

  async "an opened record follows the store, and watching it fills no audit trail"(t, signIn) {
    const { gateway, admin, lose, pay } = await startPayments(t, { receipt: "the receipt" });
    const { id } = await lose("A-1");
    const { search, sees } = await signIn(gateway.adminUrl);
    await search(id);
    await sees("#found dl", "unknown");
    await admin("DELETE", `records/${id}`);
    await sees("#found", /There is no record.*admin released it/);
    await pay("A-1");
    await sees("#found pre", "the receipt");
    await pay("A-2");
    await sees("#totals td[data-series=executed] small", /^2$/);
    await admin("POST", `records/${id}/erase`);
    await sees("#found", /an operator erased it.*admin erased the answer/);
    assert.deepEqual((await admin("GET", "audit")).entries.map(({ action }) => action), ["erase", "read", "release"]);
  },

  async "a call is shown with its steps, and the one in doubt is resolved there"(t, signIn) {
    const { gateway, claims } = await startPayments(t);
    const claim = (fields) => claims("", { group: "checkout", key: "A-1", labels: { order: "A-1" }, ...fields });
    const end = ({ id, owner }, ending) => claims(`/${id}/${ending}`, { owner });
    const call = await claim({ steps: true });
    await end(await claim({ step: "reserve" }), "complete");
    await end(await claim({ step: "<b>charge</b>" }), "abandon");
    await end(call, "abandon");
    const { click, paste, sees } = await signIn(gateway.adminUrl);
    await sees("#held-note", /^2 records$/);
    await paste("#held-filter", "A-1");
    await sees("#chosen", "Select all 1");

    await click(call.id, "#held li", "Its next retry resumes it");
    await sees(".steps li", /^the callwaits for a retry$/);
    await sees(".steps li", /^reservedone$/);
    await click("Mark done", ".steps li", "<b>charge</b>in doubt");
    await click("Confirm");
    await sees(".steps li", /^<b>charge<\/b>done$/);
    const retry = await claim({ steps: true });
    assert.equal((await claim({ step: "<b>charge</b>" })).state, "done");
    await end(retry, "complete");
    await click("reserve", ".steps li");
    await sees(".steps li", /^the calldone$/);
  },

  async "the table of routes shows the last minute, and ages go by the gateway's clock"(t, signIn) {
    const { gateway, lose, pay } = await startPayments(t);
    for (const order of [1, 2, 3]) await pay(order);
    const { page, sees } = await signIn(gateway.adminUrl, {
      prepare: () => {
        const [wall, steady] = [Date.now, performance.now.bind(performance)];
        window.skipped = 0;
        Date.now = () => wall() + 5 * 3600000;
        performance.now = () => steady() + window.skipped;
      },
    });
    const counts = (series, recent, total) => sees(`#totals td[data-series=${series}]`, new RegExp(`^${recent}${total}$`));
    await counts("executed", 0, 3);
    await lose("A-1");
    await counts("failed", 1, 1);
    await sees("#held .times", /^held for \d+ s24 h left$/);
    await page.evaluate(() => (window.skipped = 61000));
    await counts("failed", 0, 1);
  },

  async "a keyboard reaches Find past a long list, and keeps its place and its typing"(t, signIn) {
    const { gateway, lose, pay } = await startPayments(t);
    for (let order = 1; order <= 20; ++order) await lose(`A-${order}`);
    const { page, click, focused, sees, textsOf } = await signIn(gateway.adminUrl);
    await sees("#held-note", /^20 records$/);
    const rows = await textsOf("#held .label");
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const tabTo = async (wanted) => {
      for (let stops = 0; stops < 15 && (await focused()) !== wanted; ++stops) await press("Tab");
      assert.equal(await focused(), wanted);
    };
    const expectFocus = (wanted) => until(async () => (await focused()) === wanted, `the focus on ${wanted}`);
    await tabTo("search-key");

    await page.focus("#held-filter");
    await tabTo(`Mark done of ${rows[0]}`);
    await press("End", "ArrowUp", "Home", "ArrowDown", "Enter");
    await sees("#decide-records", rows[1].slice("order:".length));
    await press("Escape");
    await expectFocus(`Mark done of ${rows[1]}`);

    await press("Enter");
    await page.select("#give", "answer");
    await page.type("#give-body", '{"paid":1}');
    await press("Escape", "Escape", "Escape");
    await sees("#decide-hint", "To discard what you typed, press Cancel.");
    await click("Confirm");
    await expectFocus(`Mark done of ${rows[2]}`);
    assert.equal((await pay(rows[1].slice("order:".length))).body, '{"paid":1}');

    await page.focus("#held-filter");
    await tabTo("search-key");
    await page.keyboard.type(`${rows[0]}\n`);
    await click("Release", "#found");
    await click("Confirm");
    await sees("#found", "There is no record");
    await expectFocus("found");

    await page.click("#choose-all");
    await click("Release", "#bulk");
    await click("Confirm");
    await expectFocus("choose-all");
  },

  async "on a phone nothing is cut off or runs together, and no text is faint"(t, signIn) {
    const { gateway, addTokens, lose, pay } = await startPayments(t);
    await addTokens(TOKENS);
    await lose("A-1");
    const { id } = await pay("A-2");
    for (const [token, width] of [[READER, 320], [ADMIN_TOKEN, PHONE.viewport.width]]) {
      const { page, paste, search, sees } = await signIn(gateway.adminUrl, { token, width });
      await sees("#held-note", /^1 record$/);
      await paste("#held-filter", "A-1 A-9");
      await search(id);
      await sees("#found .good", "done");
      await sees("#who", token === READER ? /read only$/ : /^admin$/);
      assert.deepEqual(await page.evaluate(crampedTexts), []);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      assert.deepEqual(await page.evaluate(faintTexts), []);
      // Firefox cannot be told to prefer a scheme, so this turns the dark rules on.
      await page.evaluate(() => {
        [...document.styleSheets[0].cssRules].find((rule) => /dark/.test(rule.media)).media.mediaText = "all";
      });
      assert.deepEqual(await page.evaluate(faintTexts), []);
    }
  },
});
