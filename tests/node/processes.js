// Starts the programs of a test on loopback, and stops them when the test ends.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const ADMIN_TOKEN = "admin-token-for-the-tests";

export const program = (name) => resolve(process.env.ONCEGUARD_BUILD ?? "build/release", name);

export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "onceguard-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export async function until(condition, what) {
  for (const deadline = Date.now() + 30000; Date.now() < deadline; await sleep(25)) {
    if (await condition()) return;
  }
  throw new Error(`gave up waiting for ${what}`);
}

// Returns the server's URL. The handler is given the request's body as its third argument.
export async function startServer(t, handler) {
  const server = createServer(async (request, response) => {
    let body = "";
    for await (const piece of request) body += piece;
    handler(request, response, body);
  });
  // Otherwise it may close an idle connection just as a request is sent on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

// Below the ports that the system hands out, and never the same one twice. A socket named after the
// port keeps other test processes off it until this one ends.
export async function freePort() {
  for (;;) {
    const port = randomInt(20000, 30000);
    const probe = createServer();
    try {
      await once(createServer().unref().listen(`\0onceguard-port-${port}`), "listening");
      await once(probe.listen(port, "127.0.0.1"), "listening");
    } catch (error) {
      if (error.code === "EADDRINUSE") continue;
      throw error;
    }
    await new Promise((closed) => probe.close(closed));
    return port;
  }
}

function accepts(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect").then(() => true, () => false).finally(() => socket.destroy());
}

// Runs a program of the build, or one named by its full path, and waits until it listens on the ports.
export async function startProgram(t, name, args, ports) {
  const child = spawn(program(name), args, { stdio: ["ignore", "ignore", "pipe"] });
  let errors = "";
  child.stderr.on("data", (piece) => (errors += piece));
  await once(child, "spawn");
  t.after(() => child.kill("SIGKILL"));
  for (const port of ports) {
    await until(() => {
      if (child.exitCode !== null) throw new Error(`${name} ended: ${errors}`);
      return accepts(port);
    }, `${name} to listen`);
  }
  return child;
}

// `config` needs an upstream and routes.
export async function startGateway(t, config) {
  const folder = temporaryFolder(t);
  const [port, adminPort] = await Promise.all([freePort(), freePort()]);
  const file = join(folder, "onceguard.json");
  writeFileSync(file, JSON.stringify({
    listen: `127.0.0.1:${port}`,
    admin: { listen: `127.0.0.1:${adminPort}`, token: ADMIN_TOKEN },
    // A busy disk can take longer than the default time-out.
    store: `sqlite:${join(folder, "onceguard.db")}?timeout=30s`,
    threads: 1,
    ...config,
  }));
  const child = await startProgram(t, "onceguard", ["serve", "--config", file], [port, adminPort]);
  return { child, port, url: `http://127.0.0.1:${port}`, adminUrl: `http://127.0.0.1:${adminPort}` };
}

// Starts a gateway that has ended again, with its clock this far ahead. SQLite goes by that clock.
export function restartLater(t, { child, port }, seconds) {
  const library = readdirSync("/usr/lib")
    .map((folder) => `/usr/lib/${folder}/faketime/libfaketimeMT.so.1`).find(existsSync);
  const variables = [`LD_PRELOAD=${library}`, `FAKETIME=+${seconds}`, "FAKETIME_DONT_FAKE_MONOTONIC=1",
    "ASAN_OPTIONS=verify_asan_link_order=0"];
  return startProgram(t, "/usr/bin/env", [...variables, ...child.spawnargs], [port]);
}
