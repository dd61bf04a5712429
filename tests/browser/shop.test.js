import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { freePort, startProgram, temporaryFolder, until } from "../node/processes.js";
import { openPage } from "./browser.js";

async function openShop(t, ...flags) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const database = `sqlite:${join(temporaryFolder(t), "shop.db")}`;
  const args = ["--listen", `127.0.0.1:${port}`, "--database", database, ...flags];
  await startProgram(t, "shop", args, [port]);

  const page = await openPage(t);
  const requests = [];
  page.on("request", (request) => requests.push(request));
  await page.goto(url);
  await page.getByLabel("Product").selectOption("mug");
  const read = async (path) => (await fetch(url + path)).json();
  return {
    page,
    url,
    requests,
    button: page.getByRole("button", { name: "Place order" }),
    placed: (number) => page.getByText(`Order ${number} is placed.`).waitFor(),
    async expectOrders(count) {
      assert.equal((await read("/orders")).count, count);
      const mugs = (await read("/products")).find(({ sku }) => sku === "mug");
      assert.equal(mugs.stock, 10000 - count);
      assert.deepEqual(page.problems, []);
    },
  };
}

test("a triple click makes one order, and so does a later click", async (t) => {
  const { page, url, requests, button, placed, expectOrders } = await openShop(t);
  await page.evaluate(() => {
    const { document } = globalThis;
    document.addEventListener("submit", () => (document.title += "!"));
  });
  await button.click({ clickCount: 3 });
  await placed(1);
  assert.match(await page.title(), /!!!$/, "all three clicks submitted the form");
  await expectOrders(1);

  const answer = page.waitForResponse((response) => response.request().method() === "POST");
  await button.click();
  assert.equal((await answer).headers()["onceguard-outcome"], "replayed");
  await placed(1);
  await expectOrders(1);

  await page.getByRole("button", { name: "Start a new order" }).click();
  await button.click({ clickCount: 3 });
  await placed(2);
  await expectOrders(2);
  assert.ok(requests.every((request) => request.url().startsWith(url)), "no outside assets");
});

for (const flags of [[], ["--no-entry-guards"]]) {
  test(`a first answer lost on the way makes one order ${flags}`, async (t) => {
    const { page, button, placed, expectOrders } = await openShop(t, ...flags);
    const statuses = [];
    await page.route("**/orders", async (route) => {
      if (route.request().method() !== "POST") return route.continue();
      const response = await route.fetch();
      statuses.push(response.status());
      return statuses.length === 1 ? route.abort("connectionreset") : route.fulfill({ response });
    });
    await button.click();
    await placed(1);
    assert.deepEqual(statuses, [201, 201]);
    await expectOrders(1);
  });
}

test("a customer's name stays text", async (t) => {
  const { page, button, expectOrders } = await openShop(t);
  const name = "<img src=x><b>Ada</b>";
  await page.getByLabel("Name").fill(name);
  await button.click();
  await until(async () => (await page.locator("td").allTextContents()).includes(name), "the row");
  assert.equal(await page.locator("td *").count(), 0);
  await expectOrders(1);
});
