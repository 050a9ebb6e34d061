// The machine-code pane: the versions of the selected loop, with their static facts and instructions.
import { heatCell, vectorChip } from "#cells.js";
import { notesByAddress, showNote } from "#diagnosis.js";
import { byId, fill, h, reveal } from "#dom.js";
import { amount, percent, place } from "#format.js";
import { LongList } from "#longlist.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#data.js").Instruction} Instruction */
/** @typedef {import("#data.js").Version} Version */
/** @typedef {import("#program.js").Scope} Scope */

/**
 * @param {Costs} costs
 * @param {Version | Instruction} code
 */
const costOf = (costs, code) => code.costs?.[costs.eventIndex] ?? 0;

const empty = (/** @type {import("#dom.js").Child[]} */ ...words) => h("p", { class: "empty" }, ...words);

/** @typedef {{version: Version, instruction: Instruction, index: number}} Entry an instruction, and where it is listed */

export class MachinePane {
  #body = byId("machine-body");
  /** @type {Entry[]} those of all the loop's versions, the costliest first */
  #entries = [];
  /** @type {Entry | undefined} the one that the reader last went to */
  #visited;
  /** @type {{costs: Costs, loop: Scope, selected: Scope} | null} */
  #shown = null;

  /** @param {boolean} withSource whether the page was made with --source */
  constructor(withSource) {
    this.withSource = withSource;
    byId("hottest").addEventListener("click", () => this.nextHottest());
  }

