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
 * @property {Listed[]} listed
 * @property {Record<number, Imbalance | undefined>} uneven by scope, in the first event
 * @property {Record<number, {text: string, devectorized: boolean} | undefined>} matches by scope: how the builds differ
 * @property {Record<number, Diagnosis | undefined>} diagnoses by a loop's scope
 * @property {Roofline | null} roofline null if no loop has a place in it
 * @property {(Listed & Sums)[]} changed the clear changes of the first event, the largest first
 * @property {Timeline | null} timeline
 * @property {number} pruned how many nodes were replaced by remainders
 */

/**
 * Columns by scope. Text is an index into Data.strings.
 * @typedef {Record<"kind" | "parent" | "module" | "name" | "fullName" | "file" | "line" | "lastLine" |
 *   "callFile" | "callLine" | "label" | "vector" | "tag" | "library" | "wrapper" | "same" | "baseOnly",
 *   number[]>} ScopeColumns
 */

/**
 * Columns by node, in preorder. A coarse node has no costs by rank or thread of its own.
 * @typedef {Record<"depth" | "scope" | "site" | "starts" | "runtime" | "listed" | "coarse", number[]>} NodeColumns
 */

/**
 * @typedef {object} Event
 * @property {string} name
 * @property {string} unit
 * @property {number} whole what shares are of: the total, unless the profile is a difference
 * @property {number} samples 0 if they are not counted
 * @property {number[]} own by node
 * @property {number[] | null} baseOwn
 * @property {Evidence | null} evidence
 * @property {Spread} spread
 * @property {CostsInTime | null} inTime
 * @property {Sums[]} listed by row of Data.listed
 * @property {(Sums & {file: number, line: number})[]} lines the costly ones, if the page cannot sum them itself
 */

/** @typedef {Record<"node" | "member" | "value", number[]>} Spread own costs, ordered by node */
/** @typedef {{saving: number, amongThreads: number, slowest: string}} Imbalance */
/** @typedef {{min: number, mean: number, max: number}} Balance */

/**
 * @typedef {object} Timeline
 * @property {number} start in seconds from the start of the run
 * @property {number} step the length of an interval
 * @property {number} count of intervals
 * @property {number} grain a range starts and ends at a multiple of this many intervals, or at the end
 * @property {boolean} oneClock
 * @property {boolean} byProcedure times are known for procedures, but not for the loops in them
 * @property {{scope: number, wait: string}[]} activities a loop or a procedure, or else the title of a wait
 * @property {number[]} held member after member: the activity that held each interval, or -1
 */

/** @typedef {{first: number, end: number}} Range the intervals from first up to end */

/**
 * An event's costs, each with the first interval of the grain that it lies in.
 * Without byMember there was no room to tell the members apart, and they are all -1.
 * @typedef {Spread & {interval: number[], samples: number[], byMember: boolean}} CostsInTime samples are by interval
 */

/** @typedef {{verdict: string, text: string, interval: string}} Change worded as in the text report */

/**
 * What changes are judged by. The arrays are by node.
 * @typedef {object} Evidence
 * @property {{period: number, samples: number[], repeats: number[][]}[]} runs the new one and the base
 * @property {number[]} moved
 * @property {number} studentT
 */

/**
 * Inclusive and own cost, in the run and in the base.
 * @typedef {{total: number, self: number, baseTotal: number, baseSelf: number,
 *   totalSpread?: Balance, selfSpread?: Balance, selfThreads?: Balance & {rank: number},
 *   totalChange?: Change, selfChange?: Change}} Sums
 */

/**
 * A row of the opening table: a loop, a runtime, the code outside loops, or cost with no place.
 * @typedef {{kind: string, scope: number, title?: string}} Listed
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
 * @property {Position} at its own line
 * @property {Position} inLoop the line of the loop's body that it was inlined at, or its own
 * @property {boolean} [gap] other code lies between it and the one before
 * @property {number[]} [costs] by event
 * @property {number[]} [samples]
 */

/** @typedef {[file: number, line: number]} Position the file is an index into Data.strings */

/**
 * What the analysis and the samples' registers show of a loop. Text is an index into Data.strings.
 * @typedef {object} Diagnosis
 * @property {Finding[]} [findings] the greatest likely gain first
 * @property {boolean} [isClean] every rule applies to it, and none found anything
 * @property {Figure[]} [figures] what was measured, and the bound
 * @property {Figure[]} [accesses]
 * @property {{kind: number, text: number, at: Position}[]} [remarks]
 * @property {{flops: number, margin: number, bytes: number}} [rate] for a second of one thread; unknown bytes are 0
 */

/** @typedef {[term: number, text: number]} Figure */
/** @typedef {Record<"id" | "brief" | "message" | "advice", number> & {at: Position, instructions?: string[]}} Finding */
/** @typedef {{name: string, flops: number, bytes: number}} Roof the most of one of the two that a core does in a second */
/** @typedef {{roofs: Roof[], source: string}} Roofline */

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
