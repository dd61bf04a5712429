// The live chart and the table of routes.
import { counted, find, make, part, setOptions, setText } from "./dom.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {{label: string, kind: string, outcomes: import("./api.js").Outcomes}} Row
 * @typedef {{at: number, rows: Map<string, Row>}} Sample
 */

const SERIES = ["executed", "replayed", "duplicate", "invalid", "failed", "other"];
const FAILED = /^(upstream_.*|outcome_unknown|store_unavailable|auth_unavailable|overloaded)$/;
const DUPLICATE = /^(duplicate|in_flight|result_not_kept|caller_changed)$/;
const OTHER = /^(unprotected|token_issued|cookie_issued|rate_limited)$/;
const SPAN = 60000;
const PLOT = { left: 36, right: 640, top: 12, bottom: 180 };

const chart = find("#chart", SVGSVGElement);
const chosenRoute = find("#chart-route", HTMLSelectElement);
/** @type {Sample[]} */
let samples = [];

/** @param {string} outcome */
function seriesOf(outcome) {
  if (outcome === "executed" || outcome === "replayed") return outcome;
  if (DUPLICATE.test(outcome)) return "duplicate";
  if (OTHER.test(outcome)) return "other";
  return FAILED.test(outcome) ? "failed" : "invalid";
}

/**
 * @param {Row[]} rows
 * @param {string} series
 */
function total(rows, series) {
  return rows
    .flatMap((row) => Object.entries(row.outcomes))
    .reduce((sum, [outcome, count]) => sum + (seriesOf(outcome) === series ? count : 0), 0);
}

/** @param {Sample} sample */
function chosenTotals({ rows }) {
  const chosen = [...rows].filter(([key]) => !chosenRoute.value || key === chosenRoute.value);
  return SERIES.map((series) => total(chosen.map(([, row]) => row), series));
}

/**
 * @param {string} tag
 * @param {{[name: string]: string | number}} attributes
 */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** @param {number} highest */
function roundedUp(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  return ([2, 4, 6, 8].find((step) => step * power >= highest) ?? 10) * power;
}

/**
 * @param {number} top
 * @param {(rate: number) => number} y
 */
function axes(top, y) {
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  return [
    ...[0, top / 2, top].flatMap((rate) => [
      shape("line", { x1: PLOT.left, x2: PLOT.right, y1: y(rate), y2: y(rate) }),
      shape("text", { x: PLOT.left - 6, y: y(rate) + 3, "text-anchor": "end" }, compact.format(rate)),
    ]),
    shape("text", { x: PLOT.left, y: PLOT.bottom + 15 }, "1 min ago"),
    shape("text", { x: PLOT.right, y: PLOT.bottom + 15, "text-anchor": "end" }, "now"),
  ];
}

function drawChart() {
  const totals = samples.map(chosenTotals);
  const bars = samples.slice(1).map(({ at: to }, index) => {
    const from = samples[index].at;
    // A restarted gateway counts from zero again.
    const counts = totals[index + 1].map((count, series) => Math.max(0, count - totals[index][series]));
    return { from, to, rates: counts.map((count) => (count * 1000) / (to - from)) };
  });
  const top = roundedUp(Math.max(0, ...bars.map(({ rates }) => rates.reduce((a, b) => a + b))));
  const now = samples.at(-1)?.at ?? 0;
  const x = (/** @type {number} */ at) => PLOT.right - ((now - at) / SPAN) * (PLOT.right - PLOT.left);
  const y = (/** @type {number} */ rate) => PLOT.bottom - (rate / top) * (PLOT.bottom - PLOT.top);

  chart.replaceChildren(...axes(top, y));
  for (const { from, to, rates } of bars) {
    const column = { x: x(from), width: Math.max(1, x(to) - x(from) - 2) };
    let stacked = 0;
    for (const [series, rate] of rates.entries()) {
      if (rate === 0) continue;
      stacked += rate;
      const bar = shape("rect", { ...column, y: y(stacked), height: y(0) - y(rate), class: SERIES[series] });
      bar.append(shape("title", {}, `${SERIES[series]}: ${rate.toFixed(1)} per second`));
      chart.append(bar);
    }
  }
}

/**
 * What a route has counted between the first sample and the last.
 * @param {string} key
 */
function recentOutcomes(key) {
  /** @type {import("./api.js").Outcomes} */
  const recent = {};
  const counts = samples.map(({ rows }) => rows.get(key)?.outcomes ?? {});
  for (const [index, now] of counts.slice(1).entries()) {
    for (const [outcome, count] of Object.entries(now)) {
      const before = counts[index][outcome] ?? 0;
      // A restarted gateway counts from zero again.
      recent[outcome] = (recent[outcome] ?? 0) + (count >= before ? count - before : count);
    }
  }
  return recent;
}

/** @param {[string, Row]} entry */
function totalsRow([key, row]) {
  const recent = { ...row, outcomes: recentOutcomes(key) };
  const cells = SERIES.map((series) => {
    const count = total([recent], series);
    const tone = count === 0 ? "span.quiet" : series === "failed" ? "strong.bad" : "strong";
    const cell = make("td", make(tone, counted(count)), make("small", counted(total([row], series))));
    cell.dataset.series = series;
    cell.title = Object.entries(row.outcomes)
      .filter(([outcome]) => seriesOf(outcome) === series)
      .map(([outcome, times]) => `${outcome}: ${recent.outcomes[outcome] ?? 0} lately, ${times} since start`)
      .join("\n");
    return cell;
  });
  return make("tr", make("td", row.label, make("small", row.kind)), ...cells);
}

/** @param {Status} status */
export function showOutcomes(status) {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const { name, mode = "", outcomes, not_enforced } of status.routes) {
    const waived = Object.values(not_enforced).reduce((sum, count) => sum + count, 0);
    const kind = waived ? `${mode}, would have stopped ${counted(waived)}` : mode;
    rows.set(`route ${name}`, { label: name || "(no route)", kind, outcomes });
  }
  for (const { name, outcomes } of status.groups) {
    rows.set(`group ${name}`, { label: name, kind: "group", outcomes });
  }
  const at = performance.now();
  samples = [...samples.filter((sample) => at - sample.at <= SPAN), { at, rows }];

  /** @type {[string, string][]} */
  const options = [...rows].map(([key, row]) => [key, row.label]);
  setOptions(chosenRoute, [["", "All routes"], ...options]);
  part("#totals tbody").replaceChildren(...[...rows].map(totalsRow));
  setText(part("#totals-span"), `Last ${Math.round((at - samples[0].at) / 1000)} s`);
  drawChart();
}

chosenRoute.addEventListener("change", drawChart);
part("#legend").append(...SERIES.map((series) => make(`li.${series}`, series)));
part("#totals thead tr").append(...SERIES.map((series) => make("th", series)));