  /**
   * @param {Costs} costs
   * @param {import("#selection.js").Selection} selection
   */
  show(costs, { loop, shownAs }) {
    this.#shown = loop ? { costs, loop, selected: shownAs } : null;
    fill(byId("machine-title"), [
      "Machine code",
      loop && h("span", { class: "label" }, ` of the ${loop.title}${costs.range ? ", in the whole run" : ""}`),
    ]);
    const versions = loop?.versions.toSorted((a, b) => costOf(costs, b) - costOf(costs, a)) ?? [];
    const buttons = versions.map((version) =>
      h(
        "button",
        {
          type: "button",
          title: `Header at ${version.header}`,
          "data-header": version.header,
          onclick: () => this.#drawVersion(version),
        },
        version.role || version.header,
        costOf(costs, version) > 0 &&
          h("span", { class: "label" }, ` ${percent(costOf(costs, version), costs.event.whole)}`),
      ),
    );
    fill(byId("versions"), versions.length > 1 ? buttons : []);
    if (versions.length === 0) fill(this.#body, [empty("Select a loop to see its versions, facts and instructions.")]);
    else this.#drawVersion(versions[0]);

    this.#entries = versions
      .flatMap((version) => version.listing?.map((instruction, index) => ({ version, instruction, index })) ?? [])
      .sort((a, b) => costOf(costs, b.instruction) - costOf(costs, a.instruction));
    this.#visited = undefined;
    this.#nameHottest(0);
  }

  /** Goes to the next of the loop's instructions, from the costliest down. */
  nextHottest() {
    const costs = this.#shown?.costs;
    this.#nameHottest(this.#visitNext((instruction) => Boolean(costs && costOf(costs, instruction) > 0)));
  }

  /** Goes to the next of the instructions that any finding blames. */
  nextAtFault() {
    this.visit(this.#shown?.loop.diagnosis?.findings?.flatMap(({ instructions = [] }) => instructions) ?? []);
  }

  /** @param {string[]} addresses of some instructions; it goes to the next of them */
  visit(addresses) {
    const wanted = new Set(addresses);
    this.#visitNext(({ address }) => wanted.has(address));
  }

  /**
   * @param {(instruction: Instruction) => boolean} accept
   * @returns {number} which of the accepted ones it went to
   */
  #visitNext(accept) {
    const stops = this.#entries.filter(({ instruction }) => accept(instruction));
    if (stops.length === 0) return 0;
    const rank = this.#visited ? (stops.indexOf(this.#visited) + 1) % stops.length : 0;
    this.#visited = stops[rank];
    const line = this.#drawVersion(this.#visited.version)?.line(this.#visited.index);
    line?.classList.add("selected");
    if (line) reveal(this.#body, line, 0.5);
    return rank;
  }

  /** @param {number} rank */
  #nameHottest(rank) {
    const [button, costs, instruction] = [byId("hottest"), this.#shown?.costs, this.#entries[rank]?.instruction];
    button.hidden = !costs || !instruction || costOf(costs, instruction) <= 0;
    if (!costs || button.hidden) return;
    fill(button, [
      h("kbd", {}, "i"),
      h("span", { class: "label" }, rank === 0 ? " Hottest " : ` No. ${rank + 1} `),
      `${percent(costOf(costs, instruction), costs.event.whole)} `,
      h("code", {}, instruction.text),
    ]);
  }

  /** @param {Version} version the instructions of a selected line are marked in it, and those at fault */
  #drawVersion(version) {
    if (!this.#shown) return undefined;
    const { costs, loop, selected } = this.#shown;
    const { listing, header } = version;
    for (const button of byId("versions").children) {
      button.ariaPressed = String(button.getAttribute("data-header") === header);
    }
    if (!listing) {
      fill(this.#body, [factsOf(costs, version), this.#whyNoListing(version, loop.baseOnly)]);
      return undefined;
    }
    const { strings, measured } = costs.program.data;
    const isSelected = (/** @type {Instruction} */ { at, inLoop }) =>
      selected.kind === "line" &&
      [at, inLoop].some(([file, line]) => strings[file] === selected.file && line === selected.line);
    const hottest = listing.reduce((most, instruction) => Math.max(most, costOf(costs, instruction)), 0);
    const heads = h(
      "span",
      { class: "gutter" },
      h("span", { class: "line-cost" }, "Own"),
      costs.event.samples > 0 && h("span", { class: "line-cost samples" }, "Samples"),
    );
    const above = [factsOf(costs, version), measured && h("div", { class: "line head" }, heads)];
    const notes = notesByAddress(costs.program, loop);
    const list = new LongList(this.#body, above, listing.length, (i) => {
      const line = instructionLine(costs, listing[i], listing[i - 1], hottest);
      line.classList.toggle("within", isSelected(listing[i]));
      showNote(line, notes.get(listing[i].address));
      return line;
    });
    this.#body.scrollTop = 0;
    const ofSelection = listing.filter(isSelected).sort((a, b) => costOf(costs, b) - costOf(costs, a))[0];
    if (ofSelection) reveal(this.#body, list.line(listing.indexOf(ofSelection)), 0.5);
    return list;
  }

  /**
   * @param {Version} version
   * @param {boolean} baseOnly
   */
  #whyNoListing(version, baseOnly) {
    if (baseOnly) return empty("Only the base run has this loop. This page shows only the new run's instructions.");
    if (version.leftOut) return empty("These instructions were left out to keep the page small.");
    if (this.withSource) return empty("Instructions need the binary, and are not listed for GPUs.");
    return empty("Make the page with ", h("code", {}, "--source"), " to see the instructions.");
  }
}

/**
 * @param {Costs} costs
 * @param {Version} version
 */
function factsOf(costs, version) {
  const { facts, irreducible } = version;
  const texts = [...(facts ?? []).map((id) => costs.program.data.strings[id]), ...(irreducible ? ["irreducible"] : [])];
  return h(
    "div",
    { class: "facts" },
    vectorChip(version.vector),
    ...texts.map((text) => h("span", { class: "fact", title: text }, text)),
    facts &&
      h("span", { class: "label", title: "Each instruction counts once. Inner loops are left out." }, "static counts"),
  );
}

/**
 * @param {Costs} costs
 * @param {Instruction} instruction
 * @param {Instruction | undefined} before
 * @param {number} hottest
 */
function instructionLine(costs, instruction, before, hottest) {
  const { strings, measured } = costs.program.data;
  const placeOf = (/** @type {[number, number]} */ [file, line]) => place({ file: strings[file], line });
  const samples = instruction.samples?.[costs.eventIndex];
  const origin = placeOf(instruction.inLoop);
  return h(
    "div",
    { class: instruction.gap ? "line after-gap" : "line", title: `${instruction.address}, ${placeOf(instruction.at)}` },
    h(
      "span",
      { class: "gutter" },
      measured && heatCell(costs, costOf(costs, instruction), costs.event.whole, hottest),
      costs.event.samples > 0 && h("span", { class: "line-cost samples" }, samples ? amount(samples, "count") : ""),
    ),
    h("span", { class: "number" }, instruction.address),
    h("span", { class: "note" }),
    h(
      "code",
      {},
      instruction.text.replace(/^\S+ /, (mnemonic) => mnemonic.padEnd(8)),
    ),
    h("span", { class: "origin" }, before && placeOf(before.inLoop) === origin ? "" : origin),
  );
}
