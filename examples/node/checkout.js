// A checkout of three steps. Run it again after any failure, and no step is done twice.
//
//     node checkout.js A-1
import { Claims } from "onceguard-client/claims";

import { mailer, provider, reserve } from "./shop-services.js";

const claims = new Claims({ store: "sqlite:onceguard.db", group: "checkout" });

function checkout(order) {
  const askTheMailer = async () => ({ effect: await mailer.hasSent(order) ? "done" : "none" });

  return claims.run(order, async ({ step }) => {
    const hold = await step("reserve", () => reserve(order));
    const charge = await step("charge", ({ key }) => provider.charge(order, { idempotencyKey: key }), {
      onUnknown: "retry",
    });
    await step("notify", () => mailer.send(order), { onUnknown: askTheMailer, ignoreResult: true });
    return { hold, charge };
  }, { steps: true });
}

console.log(JSON.stringify(await checkout(process.argv[2])));
