// Keeps what the reader is looking at in the URL's fragment, so that a link or a reload leads back to it.

/**
 * @typedef {object} Position
 * @property {string} view
 * @property {string} event its name
 * @property {boolean} fold
 * @property {string} sort a column, after "-" if reversed; empty for the view's own order
 * @property {string} query
 * @property {string[]} selected row keys from the top down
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
    sort: text("sort"),
    query: text("find"),
    selected: keys("at"),
    zoom: keys("zoom"),
  };
}

let pending = 0;

/**
 * Browsers limit how often the URL may change, and a held key moves the selection faster than that.
 * @param {Position} position
 */
export function writeFragment({ view, event, fold, sort, query, selected, zoom }) {
  const entries = {
    view,
    event,
    fold: fold ? "" : "no",
    sort,
    find: query,
    zoom: zoom.join("."),
    at: selected.join("."),
  };
  const parameters = new URLSearchParams(Object.entries(entries).filter(([, value]) => value));
  clearTimeout(pending);
  pending = setTimeout(() => history.replaceState(null, "", `#${parameters}`), 100);
}
