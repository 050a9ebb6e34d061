// The machine-code pane: the versions of the selected loop, with their static facts and instructions.
import { heatCell, vectorChip } from "#cells.js";
import { byId, fill, h, reveal } from "#dom.js";
import { amount, percent, place } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#data.js").Version} Version */

/**
 * @param {Costs} costs
 * @param {import("#program.js").Scope} selected
 * @param {boolean} withSource whether the page was made with --source
 */
export function showMachineCode(costs, selected, withSource) {
  const loop = costs.program.around(selected.id).find((scope) => scope.kind === "loop");
  fill(byId("machine-title"), ["Machine code", loop && h("span", { class: "label" }, ` of the ${loop.title}`)]);
  if (!loop || loop.versions.length === 0) {
    fill(byId("versions"), []);
    fill(byId("machine-body"), [
      h("p", { class: "empty" }, "Select a loop to see its versions, facts and instructions."),
    ]);
    return;
  }
  const costOf = (/** @type {Version} */ version) => version.costs?.[costs.eventIndex] ?? 0;
  const versions = loop.versions.toSorted((a, b) => costOf(b) - costOf(a));
  const buttons = versions.map((version, i) =>
    h(
      "button",
      { type: "button", title: `Header at ${version.header}`, onclick: () => choose(i) },
      version.role || version.header,
      costOf(version) > 0 && h("span", { class: "label" }, ` ${percent(costOf(version), costs.total)}`),
    ),
  );
  /** @param {number} chosen */
  function choose(chosen) {
    for (const [i, button] of buttons.entries()) button.setAttribute("aria-pressed", String(i === chosen));
    const version = versions[chosen];
    const listing = version.listing ? listingOf(costs, version.listing, selected) : [whyNoListing(version, withSource)];
    fill(byId("machine-body"), [factsOf(costs, version), ...listing]);
    byId("machine-body").scrollTop = 0;
    const ofSelection = byId("machine-body").querySelector(".within");
    if (ofSelection instanceof HTMLElement) reveal(byId("machine-body"), ofSelection, 0.3);
  }
  fill(byId("versions"), versions.length > 1 ? buttons : []);
  choose(0);
}

/**
 * @param {Version} version
 * @param {boolean} withSource
 */
function whyNoListing(version, withSource) {
  if (version.leftOut) return h("p", { class: "empty" }, "These instructions were left out to keep the page small.");
  if (withSource) return h("p", { class: "empty" }, "Instructions need the binary, and are not listed for GPUs.");
  return h("p", { class: "empty" }, "Make the page with ", h("code", {}, "--source"), " to see the instructions.");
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
 * @param {import("#data.js").Instruction[]} listing
 * @param {import("#program.js").Scope} selected
 */
function listingOf(costs, listing, selected) {
  const { strings, measured } = costs.program.data;
  const sampled = costs.event.samples > 0;
  const hottest = listing.reduce((most, { costs: byEvent }) => Math.max(most, byEvent?.[costs.eventIndex] ?? 0), 0);
  let lastPlace = "";
  const rows = listing.map((instruction) => {
    const [position, inLoop] = [instruction.at, instruction.inLoop].map(([file, line]) => ({
      file: strings[file],
      line,
    }));
    const isSelected = selected.kind === "line" && selected.file === position.file && selected.line === position.line;
    const samples = instruction.samples?.[costs.eventIndex];
    const shownPlace = place(inLoop) === lastPlace ? "" : place(inLoop);
    lastPlace = place(inLoop);
    return h(
      "div",
      { class: `line${instruction.gap ? " after-gap" : ""}${isSelected ? " within" : ""}` },
      measured && heatCell(costs, instruction.costs?.[costs.eventIndex], hottest),
      sampled && h("span", { class: "line-cost" }, samples ? amount(samples, "count") : ""),
      h("span", { class: "number" }, instruction.address),
      h(
        "code",
        { title: `${instruction.text}\n${place(position)}` },
        instruction.text.replace(/^\S+ /, (mnemonic) => mnemonic.padEnd(8)),
      ),
      h("span", { class: "origin" }, shownPlace),
    );
  });
  const heads = (sampled ? ["Own", "Samples"] : ["Own"]).map((title) => h("span", { class: "line-cost" }, title));
  return measured ? [h("div", { class: "line head" }, ...heads), ...rows] : rows;
}
