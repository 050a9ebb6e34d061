// The tree table. Only the rows on screen exist as elements.
import { isDescending } from "#columns.js";
import { byId, fill, h } from "#dom.js";
import { pathTo } from "#outline.js";

/** @typedef {import("#rows.js").Row} Row */

/**
 * @typedef {object} TableState
 * @property {import("#outline.js").Outline} outline
 * @property {import("#columns.js").Column[]} columns
 * @property {{id: string, reversed: boolean}} sort
 * @property {boolean} isList a search hides the top rows that it does not match
 * @property {((row: Row) => boolean) | null} matches
 * @property {Row} selected the root, for none
 * @property {boolean} isNear the selected row only holds the selection
 * @property {string} whenEmpty
 */

const rowHeight = 24;
const indentStep = 14;
const spareRows = 4;

export class Table {
  #element = byId("table");
  #head = byId("table-head");
  #body = byId("table-body");
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<number, HTMLElement>} by index into the rows */
  #drawn = new Map();
  /** @type {TableState} */
  #state;

  /**
   * @param {TableState} state
   * @param {{select: (row: Row) => void, sortBy: (id: string) => void, enter: () => void}} actions
   */
  constructor(state, actions) {
    this.#state = state;
    this.actions = actions;
    this.#element.addEventListener("scroll", () => this.#draw());
    this.#element.addEventListener("keydown", (event) => {
      if (event.target === this.#element && !event.altKey && this.#press(event.key)) event.preventDefault();
    });
    new ResizeObserver(() => this.#draw()).observe(this.#element);
  }

  /**
   * @param {TableState} state
   * @param {boolean} toTop whether to show the first rows, and not the selection
   */
  show(state, toTop) {
    const changed = state.columns !== this.#state.columns || state.sort !== this.#state.sort;
    if (toTop || state.outline !== this.#state.outline) this.#element.scrollTop = 0;
    this.#state = state;
    const { style, classList } = this.#element;
    classList.toggle("list", state.isList);
    const tracks = state.columns.map(({ width, grow }) => (grow ? `minmax(${width}, ${grow}fr)` : width));
    style.setProperty("--columns", tracks.join(" "));
    style.setProperty("--least-width", `calc(12px + ${state.columns.map(({ width }) => width).join(" + ")})`);
    if (changed || !this.#head.firstChild) this.#drawHead();
    for (const row of pathTo(state.selected).slice(0, -1)) row.open = true;
    this.#list();
    if (toTop) this.#draw();
    else this.#scrollToSelection();
  }

  /** @param {Row} row */
  select(row) {
    Object.assign(this.#state, { selected: row, isNear: false });
    this.#drawn.clear();
    this.#scrollToSelection();
  }

  #list() {
    const { outline, isList, matches } = this.#state;
    this.#rows = isList && matches ? outline.visible().filter((row) => matches(pathTo(row)[0])) : outline.visible();
    this.#drawn.clear();
    this.#body.style.height = `${this.#rows.length * rowHeight}px`;
    this.#element.setAttribute("aria-rowcount", String(this.#rows.length + 1));
  }

  get #pageRows() {
    return Math.max(1, Math.floor((this.#element.clientHeight - this.#head.offsetHeight) / rowHeight));
  }

  #scrollToSelection() {
    const index = this.#rows.indexOf(this.#state.selected);
    const first = this.#element.scrollTop / rowHeight;
    const last = first + this.#pageRows - 1;
    if (index >= 0 && (index < first - 1 || index > last + 1)) {
      this.#element.scrollTop = (index - Math.floor(this.#pageRows * 0.6)) * rowHeight;
    } else if (index >= 0) {
      this.#element.scrollTop += (Math.min(0, index - first) + Math.max(0, index - last)) * rowHeight;
    }
    this.#draw();
  }

  #drawHead() {
    const { columns, sort } = this.#state;
    const focused = this.#head.contains(document.activeElement);
    const cells = columns.map((column) => {
      const { id, title, hint, numeric } = column;
      const order = isDescending(column, sort.reversed) ? "descending" : "ascending";
      return h(
        "div",
        { role: "columnheader", class: numeric && "numeric", "aria-sort": id === sort.id && order, "data-column": id },
        h("button", { type: "button", title: hint, onclick: () => this.actions.sortBy(id) }, title),
      );
    });
    fill(this.#head, cells);
    if (focused) cells[columns.findIndex(({ id }) => id === sort.id)].querySelector("button")?.focus();
  }

  /** Scrolling keeps the rows that stay on screen. */
  #draw() {
    const top = Math.floor(this.#element.scrollTop / rowHeight);
    const bottom = top + this.#pageRows + 1;
    const [first, end] = [Math.max(0, top - spareRows), Math.min(this.#rows.length, bottom + spareRows)];
    this.#indent(this.#rows.slice(top, bottom));
    if (this.#drawn.size === 0) fill(this.#body, [end === 0 && h("p", { class: "empty" }, this.#state.whenEmpty)]);
    for (const [index, element] of this.#drawn) {
      if (index >= first && index < end) continue;
      element.remove();
      this.#drawn.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.#drawn.has(index)) continue;
      const element = this.#drawRow(this.#rows[index], index);
      this.#drawn.set(index, this.#body.insertBefore(element, this.#drawn.get(index + 1) ?? null));
    }
    this.#element.setAttribute("aria-activedescendant", this.#body.querySelector(".selected, .near")?.id ?? "");
  }

  /**
   * Deep rows would leave no room for their names, so the indentation that all rows on screen share
   * is dropped, and then the steps shrink.
   * @param {Row[]} rows
   */
  #indent(rows) {
    const depths = rows.map((row) => row.depth);
    const room = 0.3 * (this.#head.firstElementChild?.clientWidth ?? 0);
    const deepest = Math.max(0, ...depths);
    const dropped = Math.max(0, Math.min(...depths, Math.ceil(deepest - room / indentStep)));
    const step = Math.min(indentStep, room / Math.max(1, deepest - dropped));
    this.#body.style.setProperty("--dropped", String(dropped));
    this.#body.style.setProperty("--step", `${Math.floor(step * 4) / 4}px`);
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  #drawRow(row, index) {
    const { outline, columns, selected, matches, isList, isNear } = this.#state;
    const opens = outline.children(row).length > 0;
    const cells = columns.map(({ id, numeric, isBrief, value, cell }) =>
      h(
        "div",
        { role: "gridcell", class: numeric && `numeric${isBrief ? " brief" : ""}`, "data-column": id },
        cell ? cell(row) : String(value(row)),
      ),
    );
    cells[0].prepend(h("span", { class: "twisty", style: `--depth: ${row.depth}` }));
    const attributes = {
      id: `row-${index}`,
      role: "row",
      class: `row${row !== selected ? "" : isNear ? " near" : " selected"}${!isList && matches?.(row) ? " match" : ""}`,
      style: `top: ${index * rowHeight}px`,
      "aria-rowindex": index + 2,
      "aria-level": row.depth + 1,
      "aria-selected": String(row === selected && !isNear),
      "aria-expanded": opens && String(row.open),
      // The first click redraws the row, so no element would see a double click.
      onmousedown: (/** @type {MouseEvent} */ event) => {
        event.preventDefault();
        this.#element.focus();
        const onTwisty = event.target instanceof Element && event.target.matches(".twisty");
        this.actions.select(row);
        if (onTwisty || event.detail === 2) this.#press("Enter");
      },
    };
    return h("div", attributes, ...cells);
  }

  /**
   * @param {Row} row
   * @param {boolean} open
   */
  #setOpen(row, open) {
    row.open = open;
    this.#list();
    this.#draw();
  }

  /**
   * @param {string} key
   * @returns {boolean} whether the key is the table's
   */
  #press(key) {
    const { outline, selected, isList } = this.#state;
    const index = this.#rows.indexOf(selected);
    const opens = index >= 0 && outline.children(selected).length > 0;
    const move = (/** @type {number} */ to) => {
      const row = this.#rows[Math.max(0, Math.min(this.#rows.length - 1, to))];
      if (row) this.actions.select(row);
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      ArrowDown: () => move(index + 1),
      ArrowUp: () => move(index - 1),
      PageDown: () => move(index + this.#pageRows),
      PageUp: () => move(index - this.#pageRows),
      Home: () => move(0),
      End: () => move(this.#rows.length),
      ArrowRight: () => opens && (selected.open ? move(index + 1) : this.#setOpen(selected, true)),
      ArrowLeft: () => {
        if (opens && selected.open) this.#setOpen(selected, false);
        else if (selected.parent?.parent) this.actions.select(selected.parent);
      },
      Enter: () => (opens ? this.#setOpen(selected, !selected.open) : isList && this.actions.enter()),
      "*": () => {
        outline.openAll(selected);
        this.#setOpen(selected, true);
      },
    };
    keys[key]?.();
    return key in keys;
  }
}
