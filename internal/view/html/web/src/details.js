// The pane that says what the selection is, and what it costs in all its contexts.
import { change } from "#cells.js";
import { byId, fill, h, mark } from "#dom.js";
import { amount, percent, place } from "#format.js";
import { spreadFigure } from "#spread.js";

/** @type {Record<string, string | undefined>} */
const kindNames = {
  root: "Whole program",
  procedure: "Procedure",
  inline: "Inlined call",
  loop: "Loop",
  line: "Line",
  marker: "Marker",
  runtime: "Runtime",
  outside: "Code outside loops",
  unknown: "Not attributed",
  remainder: "Remainder",
};

/**
 * Lets a long name wrap between its parts.
 * @param {string} name
 */
const breakable = (name) => name.split(/(?<=::|[<(/_])|(?<=[a-z])(?=[A-Z])/).flatMap((part) => [part, h("wbr")]);

/** @param {[term: string, value: import("#dom.js").Child][]} entries those with no value are left out */
const list = (entries) =>
  h(
    "dl",
    {},
    ...entries.flatMap(([term, value]) =>
      value ? [h("dt", {}, term), h("dd", {}, ...(typeof value === "string" ? breakable(value) : [value]))] : [],
    ),
  );

/**
 * @param {import("#costs.js").Costs} costs
 * @param {import("#selection.js").Selection} selection
 */
export function showDetails(costs, selection) {
  const { program } = costs;
  const { sums, shownAs, subject, node } = selection;
  const { kind, title, fullName, label, tag, call, module, baseOnly } = shownAs;
  // The functions around a line are those around its code, or around the call that it makes.
  const inner = subject.inclusive === "own" ? 0 : program.data.nodes.scope[program.parent[node]];
  const around = kind === "line" ? program.around(inner) : program.around(shownAs.id).slice(1);
  const functions = around.filter((scope) => scope.id > 0 && scope.kind !== "loop").reverse();
  const uneven = costs.uneven[shownAs.id];
  const cost = (/** @type {string} */ id, /** @type {"total" | "self"} */ measure) =>
    program.data.measured &&
    h(
      "span",
      { id, "data-value": sums[measure] },
      `${amount(sums[measure], costs.event.unit)} `,
      h("span", { class: "label" }, percent(sums[measure], costs.total)),
      costs.base && change(costs, sums, measure),
    );
  fill(byId("details-title"), [
    mark(kind),
    kindNames[kind],
    subject.nodes.length > 1 && subject.inclusive === "total" && h("span", { class: "label" }, " in all contexts"),
  ]);
  fill(byId("details-body"), [
    h("p", { class: "subject", title }, ...breakable(title)),
    list([
      ["Own", cost("own", "self")],
      ["Inclusive", cost("inclusive", "total")],
    ]),
    spreadFigure(costs, selection),
    list([
      ["Code", costs.base && program.data.matches[shownAs.id]?.text],
      ["Imbalance", uneven && describeImbalance(uneven, costs.event.unit)],
      ["For", label],
      ["In", functions.map(({ title }) => title).join(" › ")],
      ["Inlined at", place(call)],
      ["Module", baseOnly ? "of the base run" : module],
      ["Note", tag !== title && tag],
      ["Full name", fullName !== title && fullName],
    ]),
  ]);
}

/**
 * @param {import("#data.js").Imbalance} imbalance
 * @param {string} unit
 */
function describeImbalance({ saving, amongThreads, slowest }, unit) {
  const within = amongThreads > 0 ? `, ${amount(amongThreads, unit)} of it within ranks` : "";
  return `Even work would save ${amount(saving, unit)}${within}. Slowest: ${slowest}`;
}
