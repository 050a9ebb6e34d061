// One event's costs by node, and which nodes folding hides.

export class Costs {
  /** @type {Float64Array | undefined} */
  #work;

  /**
   * @param {import("#program.js").Program} program
   * @param {number} eventIndex
   * @param {boolean} fold whether to hide the inlined calls that libraries make to libraries
   */
  constructor(program, eventIndex, fold) {
    this.program = program;
    this.eventIndex = eventIndex;
    this.event = program.data.events[eventIndex];
    this.run = { ...this.event.costs, total: totals(program, this.event.costs.own) };
    this.base = this.event.base && { ...this.event.base, total: totals(program, this.event.base.own) };
    this.total = this.run.total[0];
    this.hidden = fold ? libraryInlines(program) : new Uint8Array(program.size);
    /** The nearest ancestor that is not hidden. */
    this.up = program.parent.slice();
    for (let node = 1; node < program.size; node++) {
      if (this.hidden[this.up[node]]) this.up[node] = this.up[this.up[node]];
    }
  }

  /**
   * Says how much a node matters: it is 0 only if neither run has any cost there.
   * @param {number} node
   */
  weight(node) {
    return Math.max(this.run.total[node], this.base?.total[node] ?? 0);
  }

  /**
   * Returns the inclusive cost of a node that is not spent in runtimes.
   * @param {number} node
   */
  work(node) {
    const { runtime } = this.program.data.nodes;
    this.#work ??= totals(
      this.program,
      this.run.own.map((cost, at) => (runtime[at] ? 0 : cost)),
    );
    return (this.#work[0] > 0 ? this.#work : this.run.total)[node];
  }

  /** @param {number[]} nodes */
  heaviest(nodes) {
    return nodes.reduce((best, node) => (this.weight(node) > this.weight(best) ? node : best), nodes[0] ?? 0);
  }

  /**
   * Returns the children that have a cost, with those of hidden nodes in their place, and those hidden nodes.
   * @param {number[]} parents
   */
  children(parents) {
    const { end } = this.program;
    /** @type {{shown: number[], folded: number[]}} */
    const found = { shown: [], folded: [] };
    for (const parent of parents) {
      for (let node = parent + 1; node < end[parent]; node = this.hidden[node] ? node + 1 : end[node]) {
        if (this.weight(node) > 0) (this.hidden[node] ? found.folded : found.shown).push(node);
      }
    }
    return found;
  }
}

/**
 * @param {import("#program.js").Program} program
 * @param {number[]} own
 */
function totals(program, own) {
  const total = Float64Array.from(own);
  for (let node = program.size - 1; node > 0; node--) total[program.parent[node]] += total[node];
  return total;
}

/**
 * Marks each inlined call from a library to a library, and its lines. The call that the user wrote stays.
 * @param {import("#program.js").Program} program
 */
function libraryInlines({ data, kinds, parent, size }) {
  const hidden = new Uint8Array(size);
  for (let node = 1; node < size; node++) {
    if (kinds[node] === "inline") hidden[node] = data.scopes.wrapper[data.nodes.scope[node]];
    else if (kinds[node] === "line") hidden[node] = hidden[parent[node]];
  }
  return hidden;
}
