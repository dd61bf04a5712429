// Giving and seeing gRPC replies and tool results.
import assert from "node:assert/strict";
import { test } from "node:test";

import { startIncident } from "./incident.js";

test("an operator gives a tool's result or a gRPC reply, and the record shows it as one", async (t) => {
  const { page, click, lose, rowOf, search, sees } = await startIncident(t);
  for (const [order, kind, given, shown] of [
    ["A-1", "tool", "Charged <b>12.00</b>", /Tool result.*"text": "Charged <b>12.00<\/b>"/s],
    ["A-2", "tool", '{"content": [], "isError": true}', /Tool result.*"isError": true/s],
    ["A-3", "grpc", "08 01", /gRPC OK.*Reply in hex: 0801.*grpc-status: 0/s],
  ]) {
    await click("Mark done", rowOf(await lose(order)));
    await page.getByLabel("To replay").selectOption(kind);
    await page.getByLabel("Body").fill(given);
    await click("Confirm");
    await sees("#toast", "Marked 1 record as done.");
    await search(`order:${order}`);
    await sees("#found pre", shown);
  }
  assert.deepEqual(page.problems, []);
});
