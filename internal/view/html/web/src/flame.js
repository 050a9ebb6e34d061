// The flame graph, hanging from its root. Its frames are the rows of an outline.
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
 * @property {boolean} isNear the selected row only holds the selection
 * @property {((row: Row) => boolean) | null} matches
 */

const levelHeight = 22;
/** Narrower frames could not be seen or clicked; zooming shows them. */
const minWidth = 0.002;
/** The graph zooms in on a selection that is narrower than this. */
const minSelectedWidth = 0.01;
const maxFrames = 5000;
const shownAncestors = 3;

/**
 * Returns the zoom nearest to a given one at which a row can be seen.
 * @param {Row} zoom
 * @param {Row} row
 */
export function zoomShowing(zoom, row) {
  const path = pathTo(row);
  const outer = [path[0]?.parent ?? row, ...path];
  const candidates = outer.slice(Math.max(0, outer.indexOf(zoom)));
  return candidates.find(({ total }) => row.total > 0 && row.total >= minSelectedWidth * total) ?? candidates[0];
}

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
    const path = new Set(pathTo(state.selected));
    for (let i = 0; i < queue.length; i++) {
      if (i >= maxFrames && !path.has(queue[i].row)) continue;
      let { row, level, left, width } = queue[i];
      this.#drawFrame(row, level, left, width);
      this.#frames.style.height = `${(level + 1) * levelHeight}px`;
      for (const child of this.#children(row)) {
        const share = child.total / zoom.total;
        if (!(share >= minWidth)) break;
        queue.push({ row: child, level: level + 1, left, width: share });
        left += share;
      }
    }
    fill(this.#frames, [...this.#drawn.values()]);
    this.select(state.selected, state.isNear);
  }

  /**
   * A selection that has no frame is not shown by that of another.
   * @param {Row} selected
   * @param {boolean} isNear
   */
  select(selected, isNear = false) {
    this.#state.selected = selected;
    for (const element of this.#frames.querySelectorAll(".selected, .near"))
      element.classList.remove("selected", "near");
    const element = isNear && !selected.parent ? undefined : this.#drawn.get(selected);
    this.#element.setAttribute("aria-activedescendant", element?.id ?? "");
    if (!element) return;
    element.classList.add(isNear ? "near" : "selected");
    reveal(this.#element, element, 0.8);
  }

  /** The selection, or its nearest ancestor that has a frame. */
  get #current() {
    return pathTo(this.#state.selected).findLast((row) => this.#drawn.has(row)) ?? this.#state.outline.root;
  }

  /** @param {Row} row */
  #children(row) {
    return this.#state.outline
      .children(row)
      .filter((child) => !child.shownAs)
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
    const { total, baseTotal: base } = row;
    const way = costs.base ? direction(row, "total") : "";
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
    const caption = kind === "loop" && width < 0.2 ? text.replace("loop at ", "") : text;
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
    else if (next) {
      if (!this.#drawn.has(next)) this.actions.zoom(key === "ArrowDown" && row !== this.#state.zoom ? row : next);
      this.actions.select(next);
    }
    return key in moves || key === "Enter";
  }
}
