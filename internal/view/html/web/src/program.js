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
 * @property {import("#data.js").Version[]} versions
 */

/** @param {string} kind */
export const isFrame = (kind) => kind === "procedure" || kind === "marker" || kind === "unknown";

export class Program {
  /** @type {Map<number, Scope>} */
  #scopes = new Map();

  /** @param {import("#data.js").Data} data */
  constructor(data) {
    const { depth, scope } = data.nodes;
    this.data = data;
    this.size = depth.length;
    this.parent = new Int32Array(this.size);
    /** A node's subtree is the nodes from it up to its end. */
    this.end = new Int32Array(this.size).fill(this.size);
    this.kinds = scope.map((id) => data.strings[data.scopes.kind[id]]);
    /** @type {number[]} */
    const open = [];
    for (let node = 0; node < this.size; node++) {
      for (const closed of open.splice(depth[node])) this.end[closed] = node;
      this.parent[node] = open.at(-1) ?? 0;
      open.push(node);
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
    const { scopes, strings, versions } = this.data;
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
      versions: versions[id] ?? [],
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
   * Returns the nodes that a test of their scope accepts, in preorder.
   * @param {(scope: number) => boolean} accept
   */
  nodesWhere(accept) {
    /** @type {number[]} */
    const nodes = [];
    this.data.nodes.scope.forEach((scope, node) => {
      if (accept(scope)) nodes.push(node);
    });
    return nodes;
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
