// What the source pane draws beside a file's text: costs by line, and the loops' extents.

/** @typedef {{total: number, self: number, node: number, end: number}} LineCost node is its costliest */
/** @typedef {{first: number, last: number, lane: number, scopes: number[]}} Bracket */

/**
 * Sums over all calling contexts. A line's total includes the calls that it makes, inlined or not.
 * @param {import("#costs.js").Costs} costs
 * @param {string} path
 */
export function lineCosts(costs, path) {
  const { program, run } = costs;
  const { scopes, nodes, strings } = program.data;
  const file = strings.indexOf(path);
  /** @type {Map<number, LineCost>} */
  const lines = new Map();
  for (let node = 1; node < program.size; node++) {
    const kind = program.kinds[node];
    const scope = kind === "inline" || kind === "line" ? nodes.scope[node] : nodes.site[node];
    const [files, numbers] = kind === "inline" ? [scopes.callFile, scopes.callLine] : [scopes.file, scopes.line];
    if (files[scope] !== file || numbers[scope] === 0 || run.total[node] === 0) continue;
    const line = lines.get(numbers[scope]) ?? { total: 0, self: 0, node, end: 0 };
    lines.set(numbers[scope], line);
    if (kind === "line") line.self += run.own[node];
    if (run.total[node] > run.total[line.node]) line.node = node;
    if (node >= line.end) {
      line.total += run.total[node];
      line.end = program.end[node];
    }
  }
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
