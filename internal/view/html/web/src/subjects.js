// What the reader can select: a loop, a function, a source line or a group of code, in all its contexts.
// A subject is the same in every view. A key names it, in rows and in the URL.
import { place } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#program.js").Program} Program */
/** @typedef {import("#data.js").Sums} Sums */

/**
 * @typedef {object} Subject
 * @property {string} key
 * @property {number[]} nodes its contexts that have a cost, in preorder. A line's include the calls that it makes
 * @property {"total" | "own"} inclusive which cost of those nodes is its inclusive cost
 * @property {(nodes: number[]) => number[]} ownNodes what makes up the own cost of some of its contexts
 */

/**
 * Names a function in all its copies, inlined or not, a source line, or else just that scope.
 * @param {Program} program
 * @param {number} id
 */
export function scopeKey({ data: { scopes, strings } }, id) {
  const kind = strings[scopes.kind[id]];
  if (kind === "line" && scopes.line[id] > 0 && !scopes.baseOnly[id]) return lineKey(scopes.file[id], scopes.line[id]);
  return `scope-${scopes.same[id] || id}`;
}

/**
 * @param {number} file an index into the strings
 * @param {number} line
 */
export const lineKey = (file, line) => `line-${file}-${line}`;

/**
 * Names a row of the list of loops.
 * @param {Program} program
 * @param {number} index
 */
export function listedKey(program, index) {
  const { scope, title } = program.data.listed[index];
  return title ? `group-${index}` : scopeKey(program, scope);
}

/**
 * Names what a row of another list stands for.
 * @param {Program} program
 * @param {{scope: number, title?: string}} row
 * @returns {string} empty for a group of code that the list of loops does not have
 */
export function keyOfRow(program, { scope, title }) {
  if (!title) return scopeKey(program, scope);
  const index = program.data.listed.findIndex((row) => row.title === title);
  return index < 0 ? "" : listedKey(program, index);
}

/** @param {string} key */
export function parseKey(key) {
  const [type, id, line] = key.split("-");
  return { type, id: Number(id), line: Number(line) };
}

/**
 * Says whether a key from a URL names something in this page.
 * @param {Program} program
 * @param {string} key
 */
export function isKey({ data }, key) {
  const { type, id } = parseKey(key);
  if (!/^(scope-\d+|line-\d+-\d+|group-\d+|folded)$/.test(key)) return false;
  return (
    type === "folded" ||
    id < (type === "scope" ? data.scopes.kind : type === "line" ? data.strings : data.listed).length
  );
}

/**
 * Describes a subject that is not a scope.
 * @param {Program} program
 * @param {string} key
 * @returns {{kind: string, title: string, file?: string, line?: number} | undefined}
 */
export function describeKey({ data: { strings, listed } }, key) {
  const { type, id, line } = parseKey(key);
  if (type === "line") return { kind: "line", title: place({ file: strings[id], line }), file: strings[id], line };
  if (type === "group") return { kind: listed[id].kind, title: listed[id].title ?? "" };
  return type === "folded" ? { kind: "remainder", title: "folded library code" } : undefined;
}

/**
 * @param {Costs} costs
 * @param {string} key
 * @returns {Subject}
 */
export function subjectOf(costs, key) {
  const { program, run, base } = costs;
  const { scopes, nodes } = program.data;
  const { type, id, line } = parseKey(key);
  const where = (/** @type {(node: number) => boolean} */ accept) =>
    program.nodesWhere((node) => costs.weight(node) > 0 && accept(node));
  if (type === "scope") {
    const contexts = where((node) => nodes.scope[node] === id || (id > 0 && scopes.same[nodes.scope[node]] === id));
    return { key, nodes: contexts, inclusive: "total", ownNodes: (some) => program.ownNodes(some) };
  }
  if (type === "line") {
    const contexts = where((node) => {
      const at = program.lineOf(node);
      return at[0] === id && at[1] === line;
    });
    return {
      key,
      nodes: contexts,
      inclusive: "total",
      ownNodes: (some) => some.filter((n) => program.kinds[n] === "line"),
    };
  }
  const isMember = (/** @type {number} */ node) =>
    type === "folded" ? costs.hidden[node] === 1 : nodes.listed[node] === id;
  const members = where((node) => Boolean(run.own[node] || base?.own[node]) && isMember(node));
  return { key, nodes: members, inclusive: "own", ownNodes: (some) => some };
}

/**
 * Sums some of a subject's contexts.
 * @param {Costs} costs
 * @param {Subject} subject
 * @param {number[]} nodes in preorder
 */
export function sumContexts(costs, subject, nodes) {
  return costs.figures(costs.sum(subject.inclusive, nodes), costs.sum("own", subject.ownNodes(nodes)));
}

/**
 * Sums all of a subject, and gives the nodes that have its own and its inclusive cost.
 * What was summed before the page was pruned is exact, and is taken first.
 * @param {Costs} costs
 * @param {Subject} subject
 * @returns {{sums: Sums, own: number[], inclusive: number[]}}
 */
export function sumSubject(costs, subject) {
  const { program } = costs;
  const { listed, runtime } = program.data.nodes;
  const { key, nodes } = subject;
  // The list gives a runtime the cost of the loops that it calls, so their rows there are not the whole.
  const isSplit = subject.inclusive === "total" && nodes.some((node) => runtime[node]);
  const row = isSplit ? -1 : costs.listed.findIndex((_, index) => listedKey(program, index) === key);
  if (row >= 0) {
    // In a comparison, a loop's row also has what the other build made of the same source.
    const own = program.nodesWhere((node) => listed[node] === row);
    return { sums: costs.listed[row], own, inclusive: own };
  }
  const exact = costs.lines.find(({ file, line }) => lineKey(file, line) === key);
  return { sums: exact ?? sumContexts(costs, subject, nodes), own: subject.ownNodes(nodes), inclusive: nodes };
}
