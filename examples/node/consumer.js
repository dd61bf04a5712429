// A consumer. It reads one message id a line, and says what to tell the broker.
//
//     echo payment-7 | node consumer.js
import { createInterface } from "node:readline";

import { bill } from "./billing.js";
import { Claims } from "onceguard-client/claims";

const claims = new Claims({ store: "sqlite:onceguard.db", group: "billing" });

async function handle(message) {
  const { outcome, result } = await claims.run(message.id, ({ signal }) => bill(message, signal));
  console.error(outcome, result); // "executed" once, and then "replayed"
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = { id: line.trim() };
  if (!message.id) continue;
  try {
    await handle(message);
    console.log(message.id, "ack");
  } catch (error) {
    console.error(error.message);
    console.log(message.id, ["outcome_unknown", "key_reused"].includes(error.outcome) ? "park" : "redeliver");
  }
}
