// The four ways of arranging nodes into rows.
import { isFrame } from "#program.js";
import { ascending, childRows, emptyRow, groupBy, scopeRow, sumAt } from "#rows.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").View} View */

/**
 * Returns a node and its ancestors below the root, outermost first, without the hidden ones.
 * @param {Costs} costs
 * @param {number} node
 */
function ancestry(costs, node) {
  const chain = [];
  for (let at = costs.hidden[node] ? costs.up[node] : node; at !== 0; at = costs.up[at]) chain.push(at);
  return chain.reverse();
}

/**
 * The loops by their own cost. The rows were summed before any pruning, so they are exact.
 * @param {Costs} costs
 * @returns {View}
 */
export function hotLoops(costs) {
  const { program, event } = costs;
  const scopeOf = program.data.nodes.scope;
  return {
    children(row) {
      if (row.depth >= 0) return [];
      const { strings, nodes } = program.data;
      const listed = new Set(event.hot.map((hot) => hot.scope));
      const byScope = groupBy(scopeOf.keys(), (node) => (listed.has(scopeOf[node]) ? scopeOf[node] : undefined));
      const byRuntime = groupBy(scopeOf.keys(), (node) =>
        nodes.runtime[node] ? `${strings[nodes.runtime[node]]} runtime` : undefined,
      );
      return event.hot.map(({ scope, kind, title, ...sums }) =>
        title
          ? {
              ...emptyRow(title.replace(/\W+/g, "-"), 0, byRuntime.get(title) ?? []),
              ...sums,
              shownAs: { kind, title },
            }
          : { ...emptyRow(String(scope), scope, byScope.get(scope) ?? []), ...sums },
      );
    },
    route(node) {
      const loop = ancestry(costs, node).findLast((at) => program.kinds[at] === "loop");
      return loop ? [String(scopeOf[loop])] : [];
    },
  };
}

/**
 * Every scope in its calling context.
 * @param {Costs} costs
 * @returns {View}
 */
export function topDown(costs) {
  const { scope, site } = costs.program.data.nodes;
  const keyOf = (/** @type {number} */ node) => (site[node] ? `${scope[node]}-${site[node]}` : String(scope[node]));
  return {
    children: (row) =>
      childRows(costs, row, keyOf).map((child) => Object.assign(child, { site: site[child.nodes[0]] })),
    route: (node) => ancestry(costs, node).map(keyOf),
  };
}

/**
 * Each procedure once, whoever called it, with its inlined calls, loops and lines.
 * @param {Costs} costs
 * @returns {View}
 */
export function flat(costs) {
  const { kinds, data } = costs.program;
  const keyOf = (/** @type {number} */ node) => String(data.nodes.scope[node]);
  function procedures() {
    const frames = groupBy(kinds.keys(), (node) =>
      isFrame(kinds[node]) && costs.weight(node) ? keyOf(node) : undefined,
    );
    const rows = Array.from(frames, ([key, nodes]) => scopeRow(costs, key, nodes));
    if (data.pruned === 0) return rows;
    const rest = emptyRow("pruned", 0, []);
    rest.shownAs = { kind: "remainder", title: "pruned calls" };
    rest.total = rest.self = rows.reduce((left, row) => left - row.self, costs.total);
    rest.baseTotal = rest.baseSelf = rows.reduce((left, row) => left - row.baseSelf, costs.base?.total[0] ?? 0);
    return Math.max(rest.self, rest.baseSelf) > costs.weight(0) * 1e-9 ? [...rows, rest] : rows;
  }
  return {
    children: (row) =>
      row.depth < 0 ? procedures() : childRows(costs, row, (node) => (isFrame(kinds[node]) ? undefined : keyOf(node))),
    route(node) {
      const chain = ancestry(costs, node);
      return chain.slice(chain.findLastIndex((at) => isFrame(kinds[at]))).map(keyOf);
    },
  };
}

/**
 * The hot spots, and below each the loops and callers that lead to it. A hot spot is a loop, or the code
 * outside loops of all copies of a function.
 * @param {Costs} costs
 * @returns {View}
 */
export function bottomUp(costs) {
  const { program, run, base, up } = costs;
  const { scopes, nodes } = program.data;
  const keyOf = (/** @type {number} */ node) => String(scopes.same[nodes.scope[node]] || nodes.scope[node]);

  /** By node: the innermost loop of its frame at or around it, or 0. */
  const loopOf = new Int32Array(program.size);
  program.kinds.forEach((kind, node) => {
    if (kind === "loop") loopOf[node] = node;
    else if (kind === "line" || kind === "inline") loopOf[node] = loopOf[program.parent[node]];
  });
  const spotOf = (/** @type {number} */ node) =>
    loopOf[node] || (costs.hidden[node] || program.kinds[node] === "line" ? up[node] : node);

  /** @param {Map<number, number[]>} origins */
  const rowsOf = (origins) =>
    Array.from(groupBy([...origins.keys()].sort(ascending), keyOf), ([key, nodes]) => {
      const row = emptyRow(key, program.data.nodes.scope[nodes[0]], nodes);
      row.origins = new Map(nodes.map((node) => [node, origins.get(node) ?? []]));
      const sources = [...row.origins.values()].flat();
      row.self = sumAt(run.own, sources);
      row.baseSelf = sumAt(base?.own, sources);
      return row;
    });

  return {
    children(row) {
      if (row.depth < 0) {
        return rowsOf(groupBy(run.own.keys(), (node) => (run.own[node] || base?.own[node] ? spotOf(node) : undefined)));
      }
      const callers = groupBy(row.nodes, (node) => up[node] || undefined);
      for (const [caller, nodes] of callers)
        callers.set(
          caller,
          nodes.flatMap((node) => row.origins?.get(node) ?? []),
        );
      return rowsOf(callers);
    },
    route: (node) => [keyOf(spotOf(node))],
  };
}
