// The Node package's checkout of three steps. kills.py describes what it reads and prints.
import { createInterface } from "node:readline";

import { Claims, RefusedError } from "onceguard-client/claims";

const claims = new Claims({ group: "checkout", lease: 1000 });
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

async function say(line) {
  console.log(line);
  return (await lines.next()).value;
}

const asking = (name) => async ({ key }) => {
  const [effect, result] = (await say(`ask ${name} ${key}`)).split(" ");
  return effect === "done" ? { effect, result } : { effect };
};

const checkout = (order, mode) => claims.run(order, async ({ step }) => {
  const results = [];
  for (const name of ["reserve", "charge", "notify"]) {
    await say(`before ${name}`);
    const onUnknown = mode === "ask" ? asking(name) : mode;
    results.push(await step(name, ({ key }) => say(`effect ${name} ${key}`), { onUnknown }));
  }
  await say("before return");
  return results.join();
}, { steps: true });

for await (const line of lines) {
  const [, order, mode] = line.split(" ");
  console.log(await checkout(order, mode).then(
    ({ result }) => `result ${result}`,
    (error) => (error instanceof RefusedError ? `refused ${error.outcome}` : `error ${error}`)));
}
