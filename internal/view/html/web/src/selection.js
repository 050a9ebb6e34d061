// The selected subject, and where it stands in one view.
import { costliestLoop, loopBrackets } from "#lines.js";
import { groupBy } from "#rows.js";
import { describeKey, parseKey, subjectOf, sumSubject } from "#subjects.js";

/** @typedef {import("#rows.js").Row} Row */

/**
 * The part of a subject that one row of the view has.
 * @typedef {{nodes: number[], total: number, baseTotal: number}} Context
 */

export class Selection {
  /**
   * @param {import("#costs.js").Costs} costs
   * @param {import("#outline.js").Outline} outline
   * @param {string} key the subject's
   * @param {number} [node] which context to take; the costliest, if the subject has no such node
   * @param {Row} [row] the row that the reader chose
   */
  constructor(costs, outline, key, node = -1, row) {
    const { program } = costs;
    const { view } = outline;
    this.subject = subjectOf(costs, key);
    this.whole = sumSubject(costs, this.subject);
    this.sums = this.whole.sums;

    /** @type {Context[]} costliest first */
    this.contexts = Array.from(groupBy(this.subject.nodes, (at) => view.identify(at, key)).values(), (nodes) => {
      const [total, baseTotal = 0] = costs.sum(this.subject.inclusive, nodes);
      return { nodes, total, baseTotal };
    }).sort((a, b) => b.total - a.total || b.baseTotal - a.baseTotal);
    this.index = Math.max(
      0,
      this.contexts.findIndex(({ nodes }) => nodes.includes(node)),
    );
    const candidates = this.contexts[this.index]?.nodes ?? this.subject.nodes;
    /** The context that goes along to the next view; 0 if the subject has no cost. */
    this.node = candidates.includes(node) ? node : costs.heaviest(candidates);

    const rowOfContext = outline.follow(view.route(this.node, key));
    /** The outline's root stands for no row. */
    this.row = row ?? rowOfContext;
    /** A caller in the bottom-up view, say, has a part of its subject's cost that is no context. */
    this.isPart = this.row !== rowOfContext;
    /** The row is another subject's, which holds this one or is called by it. */
    this.isNear = this.row.subject !== key;

    const { type, id } = parseKey(key);
    /** The copy of the subject in the chosen context. */
    this.scope = program.scope(this.node || type !== "scope" ? program.data.nodes.scope[this.node] : id);
    const other = describeKey(program, key);
    /** Its name and place, as a scope has them. */
    this.shownAs = other ? { ...program.scope(0), ...other } : this.scope;
    const inner = this.shownAs.kind === "line" ? program.data.nodes.scope[program.parent[this.node]] : this.scope.id;
    /** The scopes at and around its code, or around the call that a line makes, innermost first. */
    this.around = this.subject.inclusive === "own" ? [] : program.around(inner);
    this.loop = this.around.find(({ kind }) => kind === "loop") ?? this.#loopAroundLine(costs);
  }

  /**
   * A line with no cost has no context, so it takes the loop that the source has around it.
   * @param {import("#costs.js").Costs} costs
   */
  #loopAroundLine(costs) {
    const { program } = costs;
    const { kind, file, line } = this.shownAs;
    if (kind !== "line" || this.node !== 0) return undefined;
    const bracket = loopBrackets(program, file).findLast(({ first, last }) => first <= line && line <= last);
    return bracket && program.scope(costliestLoop(costs, bracket));
  }
}
