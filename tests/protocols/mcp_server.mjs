// A shop on the official TypeScript SDK: mcp_server.mjs PORT stateful|stateless events|json.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const [port, state, answers] = process.argv.slice(2);
const steps = {};
const latches = new EventEmitter();
const sessions = new Map();

const note = (order, step) => (steps[order] ??= []).push(step);
const said = (text) => ({ content: [{ type: "text", text }], structuredContent: { result: text } });
const taking = (more) => ({ inputSchema: { order: z.string(), ...more }, outputSchema: { result: z.string() } });

function shop() {
  const server = new McpServer({ name: "shop", version: "1" });
  const flag = z.boolean().optional();
  const charging = taking({ waits: flag, idempotency_key: z.string().optional() });
  server.registerTool("charge", charging, async ({ order, waits }, { signal, sendNotification, _meta }) => {
    const released = waits && once(latches, order, { signal });
    note(order, "started");
    const params = { progressToken: _meta?.progressToken, progress: 1 };
    if (params.progressToken !== undefined) await sendNotification({ method: "notifications/progress", params });
    await released;
    note(order, "finished");
    return said(`charged ${order}`);
  });
  server.registerTool("charge_with_consent", taking({}), async ({ order }, { requestId }) => {
    const requestedSchema = { type: "object", properties: { agreed: { type: "boolean" } } };
    await server.server.elicitInput({ message: "Charge?", requestedSchema }, { relatedRequestId: requestId });
    note(order, "finished");
    return said(`charged ${order}`);
  });
  server.registerTool("steps_of", taking({ releases: flag }), ({ order, releases }) => {
    if (releases) latches.emit(order);
    return said((steps[order] ?? []).join(" "));
  });
  return server;
}

createServer(async (request, response) => {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: state === "stateful" ? randomUUID : undefined,
      enableJsonResponse: answers === "json",
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await shop().connect(transport);
    // As the SDK's own example does. It aborts a tool whose connection closes.
    if (state === "stateless") response.on("close", () => transport.close());
  }
  await transport.handleRequest(request, response);
}).listen(Number(port), "127.0.0.1");
