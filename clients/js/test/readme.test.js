import assert from "node:assert/strict";
import { test } from "node:test";

import { startGateway, startServer } from "../../../tests/node/processes.js";
import { createClient, OutcomeUnknownError } from "../src/index.js";

const client = createClient();

async function placeOrder(url, order) {
  try {
    const response = await client.fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(order),
    });
    return await response.text();
  } catch (error) {
    if (error instanceof OutcomeUnknownError) return `Ask support about ${error.recordId}`;
    throw error;
  }
}

test("the README's example, through a real gateway", async (t) => {
  let runs = 0;
  const upstream = await startServer(t, (_request, response, body) => {
    runs += 1;
    if (body.includes("lost")) response.destroy();
    else response.end("placed");
  });
  const routes = [{ match: "POST /orders", name: "orders", mode: "replay" }];
  const url = `${(await startGateway(t, { upstream, routes })).url}/orders`;

  const clicks = [1, 2, 3].map(() => placeOrder(url, { sku: "tea" }));
  assert.deepEqual(await Promise.all(clicks), ["placed", "placed", "placed"]);
  assert.match(await placeOrder(url, { sku: "lost" }), /about orders:[0-9a-f]{32}$/);
  assert.match(await placeOrder(url, { sku: "lost" }), /about orders:/);
  assert.equal(runs, 2);
});
