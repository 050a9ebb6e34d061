// A view's rows as the reader has opened and sorted them. Rows are made when first needed.
import { scopeRow } from "#rows.js";

/** @typedef {import("#rows.js").Row} Row */

/** Callers multiply, so opening everything stops here. */
const maxOpened = 300_000;

export class Outline {
  /** @type {Map<Row, Row[]>} */
  #children = new Map();
  /** @type {(a: Row, b: Row) => number} */
  #order = () => 0;

  /** @type {Row | undefined} */
  #extra;

  /**
   * @param {import("#costs.js").Costs} costs
   * @param {import("#rows.js").View} view
   */
  constructor(costs, view) {
    this.view = view;
    /** @type {Row} */
    this.root = { ...scopeRow(costs, "", 0, [0]), below: view.top, open: true };
  }

  /** @param {Row} row */
  children(row) {
    let rows = this.#children.get(row);
    if (!rows) {
      rows = row.below().sort(this.#order);
      for (const child of rows) Object.assign(child, { parent: row, depth: row.depth + 1 });
      this.#children.set(row, rows);
    }
    return rows;
  }

  /**
   * Puts a row that the view does not list at the top, in place of the last such row.
   * @param {string} key
   */
  #addExtra(key) {
    const row = this.view.extra?.(key);
    if (!row) return undefined;
    const others = this.children(this.root).filter((top) => top !== this.#extra);
    this.#extra = Object.assign(row, { parent: this.root, depth: 0 });
    this.#children.set(this.root, [row, ...others].sort(this.#order));
    return row;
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
      const next =
        this.children(row).find((child) => child.key === key) ?? (row.parent ? undefined : this.#addExtra(key));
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
