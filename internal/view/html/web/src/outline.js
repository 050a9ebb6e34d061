// A view's rows as the reader has opened and sorted them. Rows are made when first needed.
import { emptyRow } from "#rows.js";

/** @typedef {import("#rows.js").Row} Row */

/** Callers multiply, so opening everything stops here. */
const maxOpened = 300_000;

export class Outline {
  /** @type {Map<Row, Row[]>} */
  #children = new Map();
  /** @type {(a: Row, b: Row) => number} */
  #order = () => 0;

  /** @param {import("#rows.js").View} view */
  constructor(view) {
    this.view = view;
    this.root = emptyRow("", 0, [0]);
    this.root.open = true;
  }

  /** @param {Row} row */
  children(row) {
    let rows = this.#children.get(row);
    if (!rows) {
      rows = this.view.children(row).sort(this.#order);
      for (const child of rows) Object.assign(child, { parent: row, depth: row.depth + 1 });
      this.#children.set(row, rows);
    }
    return rows;
  }

  /** @param {(a: Row, b: Row) => number} order */
  sort(order) {
    this.#order = order;
    for (const rows of this.#children.values()) rows.sort(order);
  }

  /** Lists the rows whose ancestors are all open. */
  visible() {
    const rows = [];
    const pending = this.children(this.root).toReversed();
    for (let row = pending.pop(); row; row = pending.pop()) {
      rows.push(row);
      if (row.open) for (const child of this.children(row).toReversed()) pending.push(child);
    }
    return rows;
  }

  /**
   * Follows keys as far as they lead; the root is the result if the first leads nowhere.
   * @param {string[]} keys
   */
  follow(keys) {
    let row = this.root;
    for (const key of keys) {
      const next = this.children(row).find((child) => child.key === key);
      if (!next) break;
      row = next;
    }
    return row;
  }

  /** @param {Row} row */
  openAll(row) {
    const queue = [row];
    for (let i = 0; i < queue.length && queue.length < maxOpened; i++) {
      queue[i].open = true;
      for (const child of this.children(queue[i])) queue.push(child);
    }
  }

  /**
   * Goes down from a row to its costliest child, for as long as that costs more than the row's own code.
   * @param {Row} start
   * @param {(row: Row) => number} cost
   */
  hotPath(start, cost) {
    for (let row = start; ; ) {
      const children = this.children(row).filter((child) => !child.shownAs);
      const next = children.reduce((a, b) => (cost(b) > cost(a) ? b : a), children[0]);
      const own = children.reduce((left, child) => left - cost(child), cost(row));
      if (!next || cost(next) <= (row === start ? 0 : Math.max(0, own))) return row;
      row = next;
    }
  }
}

/**
 * Returns a row and its ancestors below the root, outermost first.
 * @param {Row} row
 */
export function pathTo(row) {
  const path = [];
  for (let at = row; at.parent; at = at.parent) path.push(at);
  return path.reverse();
}
