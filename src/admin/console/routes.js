// What the gateway last said of its routes and groups.

/** @type {Pick<import("./api.js").Status, "routes" | "groups">} */
let known = { routes: [], groups: [] };

/** @param {import("./api.js").Status} status */
export function setRoutes(status) {
  known = status;
}

// Those of the config. The gateway also counts requests of routes that it no longer has.
export const routes = () => known.routes.filter(({ mode }) => mode);

/** @param {string} name */
export const routeNamed = (name) => routes().find((route) => route.name === name);

/** @param {string} name */
export const isGroup = (name) => known.groups.some((group) => group.name === name);
