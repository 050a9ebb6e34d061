// The plot of one scope's cost across ranks or threads.
import { h, svg } from "#dom.js";
import { amount, percent } from "#format.js";
import { sumAt } from "#rows.js";

/** Beyond this, neighbours share a bar, which shows the least and the most of them. */
const maxBars = 128;

/**
 * Returns the cost of some nodes for each member, zeros included.
 * @param {import("#costs.js").Costs} costs
 * @param {number[]} nodes in preorder
 * @param {boolean} inclusive then none may lie inside another
 */
function byMember({ program, event: { spread } }, nodes, inclusive) {
  const values = new Float64Array(program.data.members.names.length);
  let next = 0;
  for (const node of nodes) {
    const end = inclusive ? program.end[node] : node + 1;
    while (spread.node[next] < node) next++;
    for (; spread.node[next] < end; next++) values[spread.member[next]] += spread.value[next];
  }
  return values;
}

/**
 * @param {import("#costs.js").Costs} costs
 * @param {import("#rows.js").Row} row
 */
export function spreadPlot(costs, row) {
  const { program, event, run } = costs;
  const { kind, names } = program.data.members;
  const inclusive = !row.shownAs;
  const nodes = inclusive ? program.outermost(row.nodes) : row.nodes;
  const sums = inclusive ? run.total : run.own;
  const whole = Math.max(row.total, sumAt(sums, nodes));
  if (names.length < 2 || whole === 0 || nodes.length === 0) return null;
  const heading = h("h3", {}, `Inclusive cost by ${kind}`);
  const detailed = nodes.filter((node) => !program.data.nodes.coarse[node]);
  const covered = sumAt(sums, detailed);
  if (covered === 0) {
    return h(
      "figure",
      {},
      heading,
      h("p", { class: "label" }, `The page keeps each ${kind}'s cost only for larger scopes.`),
    );
  }
  const values = byMember(costs, detailed, inclusive);
  const most = values.reduce((a, b) => Math.max(a, b));
  const mean = covered / values.length;
  const figure = (/** @type {string} */ title, /** @type {number} */ value) =>
    h(
      "span",
      { "data-figure": title, "data-value": value },
      h("span", { class: "label" }, `${title} `),
      amount(value, event.unit),
    );
  return h(
    "figure",
    { id: "spread" },
    heading,
    bars(values, most, mean, (i) => `${names[i]}: ${amount(values[i], event.unit)}`),
    h("div", { class: "axis label" }, ...[0, names.length - 1].map((i) => h("span", {}, names[i].split(" (")[0]))),
    h(
      "figcaption",
      {},
      figure(
        "min",
        values.reduce((a, b) => Math.min(a, b)),
      ),
      figure("mean", mean),
      figure("max", most),
    ),
    h("p", { class: "label" }, `Max is ${(most / mean).toFixed(2)} × mean, in ${names[values.indexOf(most)]}`),
    covered < whole * 0.9995 &&
      h("p", { class: "label" }, `This covers ${percent(covered, whole)} of the scope's cost.`),
  );
}

/**
 * @param {Float64Array} values
 * @param {number} most
 * @param {number} mean
 * @param {(member: number) => string} describe
 */
function bars(values, most, mean, describe) {
  const perBar = Math.ceil(values.length / maxBars);
  const slots = Math.ceil(values.length / perBar);
  const plot = svg("svg", {
    class: "plot",
    viewBox: `0 0 ${slots} 1`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Cost of each",
  });
  const width = Math.min(0.8, slots / 6);
  for (let slot = 0; slot < slots; slot++) {
    const group = values.subarray(slot * perBar, (slot + 1) * perBar);
    const [low, high] = [Math.min(...group), Math.max(...group)];
    const bar = (/** @type {string} */ kind, /** @type {number} */ value) =>
      svg("rect", { class: kind, x: slot + (1 - width) / 2, width, y: 1 - value / most, height: value / most });
    const title = svg("title", {}, describe(slot * perBar + group.indexOf(high)));
    plot.append(svg("g", {}, title, bar("slot", most), bar("high", high), bar("low", low)));
  }
  plot.append(svg("line", { x1: 0, x2: slots, y1: 1 - mean / most, y2: 1 - mean / most }));
  return plot;
}
