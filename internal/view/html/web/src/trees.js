// The views that follow the tree from callers to callees: top-down, flat and the flame graph.
import { groupBy, scopeRow, treeRows } from "#rows.js";
import { parseKey } from "#subjects.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").View} View */

/**
 * Makes the part of a view that finds rows.
 * @param {Costs} costs
 * @param {(node: number, key: string) => number} shownFor the node whose row has a node's cost
 * @param {(node: number) => string} keyOf
 * @param {(node: number) => boolean} isTop
 * @returns {View["route"]}
 */
function router(costs, shownFor, keyOf, isTop) {
  return (node, key) => {
    const keys = [];
    for (let at = shownFor(node, key); at !== 0; at = isTop(at) ? 0 : costs.up[at]) keys.push(keyOf(at));
    if (key === "folded" && node !== 0) keys.unshift(key);
    return keys.reverse();
  };
}

/**
 * @param {Costs} costs
 * @param {number} node
 */
function contextKey({ program }, node) {
  const { scope, site } = program.data.nodes;
  return site[node] ? `${scope[node]}-${site[node]}` : String(scope[node]);
}

/**
 * Every scope in its calling context.
 * @param {Costs} costs
 * @returns {View}
 */
export function topDown(costs) {
  const keyOf = (/** @type {number} */ node) => contextKey(costs, node);
  const identify = (/** @type {number} */ node) => costs.shown(node);
  return { top: () => treeRows(costs, [0], keyOf), identify, route: router(costs, identify, keyOf, () => false) };
}

/**
 * The top-down tree without its lines.
 * @param {Costs} costs
 * @returns {View}
 */
export function flameGraph(costs) {
  const { kinds } = costs.program;
  const keyOf = (/** @type {number} */ node) => contextKey(costs, node);
  const identify = (/** @type {number} */ node) => (kinds[node] === "line" ? costs.up[node] : costs.shown(node));
  const route = router(costs, identify, keyOf, () => false);
  return {
    top: () => treeRows(costs, [0], (node) => (kinds[node] === "line" ? undefined : keyOf(node))),
    identify,
    route: (node) => route(node, ""),
  };
}

/**
 * Each procedure once, whoever called it, with its inlined calls, loops and lines.
 * @param {Costs} costs
 * @returns {View}
 */
export function flat(costs) {
  const { frameOf, data } = costs.program;
  const { scope } = data.nodes;
  const keyOf = (/** @type {number} */ node) => String(scope[node]);
  const isFrame = (/** @type {number} */ node) => frameOf[node] === node;
  // The call that a line makes has no row here, and lies in the scope around that line.
  const shownFor = (/** @type {number} */ node, /** @type {string} */ key) =>
    isFrame(node) && parseKey(key).type === "line" ? costs.up[node] : costs.shown(node);
  return {
    top() {
      const frames = costs.program.nodesWhere((node) => node > 0 && isFrame(node) && costs.weight(node) > 0);
      return Array.from(groupBy(frames, keyOf), ([key, nodes]) => ({
        ...scopeRow(costs, key, scope[nodes[0]], nodes),
        below: () => treeRows(costs, nodes, (node) => (isFrame(node) ? undefined : keyOf(node))),
      }));
    },
    identify: (node, key) => scope[shownFor(node, key)],
    route: router(costs, shownFor, keyOf, isFrame),
  };
}
