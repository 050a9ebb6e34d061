// How a row's name and numbers look, wherever they are shown.
import { h, mark } from "#dom.js";
import { amount, percent } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").Row} Row */
/** @typedef {import("#data.js").Sums} Sums */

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
  // A name that is cut short keeps its line, which is all that tells the loops of a file apart.
  const [, prefix, stem, line] = title.match(/^(loop at )?(.*?)(:\d+)?$/s) ?? [];
  return h(
    "span",
    { class: `name ${kind}`, title: fullName || title },
    mark(kind),
    h(
      "span",
      { class: "title" },
      prefix && h("span", { class: "prefix" }, prefix),
      h("span", { class: "stem" }, stem),
      line,
      label && h("span", { class: "label" }, ` ${label}`),
    ),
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
 * Says "more" or "less", or "same" for a difference that may be chance or has only moved.
 * @param {Sums} sums
 * @param {"total" | "self"} measure
 */
export function direction(sums, measure) {
  const { value, base, judged } = compared(sums, measure);
  if (judged?.verdict === "unclear" || judged?.verdict === "moved") return "same";
  if (Math.abs(value - base) <= 1e-9 * Math.max(value, base)) return "same";
  return value > base ? "more" : "less";
}

/**
 * @param {Sums} sums
 * @param {"total" | "self"} measure
 */
export function compared(sums, measure) {
  if (measure === "self") return { value: sums.self, base: sums.baseSelf, judged: sums.selfChange };
  return { value: sums.total, base: sums.baseTotal, judged: sums.totalChange };
}

/** @type {Record<string, string | undefined>} */
const verdictHints = {
  unclear: "No clear change: it may be chance",
  moved: "No gain or loss: much of it came from other code, or went there",
  unknown: "There are no sample counts to tell it from chance by",
};

/**
 * The change from the base run. Only a clear one has an arrow, which says all that its colour does.
 * @param {Costs} costs
 * @param {Sums} sums
 * @param {"total" | "self"} measure
 */
export function change(costs, sums, measure) {
  const { value, base, judged } = compared(sums, measure);
  const way = direction(sums, measure);
  const attributes = { class: `change ${way}`, "data-value": value - base, "data-verdict": judged?.verdict };
  if (!judged || (value === 0 && base === 0)) return h("span", attributes);
  const sign = way === "same" ? ["−", "", "+"][Math.sign(value - base) + 1] : way === "more" ? "▲ " : "▼ ";
  const hints = [
    `${amount(base, costs.event.unit)} in the base run`,
    judged.interval && `95% interval: ${judged.interval}`,
    verdictHints[judged.verdict],
  ];
  return h(
    "span",
    { ...attributes, title: hints.filter(Boolean).join("\n") },
    h("span", { class: "amount" }, `${sign}${amount(Math.abs(value - base), costs.event.unit)}`),
    h("span", { class: "share" }, judged.text),
    h("span", { class: "interval" }, judged.interval),
  );
}

/**
 * A width such as "AVX 256-bit, partly vectorized" is half tinted, which shows where its end is cut off.
 * @param {string} vector
 */
export function vectorChip(vector) {
  const [width, degree] = vector.split(", ");
  const chip = h("span", { class: width === "scalar" ? "chip" : degree ? "chip packed partly" : "chip packed" }, width);
  return vector && h("span", { title: vector }, chip, degree && h("span", { class: "label" }, ` ${degree}`));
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
