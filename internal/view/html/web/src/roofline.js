// The roofline plot: each loop's measured arithmetic against its operations for a byte, under the roofs of one core.
import { byId, fill, svg } from "#dom.js";
import { count, giga, percent } from "#format.js";
import { scopeKey } from "#subjects.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#data.js").Roof} Roof */
/** @typedef {{key: string, title: string, share: number, intensity: number, flops: number, margin: number}} Point */

const inset = { left: 56, right: 16, top: 10, bottom: 34 };
/** So many of the costliest loops are named, where there is room. */
const namedLoops = 8;
const letterWidth = 6.5;
const labelHeight = 13;

/** A logarithmic axis. */
class Axis {
  /**
   * @param {number[]} values that it must hold
   * @param {number} from in pixels
   * @param {number} to
   */
  constructor(values, from, to) {
    const sorted = values.toSorted((a, b) => a - b);
    this.least = sorted[0] / 2;
    this.most = sorted[sorted.length - 1] * 2;
    /** @type {number[]} */
    this.ticks = [];
    for (let power = Math.floor(Math.log10(this.least)); 10 ** power < this.most; power++) {
      const steps = [1, 3].map((digit) => Number(`${digit}e${power}`));
      this.ticks.push(...steps.filter((value) => this.least <= value && value <= this.most));
    }
    this.perPower = (to - from) / Math.log10(this.most / this.least);
    this.from = from;
  }

  /** @param {number} value */
  at(value) {
    return this.from + this.perPower * Math.log10(Math.max(value, this.least) / this.least);
  }
}

/**
 * Returns the loops that have a place in the plot, the costliest first.
 * @param {Costs} costs
 * @returns {Point[]}
 */
function pointsOf({ program, listed, total }) {
  const points = program.data.listed.flatMap(({ scope }, row) => {
    const { title, diagnosis } = program.scope(scope);
    if (!diagnosis?.rate?.bytes || listed[row].total === 0) return [];
    const { flops, margin, bytes } = diagnosis.rate;
    const share = listed[row].self / total;
    return [{ key: scopeKey(program, scope), title, share, intensity: flops / bytes, flops, margin }];
  });
  return points.sort((a, b) => b.share - a.share);
}

export class RooflinePane {
  #plot = byId("roofline-plot");
  /** @type {Point[]} */
  #points = [];
  #selected = "";

