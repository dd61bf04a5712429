// Keeps a keyboard's place when the control that had the focus goes away.

export function focusIsLost() {
  const focused = document.activeElement;
  return !focused || focused === document.body || focused.matches(":disabled") || !focused.getClientRects().length;
}

/**
 * If the focus was in the container, it goes to the new button of the same text, or to the container.
 * @param {HTMLElement} container
 * @param {...(Node | string)} children
 */
export function refill(container, ...children) {
  const focused = container.matches(":focus-within") ? document.activeElement : null;
  container.replaceChildren(...children);
  if (!focused || !focusIsLost()) return;
  const same = [...container.querySelectorAll("button")].find((each) => each.textContent === focused.textContent);
  container.tabIndex = -1;
  (same ?? container).focus({ preventScroll: true });
}

// Only one row of a long list is in the tab order. The arrow keys, Home and End move to the others.
export class RowFocus {
  /** @type {Element | null} */
  #row = null;
  #place = 0;
  #column = 0;
  #list;

  /** @param {HTMLElement} list Its rows' controls must start with a tabIndex of -1. */
  constructor(list) {
    this.#list = list;
    list.addEventListener("focusin", ({ target }) => {
      const row = target instanceof HTMLElement && target.closest("li");
      if (!row) return;
      this.#choose(row);
      this.#column = controlsOf(row).indexOf(target);
    });
    list.addEventListener("keydown", (event) => {
      const next = {
        ArrowUp: this.#row?.previousElementSibling,
        ArrowDown: this.#row?.nextElementSibling,
        Home: list.firstElementChild,
        End: list.lastElementChild,
      }[event.key];
      if (!next) return;
      event.preventDefault();
      this.#choose(next);
      this.focus();
    });
  }

  // Call it when the rows have changed. A row that has gone is succeeded by the one in its place.
  update() {
    const rows = this.#list.children;
    this.#choose(this.#row?.isConnected ? this.#row : rows.item(Math.min(this.#place, rows.length - 1)));
  }

  // False if the list is empty.
  focus() {
    if (!this.#row) return false;
    const controls = controlsOf(this.#row);
    const usable = controls.filter((control) => !control.matches(":disabled") && control.getClientRects().length);
    (usable.find((control) => control === controls[this.#column]) ?? usable[0]).focus();
    return true;
  }

  /** @param {Element | null} row */
  #choose(row) {
    for (const control of controlsOf(this.#row)) control.tabIndex = -1;
    for (const control of controlsOf(row)) control.tabIndex = 0;
    this.#row = row;
    this.#place = Math.max(0, [...this.#list.children].findIndex((each) => each === row));
  }
}

/**
 * @param {Element | null} row
 * @returns {HTMLElement[]}
 */
export const controlsOf = (row) =>
  [.../** @type {Iterable<HTMLElement>} */ (row?.querySelectorAll("input, button") ?? [])];
