// @ts-check
import { createClient, NoAnswerError, OutcomeUnknownError } from "./onceguard.js";

/** @typedef {{sku: string, price: number, stock: number}} Product */
/**
 * @typedef {{id: number, customer: string, sku: string, quantity: number, total: number,
 *   state: string}} Order
 */
/** @typedef {{customer: string, sku: string, quantity: number}} Cart */

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const form = document.forms[0];
const products = /** @type {HTMLSelectElement} */ (element("select"));
const status = element("[role=status]");
const again = element("#again");
const others = element("#others");
const loadFailed = element("#load-failed");
const rows = element("tbody");

// A shop that stands still is given up after half a minute. The order keeps its key.
const PATIENCE = 10000;
const SLOW = 3000;
const client = createClient({ timeout: PATIENCE, attempts: 3 });

// The newest click. An answer to an older one may come later, and must not replace its status.
let clicks = 0;
/** @type {Set<string>} Orders that were placed while the form had moved on to another. */
const lateReceipts = new Set();

/** @returns {Cart} */
function filledCart() {
  const { customer, sku, quantity } = Object.fromEntries(new FormData(form));
  return { customer: String(customer).trim(), sku: String(sku), quantity: Number(quantity) };
}

/** @type {(one: Cart, other: Cart) => boolean} */
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @param {Cart} cart */
const pendingFor = (cart) => client.pending().find(({ note }) => isSame(note, cart));

/** @param {Cart} cart */
const describe = ({ quantity, sku, customer }) => `The order of ${quantity} × ${sku} for ${customer}`;

/**
 * @param {Cart} cart
 * @returns {Promise<{text: string, id?: number, offersNewOrder?: boolean}>} What to tell the customer.
 */
async function placeOrder(cart) {
  try {
    // The client ties the key to the order's content. With keepKey, a click that comes after the
    // first one's answer is still the same order.
    const response = await client.fetch("orders", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(cart),
      keepKey: true,
      note: cart,
    });
    const answer = await response.json().catch(() => null);
    if (response.ok && answer?.id) return { text: `Order ${answer.id} is placed.`, id: answer.id, offersNewOrder: true };
    const reason = answer?.detail || `The shop answered with status ${response.status}.`;
    if (!pendingFor(cart)) return { text: reason };
    return { text: `${reason} The order may be placed. It is safe to click again.`, offersNewOrder: true };
  } catch (error) {
    if (error instanceof OutcomeUnknownError) {
      return { text: "The order may be placed. Check the list below.", offersNewOrder: true };
    }
    const reason = error instanceof NoAnswerError ? "No answer yet." : "The shop cannot be reached.";
    return { text: `${reason} It is safe to click again.` };
  }
}

/**
 * @param {string} text
 * @param {boolean} [offersNewOrder]
 */
function say(text, offersNewOrder = false) {
  status.textContent = text;
  again.hidden = !offersNewOrder;
  showOthers();
}

/** The customer has seen the answers on the page and moves on, so the same cart is a new order. */
function moveOn() {
  client.forget();
  history.replaceState(null, "");
  say("");
}

/** @param {Cart} cart */
function fill(cart) {
  if (![...products.options].some(({ value }) => value === cart.sku)) products.add(new Option(cart.sku));
  for (const [name, value] of Object.entries(cart)) form[name].value = value;
}

/** @param {Cart} cart */
function warningOf(cart) {
  const item = document.createElement("li");
  const resend = Object.assign(document.createElement("button"), { textContent: "Send it again" });
  resend.addEventListener("click", () => {
    // Another tab may have shown its answer a moment ago.
    if (!pendingFor(cart)) return showOthers();
    moveOn();
    fill(cart);
    form.requestSubmit();
  });
  item.append(`${describe(cart)} has no answer yet. It will not be placed twice.`, resend);
  return item;
}

/** Tells of the orders that are or may be placed, other than the one that the status speaks of. */
function showOthers() {
  const current = status.textContent ? pendingFor(filledCart())?.idempotencyKey : undefined;
  const pending = client.pending().filter(({ idempotencyKey }) => idempotencyKey !== current);
  const receipts = [...lateReceipts].map((textContent) =>
    Object.assign(document.createElement("li"), { textContent, className: "placed" }));
  others.replaceChildren(...pending.map(({ note }) => warningOf(note)), ...receipts);
}

/** @param {number} cents */
const money = (cents) => (cents / 100).toFixed(2);

/** @param {Order} order */
function rowOf({ id, customer, sku, quantity, total, state }) {
  const row = document.createElement("tr");
  for (const value of [id, customer, sku, quantity, money(total), state]) {
    row.insertCell().textContent = String(value);
  }
  return row;
}

/** @param {Product} product */
function optionOf({ sku, price, stock }) {
  return new Option(`${sku}, ${money(price)} (${stock} left)`, sku, false, sku === products.value);
}

/** @param {string} path */
async function read(path) {
  const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

let refreshes = 0;

async function refresh() {
  const turn = (refreshes += 1);
  const lists = await Promise.all([read("products"), read("orders")]).catch(() => null);
  if (turn !== refreshes) return;
  loadFailed.hidden = lists !== null;
  if (!lists) return;
  products.replaceChildren(...lists[0].map(optionOf));
  rows.replaceChildren(...lists[1].orders.map(rowOf));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const click = (clicks += 1);
  const cart = filledCart();
  const isCurrent = () => click === clicks && isSame(cart, filledCart());
  lateReceipts.clear();
  say("Placing the order…");
  const slow = setTimeout(() => isCurrent() && say("The shop is slow. Still trying to place the order…"), SLOW);
  const { text, id, offersNewOrder } = await placeOrder(cart);
  clearTimeout(slow);
  if (isSame(cart, filledCart())) {
    if (id || click === clicks) say(text, offersNewOrder);
    // A reload may come before the customer has read it.
    if (id) history.replaceState({ cart, text }, "");
  } else if (id) {
    lateReceipts.add(`${describe(cart)} is placed, as order ${id}.`);
  } else if (click === clicks) {
    say(text);
  }
  showOthers();
  await refresh();
});
form.addEventListener("input", moveOn);
again.addEventListener("click", () => {
  const given = pendingFor(filledCart());
  if (given) client.forget(given.idempotencyKey);
  moveOn();
});
element("#load-failed button").addEventListener("click", refresh);
// Another tab may change what is pending, and so may a later page before Back revives this one.
addEventListener("storage", showOthers);
addEventListener("pageshow", showOthers);

const interrupted = client.pending().at(-1);
if (history.state && !interrupted) {
  fill(history.state.cart);
  say(history.state.text, true);
} else {
  if (interrupted) fill(interrupted.note);
  moveOn();
}
await refresh();
