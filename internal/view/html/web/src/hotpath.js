// The hot path, by the rule of HotPath in internal/costs/table. The browser tests hold the two to the same answers.

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").Row} Row */

/** A child below this share of the start's cost, and below half of its parent's, is not worth a step. */
const small = 0.05;

/**
 * Follows the costliest child until a step's own code costs more, or its cost scatters into small parts.
 * @template Step
 * @param {Step} start
 * @param {(step: Step) => Step[]} childrenOf
 * @param {(step: Step) => number} cost
 */
function follow(start, childrenOf, cost) {
  for (let step = start; ; ) {
    const children = childrenOf(step);
    if (children.length === 0) return step;
    const next = children.reduce((a, b) => (cost(b) > cost(a) ? b : a));
    const own = children.reduce((left, child) => left - cost(child), cost(step));
    const ends = cost(next) <= own || cost(next) < Math.min(small * cost(start), cost(step) / 2);
    if (cost(next) <= 0 || (ends && step !== start)) return step;
    step = next;
  }
}

/**
 * Returns the node in which the hot path from a node ends. Time in runtimes does not steer it, or it would end in
 * a barrier.
 * @param {Costs} costs
 * @param {number} start
 */
export function hotNode(costs, start) {
  const childrenOf = (/** @type {number} */ node) => {
    const { shown, folded } = costs.children([node]);
    return [...shown, ...folded.filter((at) => costs.program.kinds[at] === "line")].sort((a, b) => a - b);
  };
  return follow(start, childrenOf, (node) => (costs.work(start) > 0 ? costs.work(node) : costs.run.total[node]));
}

/**
 * Returns the row in which the hot path ends, in a view whose rows sum over contexts.
 * @param {import("#outline.js").Outline} outline
 * @param {Row} start
 * @param {"self" | "total"} measure
 */
export function hotRow(outline, start, measure) {
  return follow(
    start,
    (row) => outline.children(row).filter((child) => !child.shownAs),
    (row) => row[measure],
  );
}
