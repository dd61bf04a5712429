// An operator at the console, in each browser that Puppeteer drives.
import { request } from "node:http";
import { test } from "node:test";

import { ADMIN_TOKEN, startServer, until } from "../node/processes.js";
import { BROWSERS } from "./browser.js";

// Runs each case in both browsers, which start once for all of them. A case is given the test and a
// function that signs in at a console.
export function inEachBrowser(cases) {
  for (const [name, launch] of Object.entries(BROWSERS)) {
    test(name, async (suite) => {
      const browser = await launch(suite);
      for (const [title, run] of Object.entries(cases)) {
        await suite.test(title, (t) => run(t, (url, options) => signIn(t, browser, url, options)));
      }
    });
  }
}

// Clicks with the mouse, and says whether that hit. The console may move or replace a button while
// Puppeteer aims at it. Such a click is kept from whatever is there instead.
async function hits(button) {
  const aim = await button.evaluateHandle((target) => {
    const watch = new AbortController();
    const state = { hasHit: false, watch };
    const judge = (event) => {
      if (target.contains(event.target)) {
        if (event.type !== "click") return;
        state.hasHit = true;
        return watch.abort();
      }
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    for (const type of ["mousedown", "click"]) addEventListener(type, judge, { capture: true, signal: watch.signal });
    return state;
  });
  await button.click().catch(async (error) => {
    if (await button.evaluate((target) => target.checkVisibility())) throw error;
  });
  return aim.evaluate(({ hasHit, watch }) => (watch.abort(), hasHit));
}

// `prepare` runs in the page before its own scripts.
async function signIn(t, browser, url, { token = ADMIN_TOKEN, width = 1280, prepare } = {}) {
  const page = await browser.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  t.after(async () => {
    await page.close();
    if (problems.length) throw new Error(problems.join("\n"));
  });
  await page.setViewport({ width, height: 800 });
  if (prepare) await page.evaluateOnNewDocument(prepare);
  await page.goto(url);

  const textsOf = (where) => page.evaluate((selector) =>
    [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility()).map((one) => one.textContent), where);
  const operator = {
    page,
    textsOf,
    async sees(where, wanted) {
      const matches = (text) => (wanted instanceof RegExp ? wanted.test(text) : text.includes(wanted));
      await until(async () => (await textsOf(where)).some(matches), wanted).catch(async (error) => {
        throw new Error(`${error.message}; ${where} says ${JSON.stringify(await textsOf(where))}`);
      });
    },
    // Presses the button with this text, in the first element that is `where` and shows `beside`.
    async click(text, where = "dialog", beside = "") {
      await until(async () => {
        const found = (await page.evaluateHandle((wanted, within, shown) => [...document.querySelectorAll(within)]
          .filter((one) => one.textContent.includes(shown))
          .flatMap((one) => [...one.querySelectorAll("button:enabled")])
          .find((button) => button.textContent === wanted && button.checkVisibility()), text, where, beside)).asElement();
        return found && hits(found);
      }, `the button ${text}`);
    },
    // Replaces a field's text in one piece, as the clipboard does.
    paste: (where, text) => page.$eval(where, (field, pasted) => {
      field.focus();
      field.select();
      document.execCommand(pasted ? "insertText" : "delete", false, pasted);
    }, text),
    async search(text) {
      await operator.paste("#search-key", text);
      await page.keyboard.press("Enter");
    },
    focused: () => page.evaluate(() => {
      const control = document.activeElement;
      const row = control.closest("#held li")?.querySelector(".label").textContent;
      return row ? `${control.textContent || "checkbox"} of ${row}` : control.closest("[id]")?.id;
    }),
  };
  await operator.paste("#token", token);
  await page.keyboard.press("Enter");
  await operator.sees("#store-tile strong", /./);
  return operator;
}

// Stands before the admin listener. `loseNext` makes the next change get a 502 in place of its answer,
// either "before" or "after" the gateway has seen it.
export async function startUnreliableLink(t, adminUrl) {
  const link = { loseNext: undefined };
  link.url = await startServer(t, ({ method, url, headers }, response, body) => {
    const lose = method !== "GET" && link.loseNext;
    if (lose) link.loseNext = undefined;
    const fail = () => response.writeHead(502).end();
    if (lose === "before") return fail();
    request(adminUrl + url, { method, headers }, (answer) => {
      if (lose) return answer.resume().on("end", fail);
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    }).on("error", fail).end(body);
  });
  return link;
}