  /**
   * @param {import("#data.js").Roofline} roofline
   * @param {(key: string) => void} select
   */
  constructor(roofline, select) {
    this.roofline = roofline;
    this.select = select;
    new ResizeObserver(() => this.#draw()).observe(this.#plot);
  }

  /**
   * @param {Costs} costs
   * @param {string} selected a subject's key
   */
  show(costs, selected) {
    this.#points = pointsOf(costs);
    this.#selected = selected;
    const share = this.#points.reduce((sum, point) => sum + point.share, 0);
    byId("roofline-note").textContent = [
      `It shows the ${count(this.#points.length, "loop")} with a measured rate, ${percent(share, 1)} of the cost.`,
      costs.range && "The rates are those of the whole run.",
      this.roofline.source,
    ]
      .filter(Boolean)
      .join(" ");
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#plot;
    const points = this.#points;
    if (width === 0 || points.length === 0) return fill(this.#plot, []);
    const { roofs } = this.roofline;
    const peak = Math.max(0, ...roofs.map(({ flops }) => flops));
    const ridges = roofs.filter(({ bytes }) => peak > 0 && bytes > 0).map(({ bytes }) => peak / bytes);
    // The names of the bandwidths need room on the left.
    const widths = [...points.flatMap(({ intensity }) => [intensity / 3, intensity]), ...ridges];
    const x = new Axis(widths, inset.left, width - inset.right);
    const heights = [...points, ...roofs].map(({ flops }) => flops).filter(Boolean);
    const y = new Axis(heights, height - inset.bottom, inset.top);
    const picture = svg(
      "svg",
      { width, height, role: "img", "aria-label": "Roofline plot; the list of loops has its rates" },
      ...grid(x, y),
      ...roofs.map((roof) => roofLine(roof, roofs, x, y)).reverse(),
      ...this.#dots(x, y),
    );
    fill(this.#plot, [picture]);
  }

  /**
   * @param {Axis} x
   * @param {Axis} y
   */
  #dots(x, y) {
    const isSelected = (/** @type {Point} */ point) => point.key === this.#selected;
    /** @type {{left: number, right: number, middle: number}[]} */
    const taken = [];
    const ordered = this.#points.toSorted((a, b) => Number(isSelected(b)) - Number(isSelected(a)));
    const labels = svg("g", { class: "names" });
    const dots = ordered.map((point, rank) => {
      const { key, title, share, intensity, flops, margin } = point;
      const [cx, cy, r] = [x.at(intensity), y.at(flops), 3 + 14 * Math.sqrt(Math.abs(share))];
      const name = title.replace("loop at ", "");
      const box = { left: cx + r + 3, right: cx + r + 3 + letterWidth * name.length, middle: cy };
      const overlaps = taken.some(
        ({ left, right, middle }) => left < box.right && box.left < right && Math.abs(middle - cy) < labelHeight,
      );
      if (rank < namedLoops && !overlaps) {
        taken.push({ ...box, left: cx - r });
        labels.append(svg("text", { x: box.left, y: cy + 4 }, name));
      }
      const hint = `${title}\n${giga(flops)} GFLOP/s at ${intensity.toPrecision(2)} FLOP a byte\n${percent(share, 1)} of the cost`;
      return svg(
        "g",
        { class: isSelected(point) ? "point selected" : "point", "data-value": flops, onclick: () => this.select(key) },
        svg("title", {}, hint),
        svg("circle", { cx, cy, r }),
        svg("line", { x1: cx, x2: cx, y1: y.at(flops - margin), y2: y.at(flops + margin) }),
      );
    });
    // Small dots lie on large ones, so that each can be clicked.
    return [...this.#points.map((point) => dots[ordered.indexOf(point)]), labels];
  }
}

/**
 * @param {Axis} x
 * @param {Axis} y
 */
function grid(x, y) {
  const [left, right, bottom, top] = [x.from, x.at(x.most), y.from, y.at(y.most)];
  const tick = (/** @type {string} */ anchor, /** @type {number[]} */ [x, y], /** @type {string} */ text, turn = 0) =>
    svg("text", { transform: `translate(${x} ${y}) rotate(${turn})`, "text-anchor": anchor }, text);
  return [
    ...x.ticks.flatMap((value) => [
      svg("line", { class: "grid", x1: x.at(value), x2: x.at(value), y1: bottom, y2: top }),
      tick("middle", [x.at(value), bottom + 14], String(value)),
    ]),
    ...y.ticks.flatMap((value) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y.at(value), y2: y.at(value) }),
      tick("end", [left - 5, y.at(value) + 4], String(value / 1e9)),
    ]),
    tick("middle", [(left + right) / 2, bottom + 29], "FLOP for each byte loaded or stored"),
    tick("middle", [12, (top + bottom) / 2], "GFLOP/s of one thread", -90),
  ];
}

/**
 * A bandwidth rises until it meets the highest peak, and a peak starts at the highest bandwidth.
 * @param {Roof} roof
 * @param {Roof[]} roofs
 * @param {Axis} x
 * @param {Axis} y
 */
function roofLine({ name, flops, bytes }, roofs, x, y) {
  const peak = Math.max(...roofs.map((roof) => roof.flops)) || y.most;
  const bandwidth = Math.max(...roofs.map((roof) => roof.bytes)) || Number.POSITIVE_INFINITY;
  const from = Math.max(x.least, bytes ? y.least / bytes : flops / bandwidth);
  const to = Math.min(x.most, bytes ? peak / bytes : x.most);
  if (from >= to) return null;
  const [x1, x2, y1, y2] = [x.at(from), x.at(to), y.at(flops || bytes * from), y.at(flops || bytes * to)];
  const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  const label = bytes
    ? svg(
        "text",
        { transform: `translate(${x1} ${y1}) rotate(${degrees})`, x: 8, y: -3 },
        `${name}: ${giga(bytes)} GB/s`,
      )
    : svg("text", { x: x2 - 4, y: y2 - 3, "text-anchor": "end" }, `${name}: ${giga(flops)} GFLOP/s`);
  return svg("g", { class: "roof" }, svg("line", { x1, x2, y1, y2 }), label);
}
