// The programs and threads that process.test.js starts: host.js PART GROUP
import cluster from "node:cluster";
import { once } from "node:events";
import { parentPort } from "node:worker_threads";

import { Claims } from "onceguard-client/claims";

const [part, group] = process.argv.slice(2);
const claims = new Claims({ store: process.env.STORE, group, lease: 300000 });

async function keysRun() {
  const ran = [];
  await Promise.all([...Array(50).keys()].map((key) => claims.run(key, () => ran.push(key), { wait: 30000 })));
  return ran;
}

function stick() {
  parentPort.postMessage("stuck");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

await {
  batch: async () => parentPort.postMessage(await keysRun()),

  async cluster() {
    if (cluster.isWorker) return process.send(await keysRun(), () => cluster.worker.disconnect());
    const ran = await Promise.all([1, 2].map(async () => (await once(cluster.fork(), "message"))[0]));
    console.log(JSON.stringify(ran.flat()));
  },

  stuck: () => claims.run("running", () => {
    void claims.run("unread", () => {});
    stick();
  }),

  granted() {
    const { signal } = new AbortController();
    // A claim stops listening as its answer arrives.
    signal.removeEventListener = () => queueMicrotask(stick);
    return claims.run("granted", () => {}, { signal });
  },

  async idle() {
    const caller = new AbortController();
    const work = ({ signal }) => new Promise((resolve) => {
      signal.onabort = () => resolve("stopped");
      setTimeout(() => caller.abort(), 200).unref();
    });
    console.log((await claims.run("a", work, { signal: caller.signal })).result);
  },

  exit: () => claims.run("a", () => process.exit(0)),
}[part]();
