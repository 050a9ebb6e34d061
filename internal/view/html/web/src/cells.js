// How a row's name and numbers look, wherever they are shown.
import { h, mark } from "#dom.js";
import { amount, percent, relativeChange } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").Row} Row */

/**
 * @param {Costs} costs
 * @param {Row} row
 * @returns {{kind: string, title: string, label?: string, tag?: string, fullName?: string}}
 */
export function identity(costs, row) {
  if (row.shownAs) return row.shownAs;
  const scope = costs.program.scope(row.scope);
  // A runtime's loop must not pose as the user's.
  return scope.kind === "loop" ? { ...scope, tag: scope.tag || runtimeOf(costs, row) } : scope;
}

/**
 * Names the runtime that a row's own cost belongs to, if any.
 * @param {Costs} costs
 * @param {Row} row
 */
export function runtimeOf({ program: { data } }, row) {
  return data.strings[data.nodes.runtime[row.nodes[0] ?? 0]];
}

/**
 * @param {Costs} costs
 * @param {Row} row
 */
export function name(costs, row) {
  const { kind, title, label, tag, fullName } = identity(costs, row);
  return h(
    "span",
    { class: `name ${kind}`, title: fullName || title },
    mark(kind),
    h("span", { class: "title" }, title, label && h("span", { class: "label" }, ` ${label}`)),
    tag && !title.includes(tag) && h("span", { class: "tag" }, tag),
  );
}

/**
 * A cost, with its share of the total as a number and a bar.
 * @param {Costs} costs
 * @param {number} value
 */
export function cost(costs, value) {
  if (value === 0) return h("span", { class: "cost", "data-value": 0 });
  const share = percent(value, costs.total);
  return h(
    "span",
    { class: "cost", "data-value": value },
    h("span", { class: "amount" }, amount(value, costs.event.unit)),
    h("span", { class: "share" }, share),
    h("span", { class: "bar", style: `--share: ${Math.abs(value / costs.total)}` }),
  );
}

/**
 * Says "more" or "less", or "same" for a difference that is only rounding.
 * @param {number} value
 * @param {number} base
 */
export function direction(value, base) {
  if (Math.abs(value - base) <= 1e-9 * Math.max(value, base)) return "same";
  return value > base ? "more" : "less";
}

/**
 * The change from the base run. Its sign and arrow say all that its colour does.
 * @param {Costs} costs
 * @param {number} value
 * @param {number} base
 */
export function change(costs, value, base) {
  const way = direction(value, base);
  const attributes = { class: `change ${way}`, "data-value": value - base };
  if (way === "same") return h("span", attributes);
  const arrow = way === "more" ? "▲" : "▼";
  const size = Math.abs(value - base);
  return h(
    "span",
    { ...attributes, title: `${amount(base, costs.event.unit)} in the base run` },
    h("span", { class: "amount" }, `${arrow} ${amount(size, costs.event.unit)}`),
    h("span", { class: "share" }, relativeChange(value, base)),
  );
}

/** @param {string} vector */
export function vectorChip(vector) {
  return vector && h("span", { class: vector === "scalar" ? "chip" : "chip packed" }, vector);
}

/**
 * The share of a line or an instruction, on a tint that grows with it.
 * @param {Costs} costs
 * @param {number} value
 * @param {number} total what it is a share of
 * @param {number} hottest the cost that gets the full tint
 */
export function heatCell(costs, value = 0, total = costs.total, hottest = total) {
  const attributes = { class: "line-cost", "data-value": value };
  if (value === 0) return h("span", attributes);
  const heat = { style: `--heat: ${Math.sqrt(Math.abs(value / hottest))}`, title: amount(value, costs.event.unit) };
  return h("span", { ...attributes, ...heat }, percent(value, total));
}
