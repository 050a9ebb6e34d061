// One event's costs by node, and which nodes folding hides.
import { judge } from "#changes.js";
import { startsFrame, startsLoop } from "#program.js";

/** @typedef {import("#program.js").Program} Program */

/**
 * A run's costs by node: of the node alone, of its own code (see Program.ownNodes), and of its subtree.
 * @typedef {Record<"own" | "self" | "total", Float64Array>} RunCosts
 */

export class Costs {
  /** @type {Float64Array | undefined} */
  #work;
  #magnitude;

  /**
   * @param {Program} program
   * @param {number} eventIndex
   * @param {boolean} fold whether to hide the inlined calls that libraries make to libraries
   * @param {import("#data.js").Range | null} range the part of the run to take. It is compared with no base
   */
  constructor(program, eventIndex, fold, range) {
    this.program = program;
    this.eventIndex = eventIndex;
    this.fold = fold;
    this.event = program.data.events[eventIndex];
    this.range = range;
    const part = range && this.event.inTime && within(program, this.event.inTime, range);
    this.run = sumUp(program, part?.own ?? this.event.own);
    this.base = part ? null : this.event.baseOwn && sumUp(program, this.event.baseOwn);
    this.evidence = this.base && this.event.evidence;
    const { runs = [], moved } = this.evidence ?? {};
    const more = moved ? [moved, ...runs.flatMap(({ samples, repeats }) => [samples, ...repeats])] : [];
    /** All that is summed over nodes: the run's costs, and in a comparison the base's and the evidence. */
    this.layers = [this.run, ...(this.base ? [this.base] : []), ...more.map((byNode) => sumUp(program, byNode))];
    /** What shares are of. */
    this.total = part ? this.run.total[0] : this.event.whole;
    // A profile that is itself a difference has negative costs, which may cancel.
    this.#magnitude = this.run.own.some((cost) => cost < 0)
      ? sumUp(program, this.run.own.map(Math.abs)).total
      : this.run.total;
    this.samples = part?.samples ?? this.event.samples;
    this.spread = part ? part.spread : this.event.spread;
    /** The rows of the list of loops, and some lines. For the whole run they were summed before any pruning. */
    this.listed = part ? this.#sumListed() : this.event.listed;
    this.lines = part ? [] : this.event.lines;
    this.uneven = eventIndex === 0 && !part ? program.data.uneven : {};
    this.hidden = fold ? libraryInlines(program) : new Uint8Array(program.size);
    /** The nearest ancestor that is not hidden. */
    this.up = program.parent.slice();
    for (let node = 1; node < program.size; node++) {
      if (this.hidden[this.up[node]]) this.up[node] = this.up[this.up[node]];
    }
  }

  #sumListed() {
    const { listed, nodes } = this.program.data;
    const members = listed.map(() => /** @type {number[]} */ ([]));
    for (const [node, row] of nodes.listed.entries()) members[row].push(node);
    return listed.map(({ title }, row) =>
      this.figures(this.sum(title ? "own" : "total", members[row]), this.sum("own", members[row])),
    );
  }

  /**
   * Says how much a node matters: it is 0 only if neither run has any cost there.
   * @param {number} node
   */
  weight(node) {
    return Math.max(this.#magnitude[node], this.base?.total[node] ?? 0);
  }

  /**
   * Returns the inclusive cost of a node that is not spent in runtimes.
   * @param {number} node
   */
  work(node) {
    const { runtime } = this.program.data.nodes;
    this.#work ??= sumUp(
      this.program,
      this.run.own.map((cost, at) => (runtime[at] ? 0 : cost)),
    ).total;
    return (this.#work[0] > 0 ? this.#work : this.run.total)[node];
  }

  /** @param {number[]} nodes */
  heaviest(nodes) {
    return nodes.reduce((best, node) => (this.weight(node) > this.weight(best) ? node : best), nodes[0] ?? 0);
  }

  /**
   * Returns a node, or the one that folding shows in its place.
   * @param {number} node
   */
  shown(node) {
    return this.hidden[node] ? this.up[node] : node;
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

  /**
   * Sums one kind of cost over some nodes, in each layer.
   * @param {keyof RunCosts} kind
   * @param {number[]} nodes in preorder; recursion is counted once
   */
  sum(kind, nodes) {
    const counted = kind === "total" ? this.program.outermost(nodes) : nodes;
    return this.layers.map((layer) => counted.reduce((sum, node) => sum + layer[kind][node], 0));
  }

  /**
   * Makes a row's figures from its sums by layer.
   * @param {number[]} inclusive
   * @param {number[]} own
   * @returns {import("#data.js").Sums}
   */
  figures(inclusive, own) {
    const [[total, baseTotal = 0], [self, baseSelf = 0]] = [inclusive, own];
    return { total, self, baseTotal, baseSelf, totalChange: this.#change(inclusive), selfChange: this.#change(own) };
  }

  /** @param {number[]} byLayer */
  #change([now, base, moved, ...rest]) {
    if (!this.evidence) return undefined;
    const [a, b] = this.evidence.runs.map(({ period, repeats: { length } }, side) => {
      const [samples, ...repeats] = rest.splice(0, 1 + length);
      return { value: side === 0 ? now : base, samples, period, repeats };
    });
    return judge(a, b, moved, this.evidence.studentT);
  }
}

/**
 * Takes the costs of a range.
 * @param {Program} program
 * @param {import("#data.js").CostsInTime} costs
 * @param {import("#data.js").Range} range
 */
function within(program, costs, { first, end }) {
  const { samples, byMember } = costs;
  const own = new Float64Array(program.size);
  /** @type {import("#data.js").Spread} */
  const spread = { node: [], member: [], value: [] };
  costs.interval.forEach((interval, i) => {
    if (interval < first || interval >= end) return;
    own[costs.node[i]] += costs.value[i];
    if (costs.member[i] < 0) return;
    spread.node.push(costs.node[i]);
    spread.member.push(costs.member[i]);
    spread.value.push(costs.value[i]);
  });
  return { own, spread: byMember ? spread : null, samples: samples.slice(first, end).reduce((sum, n) => sum + n, 0) };
}

/**
 * @param {Program} program
 * @param {ArrayLike<number>} byNode
 * @returns {RunCosts}
 */
function sumUp({ size, parent, data }, byNode) {
  const { starts } = data.nodes;
  const own = Float64Array.from(byNode);
  const [total, self, outsideLoops] = [own.slice(), own.slice(), own.slice()];
  for (let node = size - 1; node > 0; node--) {
    total[parent[node]] += total[node];
    if (starts[node] < startsFrame) self[parent[node]] += self[node];
    if (starts[node] < startsLoop) outsideLoops[parent[node]] += outsideLoops[node];
    if (starts[node] === startsLoop) self[node] = outsideLoops[node];
  }
  return { own, self, total };
}

/**
 * Marks each inlined call from a library to a library, and its lines. The call that the user wrote stays.
 * @param {Program} program
 */
function libraryInlines({ data, kinds, parent, size }) {
  const hidden = new Uint8Array(size);
  for (let node = 1; node < size; node++) {
    if (kinds[node] === "inline") hidden[node] = data.scopes.wrapper[data.nodes.scope[node]];
    else if (kinds[node] === "line") hidden[node] = hidden[parent[node]];
  }
  return hidden;
}
