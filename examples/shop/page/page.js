// @ts-check
import { createClient, NoAnswerError, OutcomeUnknownError } from "./onceguard.js";

/** @typedef {{sku: string, price: number, stock: number}} Product */
/**
 * @typedef {{id: number, customer: string, sku: string, quantity: number, total: number,
 *   state: string}} Order
 */

const form = document.forms[0];
const products = /** @type {HTMLSelectElement} */ (form.querySelector("select"));
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const again = /** @type {HTMLElement} */ (document.querySelector("#again"));
const rows = /** @type {HTMLElement} */ (document.querySelector("tbody"));

const client = createClient();

// The key belongs to the filled form, not to the click. So a click that comes after the first
// one's answer is still the same order.
let idempotencyKey = "";

function startNewOrder() {
  idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  status.textContent = "";
  again.hidden = true;
}

/** @returns {Promise<string>} What to tell the customer. */
async function placeOrder() {
  const fields = Object.fromEntries(new FormData(form));
  const response = await client.fetch("orders", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...fields, quantity: Number(fields.quantity) }),
    idempotencyKey,
  });
  const answer = await response.json();
  if (!response.ok) return answer.detail;
  again.hidden = false;
  return `Order ${answer.id} is placed.`;
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof OutcomeUnknownError) return "The order may be placed. Check the list below.";
  if (error instanceof NoAnswerError) return "No answer yet. It is safe to click again.";
  return "The shop cannot be reached. It is safe to click again.";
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

async function refresh() {
  const read = async (/** @type {string} */ path) => (await fetch(path)).json();
  const [stock, { orders }] = await Promise.all([read("products"), read("orders")]);
  products.replaceChildren(...stock.map(optionOf));
  rows.replaceChildren(...orders.map(rowOf));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  status.textContent = "Placing the order…";
  status.textContent = await placeOrder().catch(explain);
  await refresh();
});
form.addEventListener("input", startNewOrder);
again.addEventListener("click", startNewOrder);

startNewOrder();
await refresh();
