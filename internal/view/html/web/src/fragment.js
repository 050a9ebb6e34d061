// Keeps what the reader is looking at in the URL's fragment, so that a link or a reload leads back to it.

/**
 * @typedef {object} Position
 * @property {string} view
 * @property {string} event its name
 * @property {boolean} fold
 * @property {string} time a range as --time takes it, or empty
 * @property {string} sort a column, after "-" if reversed; empty for the view's own order
 * @property {string} query
 * @property {string[]} selected row keys from the top down
 * @property {string} subject with the node, in place of the row keys, if the selection has no row of its own
 * @property {number} node
 * @property {string[]} zoom
 */

/** @returns {Position} */
export function readFragment() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const text = (/** @type {string} */ name) => parameters.get(name) ?? "";
  const keys = (/** @type {string} */ name) => text(name).split(".").filter(Boolean);
  return {
    view: text("view"),
    event: text("event"),
    fold: text("fold") !== "no",
    time: text("time"),
    sort: text("sort"),
    query: text("find"),
    selected: keys("at"),
    subject: text("of"),
    node: Number(text("node")),
    zoom: keys("zoom"),
  };
}

/** The fragment that waits to be written. */
let pending = { fragment: "", timer: 0 };

/** Drops what waits to be written, once the reader has gone to another entry of the history. */
export function cancelFragment() {
  clearTimeout(pending.timer);
  pending = { fragment: "", timer: 0 };
}

function flush() {
  if (pending.fragment) history.replaceState(null, "", pending.fragment);
  cancelFragment();
}

/**
 * Browsers limit how often the URL may change, and a held key moves the selection faster than that.
 * @param {Position} position
 * @param {boolean} isNewEntry whether the browser's Back is to return to the position before
 */
export function writeFragment({ view, event, fold, time, sort, query, selected, subject, node, zoom }, isNewEntry) {
  const entries = {
    view,
    event,
    fold: fold ? "" : "no",
    time,
    sort,
    find: query,
    zoom: zoom.join("."),
    at: selected.join("."),
    of: subject,
    node: subject && String(node),
  };
  const fragment = `#${new URLSearchParams(Object.entries(entries).filter(([, value]) => value))}`;
  if (isNewEntry) {
    flush();
    history.pushState(null, "", fragment);
  } else {
    cancelFragment();
    pending = { fragment, timer: setTimeout(flush, 100) };
  }
}
