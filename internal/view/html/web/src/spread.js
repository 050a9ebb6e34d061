// How the selection's cost is spread over ranks or threads: a plot, and its least, mean and greatest.
import { fill, h, svg } from "#dom.js";
import { amount, percent } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */

/**
 * One cost of the selection, by member.
 * @typedef {object} Series
 * @property {string} id
 * @property {string} title
 * @property {number} whole
 * @property {Float64Array} values a large page lacks those of small scopes
 * @property {number} covered their sum
 * @property {boolean} isWhole whether the page has them all
 * @property {import("#data.js").Balance | undefined} balance of the whole, if that is known
 */

/** Beyond this, neighbours share a bar, which shows the least and the most of them. */
const maxBars = 128;

/** The series that the reader last asked for. The list of loops and the text report go by own cost. */
let preferred = "own";

/**
 * Sums the cost of some nodes for each member, zeros included.
 * @param {Costs} costs
 * @param {"own" | "total"} kind
 * @param {number[]} nodes in preorder
 * @param {number} whole their cost
 * @param {import("#data.js").Balance} [known] as it was before the page was pruned
 */
function byMember(costs, kind, nodes, whole, known) {
  const { program } = costs;
  const spread = costs.spread ?? { node: [], member: [], value: [] };
  const values = new Float64Array(program.data.members.names.length);
  const detailed = costs.range ? nodes : nodes.filter((node) => !program.data.nodes.coarse[node]);
  let next = 0;
  for (const node of detailed) {
    const end = kind === "total" ? program.end[node] : node + 1;
    while (spread.node[next] < node) next++;
    for (; spread.node[next] < end; next++) values[spread.member[next]] += spread.value[next];
  }
  // A helper thread's cost is no member's, so the values need not add up.
  const isWhole = costs.sum(kind, detailed)[0] >= whole * (1 - 1e-9);
  const covered = values.reduce((sum, value) => sum + value);
  const sorted = values.toSorted();
  const found = { min: sorted[0], mean: covered / values.length, max: sorted[values.length - 1] };
  return { whole, values, covered, isWhole, balance: known ?? (isWhole ? found : undefined) };
}

/**
 * @param {Costs} costs
 * @param {import("#selection.js").Selection} selection
 */
export function spreadFigure(costs, { subject, sums, whole, contexts, index, isPart }) {
  const { kind, names } = costs.program.data.members;
  if (names.length < 2 || sums.total <= 0) return null;
  if (!costs.spread) return h("p", { class: "label" }, `The page has each ${kind}'s cost only for the whole run.`);
  const own = byMember(costs, "own", whole.own, sums.self, sums.selfSpread);
  const inclusive = byMember(costs, subject.inclusive, whole.inclusive, sums.total, sums.totalSpread);
  /** @type {Series[]} */
  const all = [
    { id: "own", title: "Own", ...own },
    { id: "inclusive", title: "Incl.", ...inclusive },
  ];
  if (contexts.length > 1 && !isPart) {
    const { nodes, total } = contexts[index];
    all.push({ id: "context", title: "Here", ...byMember(costs, subject.inclusive, nodes, total) });
  }
  const shown = all.filter((one) => one.whole > 0);
  const figure = h("figure", { id: "spread" });
  function draw() {
    const chosen = shown.find(({ id }) => id === preferred) ?? shown[0];
    const heading = { own: "Own cost", inclusive: "Inclusive cost" }[chosen.id] ?? "This context's inclusive cost";
    const rows = shown.map(({ id, title, balance }) => {
      const onclick = () => {
        preferred = id;
        draw();
        figure.querySelector("[aria-pressed=true]")?.closest("button")?.focus();
      };
      const button = h(
        "button",
        { type: "button", title: "Plot it", "aria-pressed": String(id === chosen.id), onclick },
        title,
      );
      return balanceRow(costs, id, button, balance);
    });
    if (sums.selfThreads) {
      const title = "Own cost over the threads of the rank where they are least even";
      rows.push(
        balanceRow(
          costs,
          "threads",
          h("span", { class: "label", title }, `in rank ${sums.selfThreads.rank}`),
          sums.selfThreads,
        ),
      );
    }
    const heads = h("tr", {}, ...["", "min", "mean", "max"].map((title) => h("th", { class: "label" }, title)));
    fill(figure, [h("h3", {}, `${heading} by ${kind}`), ...plot(costs, chosen), h("table", {}, heads, ...rows)]);
  }
  draw();
  return figure;
}

/**
 * @param {Costs} costs
 * @param {string} id
 * @param {HTMLElement} head
 * @param {import("#data.js").Balance} [balance]
 */
function balanceRow({ event }, id, head, balance) {
  const cells = /** @type {const} */ (["min", "mean", "max"]).map((figure) =>
    h(
      "td",
      { "data-figure": figure, "data-value": balance?.[figure] },
      balance ? amount(balance[figure], event.unit) : "?",
    ),
  );
  return h("tr", { "data-series": id }, h("th", {}, head), ...cells);
}

/**
 * @param {Costs} costs
 * @param {Series} chosen
 */
function plot({ program, event }, { values, covered, whole, isWhole }) {
  const { kind, names } = program.data.members;
  const note = (/** @type {string} */ text) => h("p", { class: "label" }, text);
  if (covered === 0 && isWhole) return [note("It lies in helper threads, which take no part in the balance.")];
  if (covered === 0) return [note(`The page keeps each ${kind}'s cost only for larger scopes.`)];
  const most = values.reduce((a, b) => Math.max(a, b));
  const mean = covered / values.length;
  return [
    bars(values, most, mean, (i) => `${names[i]}: ${amount(values[i], event.unit)}`),
    h("div", { class: "axis label" }, ...[0, names.length - 1].map((i) => h("span", {}, names[i].split(" (")[0]))),
    isWhole
      ? note(`Max is ${(most / mean).toFixed(2)} × mean, in ${names[values.indexOf(most)]}`)
      : note(`The plot covers ${percent(covered, whole)} of this cost.`),
  ];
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
