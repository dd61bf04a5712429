// Prints the resident memory that the Node package adds to a process: memory.js STORE
import { randomUUID } from "node:crypto";

const [store] = process.argv.slice(2);
const group = randomUUID();
const before = process.memoryUsage.rss();
const added = () => ((process.memoryUsage.rss() - before) / 1e6).toFixed(1);

const { Claims } = await import("onceguard-client/claims");
const claims = new Claims({ store, group });
await claims.run("first", () => 0);
const atFirst = added();
for (let key = 0; key < 3000; key += 1) await claims.run(key, () => key);
console.log(`Node adds ${atFirst} MB for its first call, and ${added()} MB after 3,000.`);
