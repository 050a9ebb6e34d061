// The opening view: loops by their own cost. The rows for all other code open into what they are made of.
import { ascending } from "#program.js";
import { groupBy, groupRow, ownSums, scopeRow } from "#rows.js";
import { listedKey, parseKey, scopeKey } from "#subjects.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").Row} Row */

/**
 * @param {Costs} costs
 * @returns {import("#rows.js").View}
 */
export function hotLoops(costs) {
  const { program } = costs;
  const { frameOf, loopOf, parent, kinds } = program;
  const { scope, runtime, listed } = program.data.nodes;

  /** The innermost function around a node that is not a runtime's. */
  function callerOutsideRuntime(/** @type {number} */ node) {
    let at = node;
    while (at !== 0 && (runtime[at] || costs.hidden[at] || kinds[at] === "loop")) at = parent[at];
    return at;
  }
  /** @type {Record<string, Level[] | undefined>} */
  const levels = {
    outside: [(node) => frameOf[node], (node) => (kinds[node] === "line" ? node : 0)],
    runtime: [(node) => frameOf[node], callerOutsideRuntime],
  };

  /** @type {import("#rows.js").View["identify"]} */
  function identify(node, key) {
    const { type } = parseKey(key);
    if (node === 0 || (type !== "line" && type !== "scope")) return key;
    if (type === "line") return listedKey(program, listed[frameOf[node] === node ? parent[node] : node]);
    // A function that holds loops is in no one row.
    return loopOf[node] || runtime[node] || kinds[node] === "unknown" ? listedKey(program, listed[node]) : undefined;
  }

  return {
    top() {
      const members = groupBy(kinds.keys(), (node) => (costs.weight(node) > 0 ? listed[node] : undefined));
      const rows = program.data.listed.map((row, index) => {
        const [key, figures, nodes] = [listedKey(program, index), costs.listed[index], members.get(index) ?? []];
        if (!row.title) {
          return scopeRow(
            costs,
            key,
            row.scope,
            nodes.filter((node) => scope[node] === row.scope),
            figures,
          );
        }
        const costly = nodes.filter((node) => costs.run.own[node] || costs.base?.own[node]);
        return { ...groupRow(costs, key, costly, figures), below: () => parts(costs, costly, levels[row.kind] ?? []) };
      });
      return rows.filter(({ total, baseTotal }) => total !== 0 || baseTotal !== 0);
    },
    identify,
    route: (node, key) => [String(identify(node, key))],
  };
}

/** @typedef {(node: number) => number} Level gives the node whose row takes a node's cost, or 0 for none */

/**
 * Divides the own cost of some nodes among rows, level by level.
 * @param {Costs} costs
 * @param {number[]} nodes
 * @param {Level[]} levels
 * @returns {Row[]}
 */
function parts(costs, nodes, [level, ...deeper]) {
  if (!level) return [];
  const { program } = costs;
  const { scope } = program.data.nodes;
  const groups = groupBy(nodes, (node) => (level(node) ? scopeKey(program, scope[level(node)]) : undefined));
  return Array.from(groups, ([key, group]) => {
    const holders = [...new Set(group.map(level))].sort(ascending);
    return {
      ...scopeRow(costs, key, scope[holders[0]], holders, ownSums(costs, group)),
      below: () => parts(costs, group, deeper),
    };
  });
}
