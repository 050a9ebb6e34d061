// What the views share: a row stands for some of a subject's nodes.
import { ascending } from "#program.js";
import { describeKey, scopeKey } from "#subjects.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#data.js").Sums} Sums */

/**
 * @typedef {object} RowPlace
 * @property {string} key tells it from its siblings, in the URL too
 * @property {string} subject the key of what selecting it selects
 * @property {number} scope 0 for a row that is no scope
 * @property {number[]} nodes in preorder
 * @property {{kind: string, title: string}} [shownAs] for a row that is no scope
 * @property {number} [site] the line that called it
 * @property {() => Row[]} below makes its children
 * @property {Row} [parent] this and the rest are kept by Outline
 * @property {number} depth
 * @property {boolean} open
 */

/** @typedef {RowPlace & Sums} Row */

/**
 * A way of arranging nodes into rows. The functions that take a node also take the key of the subject that it is
 * a context of.
 * @typedef {object} View
 * @property {() => Row[]} top
 * @property {(node: number, key: string) => string | number | undefined} identify nodes with one value have one row
 * @property {(node: number, key: string) => string[]} route the keys from the top down to the row that has a node
 * @property {(key: string) => Row | undefined} [extra] makes a top row that is listed only when it is asked for
 */

/**
 * Makes a row of one scope's nodes.
 * @param {Costs} costs
 * @param {string} key
 * @param {number} scope
 * @param {number[]} nodes
 * @param {Sums} [figures] the nodes' inclusive and own cost, if left out
 * @returns {Row}
 */
export function scopeRow(costs, key, scope, nodes, figures) {
  return {
    ...(figures ?? costs.figures(costs.sum("total", nodes), costs.sum("self", nodes))),
    key,
    subject: scopeKey(costs.program, scope),
    scope,
    nodes,
    below: () => [],
    depth: -1,
    open: false,
  };
}

/**
 * Makes the row of a subject that is no scope.
 * @param {Costs} costs
 * @param {string} key the subject's
 * @param {number[]} nodes
 * @param {Sums} [figures] the cost of the nodes without their subtrees, if left out
 * @returns {Row}
 */
export function groupRow(costs, key, nodes, figures = ownSums(costs, nodes)) {
  return { ...scopeRow(costs, key, 0, nodes, figures), subject: key, shownAs: describeKey(costs.program, key) };
}

/**
 * @param {Costs} costs
 * @param {number[]} nodes
 */
export function ownSums(costs, nodes) {
  const own = costs.sum("own", nodes);
  return costs.figures(own, own);
}

/**
 * Makes the rows of a tree that lie below some nodes. One more stands for the code that folding hides, so that
 * they add up.
 * @param {Costs} costs
 * @param {number[]} parents
 * @param {(node: number) => string | undefined} keyOf nodes with one key share a row; those with none are left out
 * @returns {Row[]}
 */
export function treeRows(costs, parents, keyOf) {
  const { scope, site } = costs.program.data.nodes;
  const { shown, folded } = costs.children(parents);
  const rows = Array.from(groupBy(shown.sort(ascending), keyOf), ([key, nodes]) => ({
    ...scopeRow(costs, key, scope[nodes[0]], nodes),
    site: site[nodes[0]],
    below: () => treeRows(costs, nodes, keyOf),
  }));
  const rest = groupRow(costs, "folded", folded.sort(ascending));
  return rows.length > 0 && rest.total + rest.baseTotal > 0 ? [...rows, rest] : rows;
}

/**
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key | undefined} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (key === undefined) continue;
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
