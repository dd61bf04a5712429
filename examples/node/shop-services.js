// Stands for a warehouse, a payment provider and a mailer. Each effect is a line in effects.txt.
// The answer to the effect that $LOSE_ANSWER names is lost.
import { appendFile, readFile } from "node:fs/promises";

async function has(line) {
  return (await readFile("effects.txt", { encoding: "utf8", flag: "a+" })).split("\n").includes(line);
}

async function perform(effect, subject) {
  await appendFile("effects.txt", `${effect} ${subject}\n`);
  if (process.env.LOSE_ANSWER === effect) throw new Error(`${effect} timed out`);
}

export async function reserve(order) {
  await perform("reserve", order);
  return `hold for ${order}`;
}

export const provider = {
  async charge(order, { idempotencyKey }) {
    if (!await has(`charge ${idempotencyKey}`)) await perform("charge", idempotencyKey);
    return `charge for ${order}`;
  },
};

export const mailer = {
  send: (order) => perform("mail", order),
  hasSent: (order) => has(`mail ${order}`),
};
