// Signs in, and polls the gateway.
import { call, isRefusal, token } from "./api.js";
import { setClock } from "./clock.js";
import { closeDialog } from "./decide.js";
import { find, messageOf, part, setText } from "./dom.js";
import { focusIsLost } from "./focus.js";
import { showHealth, showHeldCount, showNoContact } from "./health.js";
import { refreshHeld } from "./held.js";
import { refreshOpened } from "./opened.js";
import { showOutcomes } from "./outcomes.js";
import { setRoutes } from "./routes.js";
import { offerRoutes } from "./search.js";

const POLL_INTERVAL = 1000;
// After this many milliseconds without an answer, the page is marked as out of date.
const PATIENCE = 3000;

/** @param {boolean} signedIn */
function showPage(signedIn) {
  const wasSigningIn = !part("#sign-in").hidden;
  part("#sign-in").hidden = signedIn;
  part("main").hidden = part("#sign-out").hidden = part("#who").hidden = !signedIn;
  if ((wasSigningIn || !signedIn) && focusIsLost()) part(signedIn ? "main" : "#token").focus({ preventScroll: true });
}

/** @param {string} why */
function askForToken(why) {
  token.forget();
  part("#sign-in-error").textContent = why;
  part("#connection").textContent = "";
  closeDialog();
  showPage(false);
}

/** @param {import("./api.js").Status} status */
function show(status) {
  showPage(true);
  const { name, role } = status.token;
  document.body.dataset.role = role;
  setText(part("#who-name"), name);
  setText(part("#who-role"), role === "read" ? ", read only" : "");
  setText(part("#version"), status.version);
  setClock(status);
  setRoutes(status);
  showHealth(status);
  showOutcomes(status);
  offerRoutes();
}

async function poll() {
  const late = setTimeout(() => showNoContact("It is slow to answer."), PATIENCE);
  try {
    show(await call("GET", "status"));
    clearTimeout(late);
    // A tab that nobody looks at does not keep the gateway scanning. During a bulk action,
    // loading the list after each batch would only slow it down.
    if (!document.hidden && !part("main").inert) {
      void refreshHeld().then(showHeldCount);
      refreshOpened();
    }
  } catch (error) {
    clearTimeout(late);
    if (isRefusal(error, 401)) return askForToken("That is not an admin token of this gateway.");
    if (!part("#sign-in").hidden) return askForToken(messageOf(error));
    showNoContact(messageOf(error));
  }
  setTimeout(poll, POLL_INTERVAL);
}

part("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  if (token.get() !== null) return;
  token.set(find("#token", HTMLInputElement).value.trim());
  part("#sign-in-error").textContent = "";
  void poll();
});

part("#sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});

if (token.get() === null) showPage(false);
else void poll();
