// The bar under the rows, which says how much of the selection the marked row has.
import { byId, fill, h } from "#dom.js";
import { amount } from "#format.js";

/**
 * @param {import("#costs.js").Costs} costs
 * @param {import("#selection.js").Selection} selection
 * @param {string} view
 */
export function showContexts(costs, selection, view) {
  const { contexts, index, isPart, shownAs } = selection;
  const several = contexts.length > 1 && !isPart;
  byId("context-steps").hidden = !several;
  fill(byId("context"), [
    h("b", {}, shownAs.title),
    several && h("span", { id: "context-number" }, `${index + 1} of ${contexts.length} contexts`),
    h("span", { class: "label" }, ...explain(costs, selection, view)),
  ]);
}

/**
 * @param {import("#costs.js").Costs} costs
 * @param {import("#selection.js").Selection} selection
 * @param {string} view
 * @returns {import("#dom.js").Child[]}
 */
function explain({ program, event, range }, { contexts, index, row, isNear, isPart, sums, subject }, view) {
  const hasRow = Boolean(row.parent) || !isNear;
  const [total, baseTotal] = [sums.total, sums.baseTotal];
  if (!program.data.measured) return hasRow ? [] : ["has no row in this view"];
  if (total === 0 && baseTotal === 0) return [`has no cost in this ${range ? "range" : "event"}`];
  if (!hasRow) return [subject.nodes.length > 0 ? "has no row in this view" : "was pruned from this view"];
  if (view === "flame" && row.total === 0) return ["has no frame, as its cost here is the base run's"];
  const part = isPart ? row.total : (contexts[index]?.total ?? total);
  const figure = (/** @type {string} */ id, /** @type {number} */ value) =>
    h("span", { id, "data-value": value }, amount(value, event.unit));
  const where = isNear ? `in the dashed ${view === "flame" ? "frame" : "row"}` : "here";
  if (contexts.length < 2 && Math.abs(part - total) <= 1e-9 * total) return isNear ? [`lies ${where}`] : [];
  return [figure("context-cost", part), ` ${where}, of `, figure("contexts-cost", total), " inclusive in all"];
}
