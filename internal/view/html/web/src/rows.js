// What the views share: a row stands for a set of nodes.

/**
 * @typedef {object} Row
 * @property {string} key tells it from its siblings, in the URL too
 * @property {number} scope
 * @property {number[]} nodes in preorder
 * @property {number} total
 * @property {number} self
 * @property {number} baseTotal
 * @property {number} baseSelf
 * @property {{kind: string, title: string}} [shownAs] for a row that is no scope; it stands for its nodes
 *   without their subtrees
 * @property {number} [site] the line that called it
 * @property {Map<number, number[]>} [origins] bottom-up: for each node, the hot spot's nodes that it leads to
 * @property {Row} [parent] this and the rest are kept by Outline
 * @property {number} depth
 * @property {boolean} open
 */

/**
 * @typedef {object} View
 * @property {(row: Row) => Row[]} children of the root too, which has depth -1
 * @property {(node: number) => string[]} route the keys from the top down to a node's row, or to the nearest one
 */

/**
 * @param {string} key
 * @param {number} scope
 * @param {number[]} nodes
 * @returns {Row}
 */
export function emptyRow(key, scope, nodes) {
  return { key, scope, nodes, total: 0, self: 0, baseTotal: 0, baseSelf: 0, depth: -1, open: false };
}

/**
 * @param {ArrayLike<number> | undefined} values
 * @param {number[]} nodes
 */
export function sumAt(values, nodes) {
  return values ? nodes.reduce((sum, node) => sum + values[node], 0) : 0;
}

/**
 * Makes the row of some nodes that have one scope.
 * @param {import("#costs.js").Costs} costs
 * @param {string} key
 * @param {number[]} nodes
 */
export function scopeRow({ program, run, base }, key, nodes) {
  const row = emptyRow(key, program.data.nodes.scope[nodes[0]], nodes);
  const outermost = program.outermost(nodes);
  row.total = sumAt(run.total, outermost);
  row.self = sumAt(run.self, nodes);
  row.baseTotal = sumAt(base?.total, outermost);
  row.baseSelf = sumAt(base?.self, nodes);
  return row;
}

/**
 * Makes the rows below a row. One more stands for the code that folding hides, so that they add up.
 * @param {import("#costs.js").Costs} costs
 * @param {Row} parent
 * @param {(node: number) => string | undefined} keyOf nodes with one key share a row; those with none are left out
 */
export function childRows(costs, parent, keyOf) {
  if (parent.shownAs) return [];
  const { shown, folded } = costs.children(parent.nodes);
  const rows = Array.from(groupBy(shown.sort(ascending), keyOf), ([key, nodes]) => scopeRow(costs, key, nodes));
  const rest = emptyRow("folded", parent.scope, folded.sort(ascending));
  rest.shownAs = { kind: "remainder", title: "folded library code" };
  rest.total = rest.self = sumAt(costs.run.own, folded);
  rest.baseTotal = rest.baseSelf = sumAt(costs.base?.own, folded);
  return rows.length > 0 && rest.total + rest.baseTotal > 0 ? [...rows, rest] : rows;
}

/**
 * @param {number} a
 * @param {number} b
 */
export const ascending = (a, b) => a - b;

/**
 * @template Key
 * @param {Iterable<number>} nodes
 * @param {(node: number) => Key | undefined} keyOf
 */
export function groupBy(nodes, keyOf) {
  /** @type {Map<Key, number[]>} */
  const groups = new Map();
  for (const node of nodes) {
    const key = keyOf(node);
    if (key === undefined) continue;
    const group = groups.get(key);
    if (group) group.push(node);
    else groups.set(key, [node]);
  }
  return groups;
}
