// The steps of a call, shown under the call and under each of them.
import { call } from "./api.js";
import { whenChanged } from "./decide.js";
import { button, make, messageOf } from "./dom.js";
import { refill } from "./focus.js";
import { actionsFor } from "./record.js";
import { routeNamed } from "./routes.js";

/** @typedef {import("./api.js").StoredRecord} StoredRecord */

// A done call does not say whether it had steps, so a large store is searched only this far unasked.
const PAGES_ON_A_GUESS = 5;
// Searching again takes at most a tenth of the time.
const REST_PER_SEARCH_TIME = 9;

let mayRefreshAt = 0;
whenChanged(() => (mayRefreshAt = 0));

/** @param {StoredRecord} record */
const isStep = ({ labels }) => labels?.step !== undefined;

/** @type {(a: StoredRecord, b: StoredRecord) => number} */
const callThenOldest = (a, b) =>
  Number(isStep(a)) - Number(isStep(b)) || Date.parse(a.written_at ?? "") - Date.parse(b.written_at ?? "");

/**
 * @param {string} id Of the call or of any of its steps.
 * @param {(id: string, label: string) => HTMLElement} linkTo
 */
export function stepsOf(id, linkTo) {
  const element = make("section.steps");
  let [hasSteps, drawn, latest] = [false, "", 0];

  /** @param {StoredRecord} record */
  function item(record) {
    const isNameless = record.labels === null || record.no_result === "erased";
    const name = record.labels?.step ?? (isNameless ? record.id : "the call");
    const isInDoubt = record.state === "unknown" && !record.has_steps;
    const state = record.has_steps && record.state === "unknown" ? "waits for a retry" : record.state;
    return make(
      "li",
      record.id === id ? make("strong", name) : linkTo(record.id, name),
      isInDoubt ? make("strong.bad", "in doubt") : make(state === "done" ? "span.good" : "span", state),
      isInDoubt && record.id !== id ? actionsFor(record) : "",
    );
  }

  /**
   * @param {number} mostPages
   * @returns {Promise<void>}
   */
  async function load(mostPages) {
    const [mine, began] = [++latest, performance.now()];
    mayRefreshAt = Infinity;
    /** @type {Map<string, StoredRecord>} A scan may give a record twice. */
    const found = new Map();
    let [cursor, trouble] = ["", ""];
    try {
      let pages = 0;
      do {
        const page = await call("GET", `records?call=${id}&cursor=${cursor}`);
        for (const record of page.records) found.set(record.id, record);
        hasSteps ||= page.records.some(isStep);
        if (hasSteps) mostPages = Infinity;
        cursor = page.next ?? "";
      } while (cursor && ++pages < mostPages && mine === latest && element.isConnected);
    } catch (error) {
      trouble = messageOf(error);
    }
    if (mine !== latest) return;
    mayRefreshAt = performance.now() + REST_PER_SEARCH_TIME * (performance.now() - began);
    const inOrder = [...found.values()].sort(callThenOldest);
    const signature = JSON.stringify([inOrder.map((record) => record.id + record.revision), hasSteps, cursor, trouble]);
    if (signature === drawn) return;
    drawn = signature;
    if (!hasSteps) return refill(element, cursor && button("Search the whole store for steps", () => load(Infinity)));
    refill(element, make("h3", "Steps"), trouble && make("p.bad", trouble), make("ul", ...inOrder.map(item)));
  }

  return {
    element,
    /** @param {StoredRecord | undefined} record */
    async search(record) {
      if (record && routeNamed(record.route)) return;
      hasSteps ||= record !== undefined && (record.has_steps === true || isStep(record));
      if (hasSteps || !record || record.state === "done") await load(PAGES_ON_A_GUESS);
    },
    refresh() {
      if (hasSteps && performance.now() >= mayRefreshAt) void load(Infinity);
    },
  };
}
