// The pane that says what the selection is, and how its cost is spread.
import { change, identity } from "#cells.js";
import { byId, fill, h, mark } from "#dom.js";
import { amount, percent, place } from "#format.js";
import { scopeRow } from "#rows.js";
import { spreadPlot } from "#spread.js";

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
const breakable = (name) => name.split(/(?<=::|[<(/])/).flatMap((part) => [part, h("wbr")]);

/**
 * @param {import("#costs.js").Costs} costs
 * @param {import("#rows.js").Row} row
 */
export function showDetails(costs, row) {
  const { program } = costs;
  const { kind, title, fullName, label, tag } = identity(costs, row);
  const scope = program.scope(row.shownAs ? 0 : row.scope);
  const functions = program
    .around(scope.id)
    .slice(1)
    .filter((around) => around.kind !== "loop")
    .reverse();
  // A row of the bottom-up view has only a part of its scope's cost, and the root has no sums.
  const sums = row.origins || !row.parent ? scopeRow(costs, "", row.nodes) : row;
  const cost = (/** @type {number} */ value, /** @type {number} */ base) =>
    program.data.measured &&
    h(
      "span",
      {},
      `${amount(value, costs.event.unit)} `,
      h("span", { class: "label" }, percent(value, costs.total)),
      costs.base && change(costs, value, base),
    );
  /** @type {[string, import("#dom.js").Child][]} */
  const entries = [
    ["Inclusive", cost(sums.total, sums.baseTotal)],
    ["Own", cost(sums.self, sums.baseSelf)],
    ["For", label],
    ["In", functions.map(({ title }) => title).join(" › ")],
    ["Inlined at", place(scope.call)],
    ["Module", scope.module],
    ["Note", tag !== title && tag],
    ["Full name", fullName !== title && fullName],
  ];
  const list = (/** @type {typeof entries} */ some) =>
    h(
      "dl",
      {},
      ...some.flatMap(([term, value]) =>
        value ? [h("dt", {}, term), h("dd", {}, ...(typeof value === "string" ? breakable(value) : [value]))] : [],
      ),
    );
  fill(byId("details-title"), [mark(kind), kindNames[kind]]);
  fill(byId("details-body"), [
    h("p", { class: "subject", title }, ...breakable(title)),
    list(entries.slice(0, 2)),
    spreadPlot(costs, row),
    list(entries.slice(2)),
  ]);
}
