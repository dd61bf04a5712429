// When the shop's page continues an order and when it starts a new one, in both browsers.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { freePort, startProgram, startServer, temporaryFolder, until } from "../node/processes.js";
import { BROWSERS } from "./browser.js";

// The shop, behind a relay that can make an order's answer wait.
async function startShop(t) {
  const port = await freePort();
  const database = `sqlite:${join(temporaryFolder(t), "shop.db")}`;
  const child = await startProgram(t, "shop", ["--listen", `127.0.0.1:${port}`, "--database", database], [port]);
  const direct = `http://127.0.0.1:${port}`;
  const delays = [];
  const url = await startServer(t, async ({ method, url, headers }, response, body) => {
    const delay = method === "POST" && delays.shift();
    try {
      const key = headers["idempotency-key"];
      const init = key && { body, headers: { "Idempotency-Key": key, "Content-Type": headers["content-type"] } };
      const answer = await fetch(direct + url, { method, ...init });
      const text = await answer.text();
      await delay;
      response.writeHead(answer.status, [...answer.headers].filter(([name]) => /^(content-type|onceguard)/.test(name)));
      response.end(text);
    } catch {
      response.destroy();
    }
  });
  const orders = async () => (await (await fetch(`${direct}/orders`)).json()).orders.reverse();
  return {
    url, child, orders,
    skus: async () => (await orders()).map(({ sku }) => sku),
    // Returns the function that lets the answer go, once the order is in the database.
    async orderSlowly(tab) {
      const before = (await orders()).length;
      let release;
      delays.push(new Promise((resolve) => (release = resolve)));
      await tab.order();
      await until(async () => (await orders()).length > before, "the order");
      return release;
    },
  };
}

async function openTab(t, browser, { url }, prepare = () => {}) {
  const page = await browser.newPage();
  t.after(() => page.isClosed() || page.close());
  await page.evaluateOnNewDocument(prepare);
  const text = () => page.evaluate("document.body.innerText");
  const shows = (words) => until(async () => (await text()).includes(words), words);
  await page.goto(url);
  await until(() => page.evaluate("document.forms[0].sku.length > 0"), "the products");
  return {
    page, text, shows,
    pending: () => page.evaluate('import("./onceguard.js").then((module) => module.createClient().pending().length)'),
    async order(sku) {
      await page.bringToFront();
      if (sku) await page.select("select", sku);
      await page.click("form button");
    },
    name: (name) => page.$eval("[name=customer]", (input, text) => {
      input.select();
      input.ownerDocument.execCommand("insertText", false, text);
    }, name),
  };
}

const WARNING = "The order of 1 × tea for ada has no answer yet.";

const CASES = {
  async "a second tab warns of a slow order, and continues it"(shop, open) {
    const [early, first] = [await open(), await open()];
    const release = await shop.orderSlowly(first);
    const second = await open();
    for (const tab of [early, second]) await tab.shows(WARNING);
    await second.order();
    await second.shows("Order 1 is placed.");
    release();
    await first.shows("Order 1 is placed.");
    await until(async () => !(await early.text()).includes(WARNING), "the warning to go");
    assert.deepEqual(await shop.skus(), ["tea"]);
  },

  async "so does a tab that was closed and opened again"(shop, open) {
    const first = await open();
    await shop.orderSlowly(first);
    await first.page.close();
    const reopened = await open();
    await reopened.shows(WARNING);
    await reopened.page.click("#others button");
    await reopened.shows("Order 1 is placed.");
    assert.deepEqual(await shop.skus(), ["tea"]);
  },

  async "an answer in a tab behind is not seen until that tab comes to the front"(shop, open) {
    const first = await open();
    const release = await shop.orderSlowly(first);
    const second = await open();
    await second.page.bringToFront();
    release();
    await first.shows("Order 1 is placed.");
    assert.equal(await first.pending(), 1);
    await second.shows(WARNING);
    await first.page.bringToFront();
    await until(async () => await second.pending() === 0, "the order to end");
    await second.order();
    await second.shows("Order 2 is placed.");
    assert.deepEqual(await shop.skus(), ["tea", "tea"]);
  },

  async "tea, a mug and tea again are three orders, and a reload makes no fourth"(shop, open) {
    const tab = await open();
    for (const [at, sku] of ["tea", "mug", "tea"].entries()) {
      await tab.order(sku);
      await tab.shows(`Order ${at + 1} is placed.`);
    }
    await tab.page.reload();
    await tab.shows("Order 3 is placed.");
    await Promise.all([tab.page.waitForResponse((answer) => answer.request().method() === "POST"), tab.order()]);
    assert.deepEqual(await shop.skus(), ["tea", "mug", "tea"]);
  },

  async "an order that is answered after the next one is shown, and then ends"(shop, open) {
    const tab = await open();
    const release = await shop.orderSlowly(tab);
    await tab.order("mug");
    await tab.shows("Order 2 is placed.");
    release();
    await tab.shows("The order of 1 × tea for ada is placed, as order 1.");
    await tab.order("tea");
    await tab.shows("Order 3 is placed.");
    assert.deepEqual(await shop.skus(), ["tea", "mug", "tea"]);
  },

  async "a frozen shop is said to be slow and then silent, and makes one order when it wakes"(shop, open) {
    const tab = await open(() => {
      const { setTimeout } = globalThis;
      globalThis.setTimeout = (then, delay) => setTimeout(then, globalThis.isHurried ? delay / 20 : delay);
    });
    // A hurried page is "slow" for too short a time to poll for, so this notes all that it says.
    await tab.page.$eval("[role=status]", (status) => {
      Object.assign(globalThis, { isHurried: true, said: [] });
      new MutationObserver(() => globalThis.said.push(status.textContent)).observe(status, { childList: true });
    });
    shop.child.kill("SIGSTOP");
    await tab.order();
    await tab.shows("No answer yet. It is safe to click again.");
    assert.match(await tab.page.evaluate("said.join()"), /The shop is slow\..*No answer yet/);
    await tab.page.evaluate("isHurried = false");
    shop.child.kill("SIGCONT");
    await tab.order();
    await tab.shows("Order 1 is placed.");
    assert.deepEqual(await shop.skus(), ["tea"]);
  },

  async "a name is counted in characters, and spaces are no name"(shop, open) {
    const tab = await open();
    for (const name of ["   ", "я".repeat(65)]) {
      await tab.name(name);
      assert.equal(await tab.page.evaluate("document.forms[0].checkValidity()"), false);
    }
    await tab.name(` ${"я".repeat(64)} `);
    await tab.order();
    await tab.shows("Order 1 is placed.");
    assert.deepEqual((await shop.orders()).map(({ customer }) => customer), ["я".repeat(64)]);
  },
};

for (const [name, launch] of Object.entries(BROWSERS)) {
  test(name, async (t) => {
    const browser = await launch(t);
    for (const [title, run] of Object.entries(CASES)) {
      await t.test(title, async (t) => {
        // Each shop has a port, and so a storage, of its own.
        const shop = await startShop(t);
        await run(shop, (prepare) => openTab(t, browser, shop, prepare));
      });
    }
  });
}
