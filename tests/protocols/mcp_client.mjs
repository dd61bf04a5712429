// An agent on the official TypeScript SDK: mcp_client.mjs URL consents|silent VERSION...
// It prints what it saw under each version, as one line of JSON.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [url, consents, ...versions] = process.argv.slice(2);

async function connected(protocolVersion) {
  const requestInit = { headers: { Authorization: "Bearer ada" } };
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
  // The SDK has no setting for the version that its handshake offers.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (message.method === "initialize") Object.assign(message.params, { protocolVersion });
    return send(message, options);
  };
  const client = new Client({ name: "agent", version: "1" }, { capabilities: { elicitation: { form: {} } } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { agreed: true } }));
  await client.connect(transport);
  // From now on it checks each result against its tool's output schema.
  await client.listTools();
  return client;
}

async function observe(version) {
  const run = randomUUID();
  const first = await connected(version);
  const seen = { version: first.transport.protocolVersion, progress: 0 };

  async function call(client, name, order, more = {}, signal = undefined) {
    const params = { name, arguments: { order: run + order, ...more } };
    // Under --debounce, this tool is guarded too.
    if (name === "steps_of") params.arguments.nonce = randomUUID();
    const result = await client.callTool(params, undefined, { signal, onprogress: () => ++seen.progress });
    const texts = result.content.map(({ text }) => text.replace(run, ""));
    return result.isError ? ["error", ...texts] : texts;
  }
  async function each(orders, client, name, more) {
    const results = [];
    for (const order of orders) results.push(await call(client, name, order, more));
    return results;
  }

  seen.repeated = await each("AA", first, "charge");
  seen.keyed = await each("BBC", first, "charge", { idempotency_key: run });
  if (consents === "consents" && version > "2025-06") seen.consented = await each("EE", first, "charge_with_consent");
  const giveUp = new AbortController();
  const abandoned = call(first, "charge", "D", { waits: true }, giveUp.signal).catch(() => {});
  while ((await call(first, "steps_of", "D"))[0] !== "started") await sleep(20);
  giveUp.abort();
  await abandoned;
  await call(first, "steps_of", "D");
  await first.transport.terminateSession();
  await first.close();

  const second = await connected(version);
  await call(second, "steps_of", "D", { releases: true });
  seen.resumed = await call(second, "charge", "D", { waits: true });
  seen.steps = (await each("ABCDE", second, "steps_of")).flat();
  await second.close();
  return seen;
}

for (const version of versions) console.log(JSON.stringify(await observe(version)));
