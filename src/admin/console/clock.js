// The gateway's clock. The browser's may be wrong by hours.

let ahead = 0;

/** @param {import("./api.js").Status} status */
export function setClock({ now }) {
  ahead = Date.parse(now) - Date.now();
}

export const gatewayNow = () => Date.now() + ahead;
