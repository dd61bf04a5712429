// The plain `form` route before a shop with no login and no CSRF token, in both browsers.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";

import { restartLater, startGateway, startServer, until } from "../node/processes.js";
import { BROWSERS } from "./browser.js";
import { startTap } from "./tap.js";

const HEAD = '<!doctype html><link rel="icon" href="data:,">';
const CART = `${HEAD}<form method="post" action="/checkout"><input name="sku" value="tea"><button>Pay</button></form>`;

async function startShop(t) {
  // The session of each order, and the cookies that it came with.
  const orders = [];
  let mayAnswer;
  const upstream = await startServer(t, async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://shop");
    const cookies = request.headers.cookie ?? "";
    response.setHeader("Content-Type", "text/html");
    if (request.method === "POST") {
      const session = `session=${randomUUID()}`;
      const number = orders.push({ session, cookies });
      await mayAnswer;
      response.writeHead(303, {
        Location: `/receipt?order=${number}`,
        "Set-Cookie": [`${session}; HttpOnly`, `last_order=${number}`],
      }).end();
    } else if (pathname === "/receipt") {
      const session = orders.findIndex((order) => cookies.includes(order.session)) + 1 || "none";
      const last = cookies.match(/last_order=(\d+)/)?.[1] ?? "none";
      response.end(`${HEAD}<h1>order ${searchParams.get("order")}, session ${session}, last ${last}</h1>`);
    } else {
      response.writeHead(200, { "Set-Cookie": "lang=en" }).end(CART);
    }
  });
  const gateway = await startGateway(t, { upstream, routes: [{ match: "POST /checkout", mode: "form" }] });
  return {
    gateway,
    tap: await startTap(t, new URL(gateway.url).port),
    orders,
    // Orders are made, and their answers wait for the function that this returns.
    holdAnswers() {
      let release;
      mayAnswer = new Promise((resolve) => (release = resolve));
      return release;
    },
  };
}

// A page at the cart. `context` is a browser or one of its contexts.
async function openCart(context, { url }) {
  const page = await context.newPage();
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  const toCart = () => page.goto(`${url}/cart`);
  await toCart();
  const { x, y } = await (await page.$("button")).boundingBox();
  const text = (selector) => page.$eval(selector, (element) => element.textContent).catch(() => "");
  return {
    page,
    posts,
    text,
    toCart,
    pay: (options) => page.mouse.click(x + 5, y + 5, options),
    async heading() {
      await until(() => text("h1"), "the page after the form");
      return text("h1");
    },
  };
}

async function newGuest(t, browser, site) {
  const context = await browser.createBrowserContext();
  t.after(() => context.close());
  return openCart(context, site);
}

const receipt = (number) => `order ${number}, session ${number}, last ${number}`;

const CASES = {
  async "two guests behind one address each get their own order, receipt and session"(t, browser) {
    const shop = await startShop(t);
    const guests = [await newGuest(t, browser, shop.tap), await newGuest(t, browser, shop.tap)];
    for (const { page } of guests) assert.equal(await page.evaluate("document.cookie"), "lang=en");
    const release = shop.holdAnswers();
    for (const [at, guest] of guests.entries()) {
      await guest.pay();
      await until(() => shop.orders.length > at, "this guest's order");
    }
    release();
    assert.deepEqual([await guests[0].heading(), await guests[1].heading()], [receipt(1), receipt(2)]);
    assert.equal(shop.orders.length, 2);
  },

  async "a double click that races the guest cookie makes one order"(t, browser) {
    const shop = await startShop(t);
    const guest = await newGuest(t, browser, shop.tap);
    const release = shop.holdAnswers();
    await guest.pay({ count: 2 });
    await until(() => shop.orders.length > 0, "the order");
    release();
    assert.equal(await guest.heading(), receipt(1));
    assert.equal(shop.orders.length, 1);
  },

  async "a second click while the order is made gets the one receipt with its cookies"(t, browser) {
    const shop = await startShop(t);
    const guest = await newGuest(t, browser, shop.tap);
    await clickTwice(shop, guest);
  },

  async "an analytics cookie that changes between the clicks makes no second order"(t, browser) {
    const shop = await startShop(t);
    const guest = await newGuest(t, browser, shop.tap);
    await guest.page.evaluate(() => {
      let clicks = 0;
      document.addEventListener("click", () => (document.cookie = `_ga_X1=GS1.1.1700000000.${++clicks}`));
    });
    await clickTwice(shop, guest);
    assert.match(shop.orders[0].cookies, /_ga_X1=GS1.1.1700000000.1\b/);
    assert.match(await guest.page.evaluate("document.cookie"), /_ga_X1=GS1.1.1700000000.2\b/);
  },

  async "a form sent again long after a crash makes no second order, and says what to do"(t, browser) {
    const shop = await startShop(t);
    const guest = await newGuest(t, browser, shop.gateway);
    shop.holdAnswers();
    await guest.pay();
    await until(() => shop.orders.length === 1, "the order");
    const failed = new Promise((resolve) => guest.page.once("requestfailed", resolve));
    shop.gateway.child.kill("SIGKILL");
    await Promise.all([once(shop.gateway.child, "exit"), failed]);
    await restartLater(t, shop.gateway, 50 * 60);

    // In a new tab, since Firefox's driver does not get away from an error page.
    const again = await openCart(guest.page.browserContext(), shop.gateway);
    await again.pay();
    await again.heading();
    assert.match(await again.text("small"), /\S{16}.*409 outcome_unknown/s);
    assert.match(await again.text("p"), /Do not send it again yet\. Go back, and check/);
    assert.equal(await again.page.$eval("a", (link) => link.pathname), "/cart");
    assert.equal(shop.orders.length, 1);
  },
};

// The browser drops the first answer, so the receipt can only be a replay.
async function clickTwice(shop, guest) {
  const outcomes = [];
  guest.page.on("response", (response) => outcomes.push(response.headers()["onceguard-outcome"]));
  const release = shop.holdAnswers();
  await guest.pay();
  await until(() => shop.orders.length === 1 && guest.posts.length === 2, "the redirect and the order");
  await guest.pay();
  await until(() => shop.tap.posts === 3, "the second click");
  release();
  assert.equal(await guest.heading(), receipt(1));
  assert.deepEqual(outcomes.filter(Boolean), ["cookie_issued", "replayed"]);
  assert.equal(shop.orders.length, 1);
}

for (const [name, launch] of Object.entries(BROWSERS)) {
  test(`guests in ${name}`, async (t) => {
    const browser = await launch(t);
    for (const [title, run] of Object.entries(CASES)) await t.test(title, (t) => run(t, browser));
  });

  test(`${name} without cookies orders once, and is not sent in circles`, async (t) => {
    const [browser, shop] = await Promise.all([launch(t, { refusesCookies: true }), startShop(t)]);
    const guest = await openCart(browser, shop.gateway);
    await guest.pay();
    assert.equal(await guest.heading(), "order 1, session none, last none");
    assert.equal(guest.posts.length, 5);

    await guest.toCart();
    await guest.pay();
    await guest.heading();
    assert.match(await guest.text("small"), /409 caller_changed/);
    assert.deepEqual(shop.orders.map(({ cookies }) => cookies), [""]);
  });
}
