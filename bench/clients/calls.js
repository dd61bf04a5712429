// Times the Node package, beside two bare commands to the Redis at $REDIS_URL. main.py describes the output.
import { Redis } from "ioredis";
import { Claims } from "onceguard-client/claims";

const calls = Number(process.argv[2]);
const redis = new Redis(process.env.REDIS_URL);
const inProcess = new Claims({ store: `${process.env.REDIS_URL}?may_forget=true`, group: "node" });
const onService = new Claims({ group: "node-service" });

async function bare(key) {
  if (await redis.set(`node:${key}`, "running", "PX", 10000, "NX", "GET") !== null) return;
  await redis.set(`node:${key}`, JSON.stringify(key), "PX", 86400000);
}

const rows = Object.entries({
  "Node `claims.run`, in the process": (key) => inProcess.run(key, () => key),
  "Node `claims.run`, on the service": (key) => onService.run(key, () => key),
  "Node, bare `SET NX GET` and `SET` by ioredis": bare,
}).map(([name, call]) => ({ name, call, first: [], duplicate: [] }));

// The rows take turns, so that the machine's noise falls on them alike.
const TURN = 100;
for (let from = -3 * calls; from < calls; from += TURN) {
  for (const { call, first, duplicate } of rows) {
    for (let key = from; key < from + TURN; key += 1) {
      for (const times of [first, duplicate]) {
        const start = performance.now();
        await call(key);
        if (key >= 0) times.push((performance.now() - start) * 1000);
      }
    }
  }
}
for (const row of rows) console.log(JSON.stringify(row));
redis.disconnect();
