// Finds scopes by a part of their name or place, in any letter case.
import { groupBy } from "#rows.js";

export class Search {
  /** @type {Map<number, boolean>} */
  #known = new Map();

  /**
   * @param {import("#program.js").Program} program
   * @param {string} query not empty
   */
  constructor(program, query) {
    this.program = program;
    this.query = query.toLowerCase();
    /** By index into the page's strings, so that each is searched once. */
    this.inString = program.data.strings.map((text) => text.toLowerCase().includes(this.query));
  }

  /**
   * A file's name would match each of its lines, so lines match only a query that has a line number.
   * @param {number} id
   */
  matches(id) {
    const { scopes, strings } = this.program.data;
    const kind = strings[scopes.kind[id]];
    if (id === 0) return false;
    if (kind === "line" && !/:\d/.test(this.query)) return false;
    if (kind === "line" || kind === "loop") {
      const known = this.#known.get(id) ?? this.program.scope(id).title.toLowerCase().includes(this.query);
      this.#known.set(id, known);
      if (known) return true;
    }
    return [scopes.name, scopes.fullName, scopes.label].some((column) => this.inString[column[id]]);
  }

  /**
   * In the list of loops, a loop also matches by its vector width and by the functions around it.
   * @param {import("#rows.js").Row} row
   */
  matchesListed(row) {
    if (row.shownAs) return row.shownAs.title.toLowerCase().includes(this.query);
    const around = this.program.around(row.scope).filter((scope) => scope.kind !== "loop");
    return (
      this.matches(row.scope) ||
      this.inString[this.program.data.scopes.vector[row.scope]] ||
      around.some((scope) => this.matches(scope.id))
    );
  }

  /**
   * Returns the nodes to visit, costliest first, and how many more folding hides.
   * @param {import("#costs.js").Costs} costs
   * @param {boolean} oncePerScope
   */
  find(costs, oncePerScope) {
    const all = this.program.nodesWhere((scope) => this.matches(scope)).filter((node) => costs.weight(node) > 0);
    const shown = all.filter((node) => !costs.hidden[node]).sort((a, b) => costs.weight(b) - costs.weight(a));
    const byScope = () => groupBy(shown, (node) => this.program.data.nodes.scope[node]).values();
    return {
      nodes: oncePerScope ? Array.from(byScope(), (nodes) => nodes[0]) : shown,
      folded: all.length - shown.length,
    };
  }
}
