// The pane that says what the selection is, and what it costs in all its contexts.
import { change } from "#cells.js";
import { findingList, remarkList } from "#diagnosis.js";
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
 * @param {import("#diagnosis.js").CodeActions} actions
 */
export function showDetails(costs, selection, actions) {
  const { program } = costs;
  const { sums, shownAs, subject, around, loop } = selection;
  const { kind, title, fullName, label, tag, call, module, baseOnly } = shownAs;
  const functions = around.filter((scope) => scope.id > 0 && scope !== shownAs && scope.kind !== "loop").reverse();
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
      ["Code", costs.base && program.data.matches[shownAs.id]?.text],
    ]),
    ...(loop ? diagnosis(costs, loop, loop !== shownAs, actions) : []),
    spreadFigure(costs, selection),
    list([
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
 * @param {import("#costs.js").Costs} costs
 * @param {import("#program.js").Scope} loop
 * @param {boolean} isAround whether the loop only holds the selection
 * @param {import("#diagnosis.js").CodeActions} actions
 */
function diagnosis({ program, range }, loop, isAround, actions) {
  const { strings } = program.data;
  const { figures = [], accesses = [] } = loop.diagnosis ?? {};
  const terms = [...figures, ...accesses].flatMap(([term, text]) => [
    h("dt", {}, strings[term]),
    h("dd", {}, strings[text]),
  ]);
  const parts = [
    findingList(program, loop, actions),
    terms.length > 0 && h("dl", { id: "figures" }, ...terms),
    remarkList(program, loop, actions),
  ].filter(Boolean);
  const heading = `The ${loop.title}${range ? ", in the whole run" : ""}`;
  return parts.length > 0 && (isAround || range) ? [h("h3", { class: "label" }, heading), ...parts] : parts;
}

/**
 * @param {import("#data.js").Imbalance} imbalance
 * @param {string} unit
 */
function describeImbalance({ saving, amongThreads, slowest }, unit) {
  const within = amongThreads > 0 ? `, ${amount(amongThreads, unit)} of it within ranks` : "";
  return `Even work would save ${amount(saving, unit)}${within}. Slowest: ${slowest}`;
}
