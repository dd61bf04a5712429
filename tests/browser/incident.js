// A gateway before a payment service that loses answers, and an operator at its console.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";

import {
  ADMIN_TOKEN, freePort, startGateway, startProgram, startServer, temporaryFolder, until,
} from "../node/processes.js";
import { findProgram, openPage } from "./browser.js";

export const PHONE = { viewport: { width: 390, height: 700 } };

export async function startRedis(t) {
  const port = await freePort();
  const args = ["--port", port, "--bind", "127.0.0.1", "--dir", temporaryFolder(t), "--save", ""];
  let child;
  const redis = {
    // It saves when it is stopped.
    url: `redis://127.0.0.1:${port}?may_forget=true&timeout=30s`,
    run: (...words) => promisify(execFile)("redis-cli", ["-p", port, ...words]),
    async start() {
      child = await startProgram(t, findProgram("redis-server", "REDIS_SERVER"), args, [port]);
    },
    stop: () => Promise.all([once(child, "exit"), redis.run("shutdown", "save")]),
  };
  await redis.start();
  return redis;
}

// `route` and `config` add to the gateway's settings, and `receipt` is the body of every answer.
export async function startPayments(t, { route, config, receipt = "paid" } = {}) {
  const runs = [];
  const upstream = await startServer(t, (request, response, body) => {
    runs.push(JSON.parse(body).order);
    if (request.headers["lose-answer"]) response.destroy();
    else response.writeHead(201, { "Content-Type": "text/html" }).end(receipt);
  });
  const claimsPort = await freePort();
  const gateway = await startGateway(t, {
    upstream,
    claims: { listen: `127.0.0.1:${claimsPort}` },
    log_level: "error",
    routes: [{
      name: "pay", match: "POST /pay", mode: "business", key: "json:/order", on_duplicate: "replay",
      labels: { order: "json:/order" }, ...route,
    }],
    ...config,
  });

  async function pay(order, headers) {
    const response = await fetch(`${gateway.url}/pay`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...headers },
      body: JSON.stringify({ order }),
    });
    const [id, outcome] = ["Key", "Outcome"].map((name) => response.headers.get(`Onceguard-${name}`));
    return { id, outcome, status: response.status, body: await response.text() };
  }

  async function call(url, method, path, body) {
    const headers = { Authorization: `Bearer ${ADMIN_TOKEN}` };
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(response.ok, `${method} ${path}: ${response.status}`);
    return response.status === 204 ? undefined : response.json();
  }

  return {
    gateway,
    runs,
    pay,
    admin: (method, path, body) => call(gateway.adminUrl, method, path, body),
    claims: (path, body) => call(`http://127.0.0.1:${claimsPort}`, "POST", `claims${path}`, body),
    // Pays, and leaves the record unknown.
    lose: (order) => pay(order, { "Lose-Answer": "yes" }),
    // Waits until both listeners read this held record again. Each has its own connection to the store.
    async reconnected({ id }, order) {
      const headers = { Authorization: `Bearer ${ADMIN_TOKEN}` };
      const brief = `${gateway.adminUrl}/v1/records/${id}?brief=true`;
      await until(async () => (await fetch(brief, { headers })).ok, "the admin listener's store");
      await until(async () => (await pay(order)).outcome === "outcome_unknown", "the proxy's store");
    },
    // Adds admin tokens, by a reload.
    async addTokens(tokens) {
      const file = gateway.child.spawnargs.at(-1);
      const settings = JSON.parse(readFileSync(file));
      settings.admin.tokens = tokens;
      writeFileSync(file, JSON.stringify(settings));
      gateway.child.kill("SIGHUP");
      const headers = { Authorization: `Bearer ${Buffer.from(tokens[0].token).toString("latin1")}` };
      await until(async () => (await fetch(`${gateway.adminUrl}/v1/status`, { headers })).ok, "the reload");
    },
  };
}

// The console in Chromium, not yet signed in. `page.clock` can skip a wait.
export async function openConsole(t, { gateway }, pageOptions) {
  const page = await openPage(t, pageOptions);
  page.on("request", (request) => {
    if (!request.url().startsWith(gateway.adminUrl)) page.problems.push(request.url());
  });
  await page.clock.install();
  await page.goto(gateway.adminUrl);
  const click = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  return {
    page,
    click,
    rowOf: ({ id }) => page.locator("#held li", { hasText: id }),
    sees: (where, text) => page.locator(where).filter({ hasText: text }).first().waitFor(),
    async signIn(token = ADMIN_TOKEN) {
      await page.getByLabel("Admin token").fill(token);
      await click("Sign in");
    },
    async search(text, by = "Id or label", group) {
      await page.getByLabel("Search by").selectOption({ label: by });
      if (group) await page.getByLabel("Group", { exact: true }).fill(group);
      await page.getByLabel("Id, label or key").fill(text);
      await page.keyboard.press("Enter");
    },
  };
}

// Both of the above, signed in.
export async function startIncident(t, options = {}) {
  const payments = await startPayments(t, options);
  const operator = await openConsole(t, payments, options.page);
  await operator.signIn();
  await operator.page.locator("main").waitFor();
  return { ...payments, ...operator };
}
