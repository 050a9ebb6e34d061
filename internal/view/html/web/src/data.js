// The data that a page carries, as ../../data.go writes it, and how to unpack it.
import { byId } from "#dom.js";

/**
 * @typedef {object} Data
 * @property {string} baseTitle empty without a base run
 * @property {boolean} measured false for loop nests without a profile; the one event then counts loops
 * @property {string[]} notes
 * @property {string[]} strings
 * @property {ScopeColumns} scopes
 * @property {NodeColumns} nodes
 * @property {Event[]} events
 * @property {{kind: string, names: string[]}} members the ranks, or else the threads
 * @property {Record<number, Version[]>} versions by a loop's scope
 * @property {number} pruned how many nodes were replaced by remainders
 */

/**
 * Columns by scope. Text is an index into Data.strings.
 * @typedef {Record<"kind" | "parent" | "module" | "name" | "fullName" | "file" | "line" | "lastLine" |
 *   "callFile" | "callLine" | "label" | "vector" | "tag" | "library" | "wrapper" | "same", number[]>} ScopeColumns
 */

/**
 * Columns by node, in preorder. A coarse node has no costs by rank or thread of its own.
 * @typedef {Record<"depth" | "scope" | "site" | "runtime" | "coarse", number[]>} NodeColumns
 */

/**
 * @typedef {object} Event
 * @property {string} name
 * @property {string} unit
 * @property {number} samples 0 if they are not counted
 * @property {NodeCosts} costs
 * @property {NodeCosts | null} base
 * @property {Record<"node" | "member" | "value", number[]>} spread own costs, ordered by node
 * @property {Hot[]} hot
 */

/** @typedef {{own: number[], self: number[]}} NodeCosts */

/**
 * A row of the opening table: a loop, a runtime, the code outside loops, or cost with no place.
 * @typedef {{scope: number, kind: string, title?: string, total: number, self: number,
 *   baseTotal: number, baseSelf: number}} Hot
 */

/**
 * One machine loop of a source loop.
 * @typedef {object} Version
 * @property {string} header
 * @property {string} role
 * @property {string} vector
 * @property {boolean} [irreducible]
 * @property {number} [size] in instructions
 * @property {number[]} [facts] phrases, as indices into Data.strings
 * @property {number[]} [costs] by event
 * @property {boolean} [leftOut] there was no room for its listing
 * @property {Instruction[]} [listing]
 */

/**
 * @typedef {object} Instruction
 * @property {string} address
 * @property {string} text
 * @property {[file: number, line: number]} at its own line
 * @property {[file: number, line: number]} inLoop the line of the loop's body that it was inlined at, or its own
 * @property {boolean} [gap] other code lies between it and the one before
 * @property {number[]} [costs] by event
 * @property {number[]} [samples]
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path as the debug info has it
 * @property {string} problem completes "the file …"; empty if all is well
 * @property {{first: number, lines: string[]}[] | null} parts
 */

/** @returns {Promise<Data>} */
export async function loadData() {
  const packed = atob(byId("data").textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @returns {SourceFile[] | null} null for a page made without --source */
export function loadSources() {
  return JSON.parse(byId("sources").textContent ?? "null");
}
