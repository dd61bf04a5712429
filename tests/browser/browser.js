import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

const CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
// In both browsers' settings for cookies.
const BLOCK_ALL = 2;

export function findProgram(name, variable) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, name));
  const found = process.env[variable] ?? onPath.find(existsSync);
  if (!found) throw new Error(`${name} is not on PATH; install it, or set ${variable} to its path`);
  return found;
}

// A page in a new browser, which closes when the test ends. `page.problems` collects uncaught
// errors and breaches of a Content-Security-Policy.
export async function openPage(t, options = {}) {
  const browser = await chromium.launch({
    executablePath: findProgram("chromium", "CHROMIUM"),
    args: CHROMIUM_FLAGS,
  });
  t.after(() => browser.close());
  const page = await browser.newPage(options);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on("console", (message) => {
    if (/Content Security Policy/i.test(message.text())) page.problems.push(message.text());
  });
  return page;
}

// Each starts a Puppeteer browser, which closes when the test ends. Playwright drives only its own
// build of Firefox.
export const BROWSERS = {
  async Chromium(t, { refusesCookies = false } = {}) {
    const profile = mkdtempSync(join(tmpdir(), "onceguard-"));
    const settings = refusesCookies ? { cookies: BLOCK_ALL } : {};
    mkdirSync(join(profile, "Default"));
    writeFileSync(join(profile, "Default/Preferences"),
      JSON.stringify({ profile: { default_content_setting_values: settings } }));
    const browser = await puppeteer.launch({
      executablePath: findProgram("chromium", "CHROMIUM"),
      args: [...CHROMIUM_FLAGS, "--no-sandbox"],
      userDataDir: profile,
      timeout: 120000,
    });
    t.after(() => browser.close().then(() => rmSync(profile, { recursive: true, maxRetries: 5 })));
    return browser;
  },
  async Firefox(t, { refusesCookies = false } = {}) {
    const browser = await puppeteer.launch({
      browser: "firefox",
      executablePath: findProgram("firefox-esr", "FIREFOX"),
      extraPrefsFirefox: refusesCookies ? { "network.cookie.cookieBehavior": BLOCK_ALL } : {},
      timeout: 120000,
    });
    t.after(() => browser.close());
    return browser;
  },
};
