import assert from "node:assert/strict";
import { test } from "node:test";

import { ADMIN_TOKEN, startGateway, startServer } from "../node/processes.js";
import { openPage } from "./browser.js";

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

// The upstream loses its answer to each order that is in `lose`, once.
async function openConsole(t, route, lose = []) {
  const runs = [];
  const upstream = await startServer(t, (_request, response, body) => {
    const { order } = JSON.parse(body);
    const isLost = lose.includes(order) && !runs.includes(order);
    runs.push(order);
    if (isLost) response.destroy();
    else response.writeHead(201, { "Content-Type": "text/html" }).end(MARKUP);
  });
  const routes = [{ match: "POST /pay", mode: "business", key: "json:/order", ...route }];
  const gateway = await startGateway(t, { upstream, routes });
  const page = await openPage(t);
  page.on("request", (request) => {
    if (!request.url().startsWith(gateway.adminUrl)) page.problems.push(request.url());
  });
  await page.goto(gateway.adminUrl);

  const post = (url, body, headers) => fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  return {
    page,
    runs,
    gateway,
    click: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
    admin: (path, body) =>
      post(`${gateway.adminUrl}/v1/${path}`, body, { Authorization: `Bearer ${ADMIN_TOKEN}` }),
    async pay(order) {
      const { headers } = await post(`${gateway.url}/pay`, { order }, { "Content-Type": "application/json" });
      return { id: headers.get("Onceguard-Key"), outcome: headers.get("Onceguard-Outcome") };
    },
    async signIn(token = ADMIN_TOKEN) {
      await page.getByLabel("Admin token").fill(token);
      await page.getByRole("button", { name: "Sign in" }).click();
    },
    async search(by, key, group) {
      await page.getByLabel("Search by").selectOption({ label: by });
      if (group) await page.getByLabel("Group", { exact: true }).fill(group);
      await page.getByLabel("Record id or key").fill(key);
      await page.keyboard.press("Enter");
    },
  };
}

test("an operator signs in, sees the traffic and resolves unknown records", async (t) => {
  const { page, runs, gateway, click, pay, signIn, search } = await openConsole(t, { name: "pay" }, [1, 2]);
  await signIn("a wrong token");
  await page.getByText("That is not the admin token.").waitFor();
  await signIn();
  await page.locator("#store-tile").getByText("Up", { exact: true }).waitFor();

  const [didNotRun, didRun, done] = [await pay(1), await pay(2), await pay(3), await pay(3)];
  for (const series of ["executed", "refused", "failed"]) {
    await page.locator(`#chart rect.${series}`).first().waitFor({ state: "attached" });
  }
  await search("pay", "3");
  await page.locator("#found").getByText(done.id).waitFor();
  await search("Record id", didRun.id);
  await page.locator("#found").getByText("unknown", { exact: true }).waitFor();

  const rowOf = ({ id }) => page.locator("#unknown tr", { hasText: id });
  await click("Release", rowOf(didRun));
  await click("Cancel");
  for (const [record, action] of [[didNotRun, "Release"], [didRun, "Mark done"]]) {
    await click(action, rowOf(record));
    await click("Confirm");
    await rowOf(record).waitFor({ state: "detached" });
  }
  assert.deepEqual([(await pay(1)).outcome, (await pay(2)).outcome], ["executed", "duplicate"]);
  assert.deepEqual(runs, [1, 2, 3, 1]);

  gateway.child.kill("SIGKILL");
  await page.getByText("No contact with the gateway").waitFor();
  assert.deepEqual(page.problems, []);
});

test("a route on trial shows what it would have stopped", async (t) => {
  const { page, runs, pay, signIn } = await openConsole(t, { name: "pay", enforce: false });
  await pay(1);
  await pay(1);
  await signIn();
  await page.locator("#totals").getByText("would have stopped 1").waitFor();
  assert.deepEqual(runs, [1, 1]);
});

test("markup in a route's name, a group or a stored result appears as text", async (t) => {
  const name = `route ${MARKUP}`;
  const group = `group ${MARKUP}`;
  const { page, admin, pay, signIn, search } = await openConsole(t, { name, on_duplicate: "replay" }, [1]);
  await pay(1);
  await pay(2);
  const { id, owner } = await (await admin("claims", { group, key: "m1" })).json();
  await admin(`claims/${id}/complete`, { owner, result: { note: "<script>1</script><b>bold</b>" } });

  async function expectText(where, text) {
    await page.locator(where).getByText(text).waitFor();
    assert.equal(await page.locator("main :is(img, b, script)").count(), 0);
  }
  await signIn();
  await expectText("#totals", name);
  await expectText("#totals", group);
  await expectText("#unknown", name);
  await search(name, "2");
  await expectText("#found pre", MARKUP);
  await search("A group or job", "m1", group);
  await expectText("#found pre", "<script>1</script><b>bold</b>");
  await expectText("#found dl", group);
  assert.equal(await page.title(), "onceguard");
  assert.deepEqual(page.problems, []);
});
