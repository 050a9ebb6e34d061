// What the source pane draws beside a file's text: costs by line, and the loops' extents.
import { groupBy } from "#rows.js";

/** @typedef {{total: number, self: number}} LineCost */
/** @typedef {{first: number, last: number, lane: number, scopes: number[]}} Bracket */

/**
 * Sums over all calling contexts. A line's total includes the calls that it makes, inlined or not.
 * @param {import("#costs.js").Costs} costs
 * @param {string} path
 */
export function lineCosts(costs, path) {
  const { program } = costs;
  const file = program.data.strings.indexOf(path);
  const byLine = groupBy(program.kinds.keys(), (node) => {
    const at = program.lineOf(node);
    return at[0] === file && at[1] > 0 && costs.run.total[node] !== 0 ? at[1] : undefined;
  });
  /** @type {Map<number, LineCost>} */
  const lines = new Map();
  for (const [line, nodes] of byLine) {
    const code = nodes.filter((node) => program.kinds[node] === "line");
    lines.set(line, { total: costs.sum("total", nodes)[0], self: costs.sum("own", code)[0] });
  }
  for (const exact of costs.lines) if (exact.file === file) lines.set(exact.line, exact);
  return lines;
}

/**
 * Returns a bracket for each line that starts loops. Brackets that overlap get different lanes, outermost first.
 * @param {import("#program.js").Program} program
 * @param {string} path
 */
export function loopBrackets(program, path) {
  const { scopes, strings } = program.data;
  const file = strings.indexOf(path);
  /** @type {Map<number, Bracket>} */
  const byLine = new Map();
  scopes.line.forEach((first, scope) => {
    if (scopes.file[scope] !== file || first === 0 || strings[scopes.kind[scope]] !== "loop") return;
    if (scopes.baseOnly[scope]) return;
    const bracket = byLine.get(first) ?? { first, last: first, lane: 0, scopes: [] };
    bracket.last = Math.max(bracket.last, scopes.lastLine[scope]);
    bracket.scopes.push(scope);
    byLine.set(first, bracket);
  });
  const brackets = [...byLine.values()].sort((a, b) => a.first - b.first);
  /** @type {number[]} the last line that each lane is taken for */
  const lanes = [];
  for (const bracket of brackets) {
    bracket.lane = lanes.findLastIndex((last) => last >= bracket.first) + 1;
    lanes.splice(bracket.lane, Number.POSITIVE_INFINITY, bracket.last);
  }
  return brackets;
}

/**
 * Returns the scope of one of a bracket's loops.
 * @param {import("#costs.js").Costs} costs
 * @param {Bracket} bracket
 */
export function costliestLoop(costs, { scopes }) {
  const { scope } = costs.program.data.nodes;
  return scope[costs.heaviest(costs.program.nodesWhere((at) => scopes.includes(scope[at])))] || scopes[0];
}
