// The flame graph, hanging from its root. It draws the rows of the top-down tree, so the two share a selection.
import { direction, identity, runtimeOf } from "#cells.js";
import { byId, fill, h, mark, reveal } from "#dom.js";
import { amount, percent } from "#format.js";
import { pathTo } from "#outline.js";

/** @typedef {import("#rows.js").Row} Row */

/**
 * @typedef {object} FlameState
 * @property {import("#costs.js").Costs} costs
 * @property {import("#outline.js").Outline} outline
 * @property {Row} zoom the row that fills the width
 * @property {Row} selected
 * @property {((row: Row) => boolean) | null} matches
 */

const levelHeight = 22;
/** Narrower frames could not be seen or clicked; zooming shows them. */
const minWidth = 0.002;
const maxFrames = 5000;
const shownAncestors = 3;

export class Flame {
  #element = byId("flame");
  #frames = byId("flame-frames");
  /** @type {Map<Row, HTMLElement>} */
  #drawn = new Map();
  /** @type {FlameState} */
  #state;

  /**
   * @param {FlameState} state
   * @param {{select: (row: Row) => void, zoom: (row: Row) => void}} actions
   */
  constructor(state, actions) {
    this.#state = state;
    this.actions = actions;
    this.#element.addEventListener("keydown", (event) => {
      if (!event.altKey && this.#press(event.key)) event.preventDefault();
    });
  }

  /** @param {FlameState} state */
  show(state) {
    this.#state = state;
    this.#drawn.clear();
    const { outline, zoom } = state;
    const above = zoom === outline.root ? [] : [outline.root, ...pathTo(zoom).slice(-shownAncestors - 1, -1)];
    for (const [level, row] of above.entries()) this.#drawFrame(row, level, 0, 1).classList.add("above");
    const queue = [{ row: zoom, level: above.length, left: 0, width: 1 }];
    for (let i = 0; i < Math.min(queue.length, maxFrames); i++) {
      let { row, level, left, width } = queue[i];
      this.#drawFrame(row, level, left, width);
      this.#frames.style.height = `${(level + 1) * levelHeight}px`;
      for (const child of this.#children(row)) {
        const share = child.total / this.#total(zoom);
        if (!(share >= minWidth)) break;
        queue.push({ row: child, level: level + 1, left, width: share });
        left += share;
      }
    }
    fill(this.#frames, [...this.#drawn.values()]);
    this.select(state.selected);
  }

  /** @param {Row} selected */
  select(selected) {
    this.#state.selected = selected;
    for (const element of this.#frames.querySelectorAll(".selected")) element.classList.remove("selected");
    const element = this.#drawn.get(this.#current);
    if (!element) return;
    element.classList.add("selected");
    this.#element.setAttribute("aria-activedescendant", element.id);
    reveal(this.#element, element, 0.8);
  }

  /** The selection, or its nearest ancestor that has a frame. */
  get #current() {
    return pathTo(this.#state.selected).findLast((row) => this.#drawn.has(row)) ?? this.#state.outline.root;
  }

  /** @param {Row} row */
  #total(row) {
    return row.parent ? row.total : this.#state.costs.total;
  }

  /** @param {Row} row */
  #children(row) {
    const { costs, outline } = this.#state;
    const isFrame = (/** @type {Row} */ child) => !child.shownAs && identity(costs, child).kind !== "line";
    return outline
      .children(row)
      .filter(isFrame)
      .sort((a, b) => b.total - a.total || a.scope - b.scope);
  }

  /**
   * @param {Row} row
   * @param {number} level
   * @param {number} left
   * @param {number} width
   */
  #drawFrame(row, level, left, width) {
    const { costs, matches } = this.#state;
    const { kind, title, label } = identity(costs, row);
    const text = label ? `${title} ${label}` : title;
    const total = this.#total(row);
    const base = row.parent ? row.baseTotal : (costs.base?.total[0] ?? 0);
    const way = costs.base ? direction(total, base) : "";
    const change = Math.abs(total - base) / (Math.max(total, base) || 1);
    const before = costs.base ? `, ${amount(base, costs.event.unit)} in the base run` : "";
    const attributes = {
      id: `frame-${this.#drawn.size}`,
      role: "treeitem",
      class: `frame ${kind} ${runtimeOf(costs, row) && "runtime"} ${way}${matches && !matches(row) ? " unmatched" : ""}`,
      style: `top: ${level * levelHeight}px; left: ${100 * left}%; width: ${100 * width}%; --change: ${change}`,
      title: `${text}\n${amount(total, costs.event.unit)}, ${percent(total, costs.total)}${before}`,
      "aria-level": row.depth + 2,
      "data-value": total,
      onclick: () => this.actions.select(row),
      ondblclick: () => this.actions.zoom(row),
    };
    const element = h("div", attributes);
    const caption = kind === "loop" && width < 0.12 ? text.replace("loop at ", "") : text;
    if (width > 0.03) element.append(mark(kind), h("span", { class: "title" }, caption));
    if (width > 0.15) {
      const arrow = way === "more" ? "▲" : "▼";
      const figure = way
        ? way !== "same" && `${arrow} ${amount(Math.abs(total - base), costs.event.unit)}`
        : percent(total, costs.total);
      element.append(h("span", { class: "share" }, figure));
    }
    this.#drawn.set(row, element);
    return element;
  }

  /**
   * @param {string} key
   * @returns {boolean} whether the key is the graph's
   */
  #press(key) {
    const row = this.#current;
    const level = [...this.#drawn.keys()].filter((other) => other.depth === row.depth);
    /** @type {Record<string, Row | undefined>} */
    const moves = {
      ArrowUp: row.parent,
      ArrowDown: this.#children(row).find((child) => child.total > 0),
      ArrowLeft: level[level.indexOf(row) - 1],
      ArrowRight: level[level.indexOf(row) + 1],
    };
    const next = moves[key];
    if (key === "Enter") this.actions.zoom(row);
    else if (key === "Escape") this.actions.zoom(this.#state.outline.root);
    else if (next) {
      if (!this.#drawn.has(next)) this.actions.zoom(key === "ArrowDown" && row !== this.#state.zoom ? row : next);
      this.actions.select(next);
    }
    return key in moves || key === "Enter" || key === "Escape";
  }
}
