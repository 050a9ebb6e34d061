// The bottom-up view: each loop and function, and below it the loops and callers that lead to it.
import { ascending } from "#program.js";
import { groupBy, groupRow, scopeRow } from "#rows.js";
import { describeKey, scopeKey, subjectOf, sumContexts } from "#subjects.js";

/** @typedef {import("#rows.js").Row} Row */

/** @typedef {{from: number, at: number}} Climb a context of a top row, and the caller that has been reached */
/** @typedef {(contexts: number[]) => import("#data.js").Sums} Measure */

/**
 * A sample is the own cost of one top row: the innermost loop of its frame, or else its innermost function.
 * A line or a group of code gets a row while it is selected.
 * @param {import("#costs.js").Costs} costs
 * @returns {import("#rows.js").View}
 */
export function bottomUp(costs) {
  const { program, up } = costs;
  const { kinds, loopOf } = program;
  const { scope } = program.data.nodes;
  const keyOf = (/** @type {number} */ node) => scopeKey(program, scope[node]);
  const spotOf = (/** @type {number} */ node) =>
    loopOf[node] || (kinds[node] === "line" ? up[node] : costs.shown(node));

  const ownBySpot = costs.layers.map((layer) => {
    const own = new Float64Array(program.size);
    layer.own.forEach((cost, node) => {
      own[spotOf(node)] += cost;
    });
    return own;
  });
  /** @type {Measure} */
  const measureSpots = (spots) =>
    costs.figures(
      costs.sum("total", spots),
      ownBySpot.map((own) => spots.reduce((sum, spot) => sum + own[spot], 0)),
    );

  /**
   * @param {Climb[]} climbs
   * @param {Measure} measure
   * @returns {Row[]}
   */
  const rowsOf = (climbs, measure) =>
    Array.from(
      groupBy(climbs, ({ at }) => (at === 0 ? undefined : keyOf(at))),
      ([key, group]) => {
        const nodes = [...new Set(group.map(({ at }) => at))].sort(ascending);
        const figures = measure(group.map(({ from }) => from));
        return { ...scopeRow(costs, key, scope[nodes[0]], nodes, figures), below: () => callers(group, measure) };
      },
    );
  const callers = (/** @type {Climb[]} */ climbs, /** @type {Measure} */ measure) =>
    rowsOf(
      climbs.map(({ from, at }) => ({ from, at: up[at] })),
      measure,
    );
  const start = (/** @type {number[]} */ nodes) => nodes.map((node) => ({ from: node, at: node }));

  const isListed = (/** @type {number} */ node) =>
    costs.weight(node) > 0 && (kinds[node] === "inline" ? !costs.hidden[node] : spotOf(node) === node);
  return {
    top: () => rowsOf(start(program.nodesWhere(isListed)), measureSpots),
    identify: (_, key) => key,
    route: (_, key) => [key],
    extra(key) {
      const subject = subjectOf(costs, key);
      const { nodes } = subject;
      if (nodes.length === 0 || nodes[0] === 0) return undefined;
      /** @type {Measure} */
      const measure = (contexts) => sumContexts(costs, subject, contexts);
      const row = describeKey(program, key)
        ? groupRow(costs, key, nodes, measure(nodes))
        : scopeRow(costs, key, scope[nodes[0]], nodes, measure(nodes));
      return { ...row, below: () => callers(start(nodes), measure) };
    },
  };
}
