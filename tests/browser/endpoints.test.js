import assert from "node:assert/strict";
import { test } from "node:test";

import { ADMIN_TOKEN, startGateway, startServer } from "../node/processes.js";
import { openPage } from "./browser.js";

test("the console lists endpoints worst first, with the route to paste", async (t) => {
  let runs = 0;
  const upstream = await startServer(t, (_request, response) => response.end(String(++runs)));
  const gateway = await startGateway(t, {
    upstream, observe: true, routes: [{ name: "<b>orders</b>", match: "POST /orders", mode: "debounce" }],
  });
  const page = await openPage(t, { viewport: { width: 390, height: 700 }, permissions: ["clipboard-read"] });
  await page.goto(`${gateway.adminUrl}/endpoints.html`);
  await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();

  // Only now, since a repeat counts for 10 s and a browser may take longer to start.
  const post = (path) => fetch(gateway.url + path, { method: "POST", body: "tea" }).then((answer) => answer.text());
  for (const path of ["/comments", ...Array(4).fill("/orders"), "/orders/7/pay", "/orders/7/pay"]) await post(path);
  assert.equal(runs, 4);
  await page.getByRole("link", { name: "Endpoints" }).click();
  await page.getByText("2 of 3 got repeats").waitFor();
  assert.deepEqual(await page.locator("summary code").allTextContents(),
    ["POST /orders/{id}/pay", "POST /orders", "POST /comments"]);
  assert.match(await page.locator("summary").nth(1).textContent(), /none let through3 repeated.*<b>orders<\/b>/);

  await page.getByText("1 let through").click();
  await post("/orders/7/pay");
  await page.getByRole("button", { name: "Refresh" }).click();
  await page.getByText("2 let through").waitFor();
  await page.getByRole("button", { name: "Copy the route" }).click();
  assert.match(await page.evaluate("navigator.clipboard.readText()"),
    /^ {2}- \{match: "POST \/orders\/\{id\}\/pay", mode: debounce\}$/m);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);

  await page.getByLabel("Filter").fill("COMM");
  assert.deepEqual(await page.locator("summary code:visible").allTextContents(), ["POST /comments"]);
  assert.deepEqual(page.problems, []);
});
