// The scopes and the shape of the calling-context tree: all that does not depend on the event.
import { place } from "#format.js";

/**
 * @typedef {object} Scope
 * @property {number} id
 * @property {string} kind root, procedure, inline, loop, line, marker, unknown or remainder
 * @property {number} parent the scope around it in its procedure; 0 for a frame
 * @property {string} title
 * @property {string} fullName
 * @property {string} module
 * @property {string} file
 * @property {number} line
 * @property {number} lastLine of a loop
 * @property {{file: string, line: number}} call the site of an inlined call
 * @property {string} label of a library's loop: the user's nearest frame
 * @property {string} vector
 * @property {string} tag a runtime's name, why the scope is unknown, or that only the base run has it
 * @property {boolean} baseOnly its place is then one in the base run's source
 * @property {import("#data.js").Version[]} versions
 * @property {import("#data.js").Diagnosis | undefined} diagnosis
 */

/** What a node starts, as in ../../prune.go. A loop's own cost ends at either, and a function's at a frame. */
export const startsLoop = 1;
export const startsFrame = 2;

/**
 * @param {number} a
 * @param {number} b
 */
export const ascending = (a, b) => a - b;

export class Program {
  /** @type {Map<number, Scope>} */
  #scopes = new Map();

  /** @param {import("#data.js").Data} data */
  constructor(data) {
    const { depth, scope, starts } = data.nodes;
    this.data = data;
    this.size = depth.length;
    this.parent = new Int32Array(this.size);
    /** A node's subtree is the nodes from it up to its end. */
    this.end = new Int32Array(this.size).fill(this.size);
    this.kinds = scope.map((id) => data.strings[data.scopes.kind[id]]);
    /** By node: the frame at or around it, and the innermost loop of that frame at or around it, or 0. */
    this.frameOf = new Int32Array(this.size);
    this.loopOf = new Int32Array(this.size);
    /** @type {number[]} */
    const open = [];
    for (let node = 0; node < this.size; node++) {
      for (const closed of open.splice(depth[node])) this.end[closed] = node;
      this.parent[node] = open.at(-1) ?? 0;
      open.push(node);
      const parent = this.parent[node];
      this.frameOf[node] = starts[node] === startsFrame ? node : this.frameOf[parent];
      this.loopOf[node] = this.kinds[node] === "loop" ? node : starts[node] ? 0 : this.loopOf[parent];
    }
  }

  /** @param {number} id */
  scope(id) {
    const scope = this.#scopes.get(id) ?? this.#describe(id);
    this.#scopes.set(id, scope);
    return scope;
  }

  /**
   * @param {number} id
   * @returns {Scope}
   */
  #describe(id) {
    const { scopes, strings, versions, diagnoses } = this.data;
    const text = (/** @type {number[]} */ column) => strings[column[id]];
    const kind = text(scopes.kind);
    const position = { file: text(scopes.file), line: scopes.line[id] };
    const name = text(scopes.name) || place(position);
    return {
      id,
      kind,
      parent: scopes.parent[id],
      title: kind === "loop" ? `loop at ${name}` : name,
      fullName: text(scopes.fullName),
      module: text(scopes.module),
      ...position,
      lastLine: scopes.lastLine[id],
      call: { file: text(scopes.callFile), line: scopes.callLine[id] },
      label: text(scopes.label),
      vector: text(scopes.vector),
      tag: text(scopes.tag),
      baseOnly: scopes.baseOnly[id] === 1,
      versions: versions[id] ?? [],
      diagnosis: diagnoses[id],
    };
  }

  /**
   * Returns a scope and those around it in its procedure, innermost first.
   * @param {number} id
   */
  around(id) {
    const chain = [this.scope(id)];
    for (let at = chain[0].parent; at !== 0; at = this.data.scopes.parent[at]) chain.push(this.scope(at));
    return chain;
  }

  /**
   * Returns the source line that a node is, or that made its call, inlined or not. The file is an index into
   * the strings. The line is 0 if there is none in this build's source.
   * @param {number} node
   * @returns {import("#data.js").Position}
   */
  lineOf(node) {
    const { scopes, nodes } = this.data;
    const kind = this.kinds[node];
    const id = kind === "inline" || kind === "line" ? nodes.scope[node] : nodes.site[node];
    if (scopes.baseOnly[id]) return [0, 0];
    return kind === "inline" ? [scopes.callFile[id], scopes.callLine[id]] : [scopes.file[id], scopes.line[id]];
  }

  /**
   * Returns the nodes that a test accepts, in preorder.
   * @param {(node: number) => boolean} accept
   */
  nodesWhere(accept) {
    const nodes = [];
    for (let node = 0; node < this.size; node++) if (accept(node)) nodes.push(node);
    return nodes;
  }

  /**
   * Returns the nodes that make up the own cost of some loops or functions, in preorder.
   * @param {number[]} tops
   */
  ownNodes(tops) {
    const { starts } = this.data.nodes;
    /** @type {Set<number>} a function can be inlined into itself */
    const found = new Set();
    for (const top of tops) {
      const boundary = starts[top] === startsLoop ? startsLoop : startsFrame;
      found.add(top);
      for (let node = top + 1; node < this.end[top]; ) {
        if (starts[node] >= boundary) node = this.end[node];
        else found.add(node++);
      }
    }
    return [...found].sort(ascending);
  }

  /**
   * Drops the nodes that lie inside others of the list, so that recursion is counted once.
   * @param {number[]} nodes in preorder
   */
  outermost(nodes) {
    let end = 0;
    return nodes.filter((node) => {
      if (node < end) return false;
      end = this.end[node];
      return true;
    });
  }
}
