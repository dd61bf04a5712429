// Prints the resident memory that the Node package adds to a process: memory.js STORE
//
// An empty script also pays for V8's compiler and young heap, which any busy program has already.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const CALLS = 3000;

async function serveRequests() {
  const { Agent, createServer, get } = await import("node:http");
  const server = createServer((_request, response) => response.end()).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const options = { host: "127.0.0.1", port: server.address().port, agent: new Agent({ keepAlive: true }) };
  for (let count = 0; count < CALLS; count += 1) await new Promise((done) => get(options, (answer) => answer.resume().on("end", done)));
  options.agent.destroy();
}

const HOSTS = { "an empty script": () => {}, "a web server that has served 3,000 requests": serveRequests };

async function measure(store, host) {
  await HOSTS[host]();
  const before = process.memoryUsage.rss();
  const added = () => ((process.memoryUsage.rss() - before) / 1e6).toFixed(1);
  const { Claims } = await import("onceguard-client/claims");
  const claims = new Claims({ store, group: randomUUID() });
  await claims.run("first", () => 0);
  const atFirst = added();
  for (let key = 0; key < CALLS; key += 1) await claims.run(key, () => key);
  console.log(`To ${host}, the Node package adds ${atFirst} MB at its first call, and ${added()} MB after 3,000.`);
}

const [store, host] = process.argv.slice(2);
if (host) {
  await measure(store, host);
} else {
  for (const each of Object.keys(HOSTS)) {
    const [code] = await once(fork(fileURLToPath(import.meta.url), [store, each]), "exit");
    process.exitCode ||= code;
  }
}
