// The timeline: a row for each rank or thread, coloured by what held each interval. Dragging chooses a range.
import { byId, fill, h, inputById } from "#dom.js";
import { amount, count } from "#format.js";
import { keyOfRow } from "#subjects.js";

/** @typedef {import("#data.js").Range} Range */
/** @typedef {{kind: "loop" | "code" | "wait", title: string, key: string, cells: number, color: string}} Activity */

/** For the work that holds the most intervals. They differ in lightness too, and none is the grey of a wait. */
const workColors = ["#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#e3d534", "#7a52c7", "#8c5a2b"];
const selectedColor = "#e0194c";
const others = {
  loop: { color: "#ecd3a4", title: "other loops" },
  code: { color: "#a9bcd9", title: "other code" },
  wait: { color: "#8b93a1", title: "waiting" },
};
/** A row is this many pixels of the canvas, which is then stretched. A wait fills only the middle one. */
const rowPixels = 3;
const labelHeight = 16;

/**
 * Gives the time at which an interval starts, in seconds.
 * @param {import("#data.js").Timeline} timeline
 * @param {number} interval
 */
const secondsAt = ({ start, step }, interval) => Number((start + interval * step).toFixed(9));

/**
 * Gives the range of some costs as --time takes it, or "" for the whole run.
 * @param {import("#costs.js").Costs} costs
 */
export function rangeText({ range, program }) {
  const { timeline } = program.data;
  return range && timeline ? `${secondsAt(timeline, range.first)},${secondsAt(timeline, range.end)}` : "";
}

/**
 * Returns the range that the page can sum which lies nearest to two times, or null if that is the whole run.
 * @param {import("#data.js").Timeline} timeline
 * @param {number} from in seconds
 * @param {number} to
 * @returns {Range | null}
 */
export function rangeBetween({ start, step, count, grain }, from, to) {
  const snap = (/** @type {number} */ time) => grain * Math.round((time - start) / step / grain);
  const first = Math.max(0, Math.min(snap(Math.min(from, to)), grain * Math.floor((count - 1) / grain)));
  const end = Math.min(count, Math.max(first + grain, snap(Math.max(from, to))));
  return first < end && end - first < count ? { first, end } : null;
}

/**
 * @param {import("#program.js").Program} program
 * @param {{scope: number, wait: string}} activity
 * @returns {Activity} its key is empty if nothing can be selected for it
 */
function describe(program, { scope, wait }) {
  const key = keyOfRow(program, { scope, title: wait });
  if (wait) return { kind: "wait", title: wait, key, cells: 0, color: "" };
  const { kind, title } = program.scope(scope);
  return { kind: kind === "loop" ? "loop" : "code", title, key, cells: 0, color: "" };
}

export class TimelinePane {
  #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline-canvas"));
  #track = byId("timeline-track");
  /** @type {Activity[]} as Timeline.activities */
  #activities;
  /** @type {Activity[]} those that hold the most intervals first */
  #byExtent;
  /** The key of the subject that the canvas was painted for. @type {string | null} */
  #painted = null;
  /** @type {Range | null} */
  #range = null;

  /**
   * @param {import("#program.js").Program} program
   * @param {import("#data.js").Timeline} timeline
   * @param {{select: (key: string) => void, setRange: (range: Range | null) => void}} actions
   */
  constructor(program, timeline, actions) {
    this.program = program;
    this.timeline = timeline;
    this.actions = actions;
    this.names = program.data.members.names;
    this.#activities = timeline.activities.map((activity) => describe(program, activity));
    for (const held of timeline.held) if (held >= 0) this.#activities[held].cells++;
    this.#byExtent = this.#activities.toSorted((a, b) => b.cells - a.cells);
    Object.assign(this.#canvas, { width: timeline.count, height: rowPixels * this.names.length });
    byId("timeline").style.setProperty("--rows", String(this.names.length));
    this.#drawAxis();
    this.#connect();
    new ResizeObserver(() => this.#drawLabels()).observe(this.#canvas);
  }

  /**
   * @param {Range | null} range
   * @param {string} selected a subject's key
   */
  show(range, selected) {
    this.#range = range;
    this.#drawRange(range);
    if (this.#painted === selected) return;
    this.#painted = selected;
    const unused = workColors.toReversed();
    for (const activity of this.#byExtent) {
      const { kind, key } = activity;
      activity.color = (kind !== "wait" && unused.pop()) || (key === selected ? selectedColor : others[kind].color);
    }
    this.#paint();
    this.#drawLegend(selected);
  }

  #paint() {
    const { held, count } = this.timeline;
    const image = new ImageData(count, rowPixels * this.names.length);
    const rgba = this.#activities.map(({ color }) =>
      Uint8Array.from([1, 3, 5, 7], (at) => Number.parseInt(`${color}ff`.slice(at, at + 2), 16)),
    );
    held.forEach((activity, cell) => {
      if (activity < 0) return;
      const top = Math.floor(cell / count) * rowPixels * count + (cell % count);
      const isWait = this.#activities[activity].kind === "wait";
      for (let y = 0; y < rowPixels; y++) if (y === 1 || !isWait) image.data.set(rgba[activity], 4 * (top + y * count));
    });
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
  }

  /** @param {string} selected */
  #drawLegend(selected) {
    const swatch = (/** @type {string} */ kind, /** @type {string} */ color) =>
      h("i", { class: kind, style: `background: ${color}` });
    const named = this.#byExtent
      .filter(({ kind, color }) => color !== others[kind].color)
      .map(({ kind, title, key, color }) =>
        h(
          "button",
          { type: "button", title, "aria-pressed": String(key === selected), onclick: () => this.actions.select(key) },
          swatch(kind, color),
          title.replace("loop at ", ""),
        ),
      );
    const shared = Object.entries(others).filter(([, { color }]) =>
      this.#activities.some((one) => one.color === color),
    );
    const legend = byId("timeline-legend");
    const hadFocus = legend.contains(document.activeElement);
    fill(legend, [...named, ...shared.map(([kind, { color, title }]) => h("span", {}, swatch(kind, color), title))]);
    if (hadFocus) named.find((button) => button.ariaPressed === "true")?.focus();
  }

  #drawAxis() {
    const { count: intervals, step, grain, oneClock, byProcedure } = this.timeline;
    const every = [1, 2, 5, 10, 20, 25, 50, 100].find((n) => intervals / n <= 10) ?? intervals;
    const ticks = Array.from({ length: Math.ceil(intervals / every - 0.5) }, (_, i) =>
      h("span", { style: `left: ${(100 * i * every) / intervals}%` }, `${secondsAt(this.timeline, i * every)} s`),
    );
    fill(byId("timeline-axis"), ticks);
    byId("timeline-grain").textContent = [
      `${count(this.names.length, this.program.data.members.kind)} in intervals of ${amount(step, "seconds")}`,
      grain > 1 && `ranges in steps of ${amount(step * grain, "seconds")}`,
      !oneClock && "no common clock, so each host starts at 0",
      byProcedure && "times are known only by procedure",
    ]
      .filter(Boolean)
      .join("; ");
  }

  /** Names as many rows as there is room for. */
  #drawLabels() {
    const rows = this.names;
    const height = this.#canvas.clientHeight / rows.length;
    const every = Math.ceil(labelHeight / height);
    const label = (/** @type {string} */ name, /** @type {number} */ row) =>
      row % every === 0 && h("span", { style: `top: ${row * height}px; line-height: ${Math.max(height, 12)}px` }, name);
    fill(byId("timeline-labels"), height > 0 ? rows.map(label) : []);
    this.#track.classList.toggle("ruled", height >= 8);
  }

  /** @param {Range | null} range */
  #drawRange(range) {
    const { first, end } = range ?? { first: 0, end: this.timeline.count };
    this.#track.style.setProperty("--from", `${(100 * first) / this.timeline.count}%`);
    this.#track.style.setProperty("--to", `${(100 * end) / this.timeline.count}%`);
    this.#track.classList.toggle("ranged", range !== null);
    inputById("time-from").value = String(secondsAt(this.timeline, first));
    inputById("time-to").value = String(secondsAt(this.timeline, end));
  }

  /** @param {PointerEvent} event */
  #cellAt({ clientX, clientY }) {
    const { count, held } = this.timeline;
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const within = (/** @type {number} */ share, /** @type {number} */ n) =>
      Math.max(0, Math.min(n - 1, Math.floor(share * n)));
    const [interval, row] = [
      within((clientX - left) / width, count),
      within((clientY - top) / height, this.names.length),
    ];
    const time = secondsAt(this.timeline, ((clientX - left) / width) * count);
    return { x: clientX, time, interval, row, activity: this.#activities[held[row * count + interval]] };
  }

  #connect() {
    const { timeline, actions } = this;
    const track = this.#track;
    /** @type {{x: number, time: number} | null} */
    let anchor = null;
    const isDrag = (/** @type {number} */ x) => anchor !== null && Math.abs(x - anchor.x) > 3;
    track.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      anchor = this.#cellAt(event);
      event.preventDefault(); // the keys stay with the rows
      track.setPointerCapture(event.pointerId);
    });
    track.addEventListener("pointermove", (event) => {
      const { x, time, interval, row, activity } = this.#cellAt(event);
      track.title = `${this.names[row]} at ${secondsAt(timeline, interval)} s: ${activity?.title ?? "no sample"}`;
      if (anchor && isDrag(x)) this.#drawRange(rangeBetween(timeline, anchor.time, time));
    });
    track.addEventListener("pointerup", (event) => {
      const { x, time, activity } = this.#cellAt(event);
      if (anchor && isDrag(x)) actions.setRange(rangeBetween(timeline, anchor.time, time));
      else if (anchor && activity?.key) actions.select(activity.key);
    });
    track.addEventListener("lostpointercapture", () => {
      anchor = null;
      this.#drawRange(this.#range);
    });
    const ends = ["time-from", "time-to"].map(inputById);
    for (const input of ends) {
      input.addEventListener("change", () => {
        const [from, to] = ends.map(({ value, valueAsNumber }, i) =>
          value ? valueAsNumber : i * Number.MAX_SAFE_INTEGER,
        );
        actions.setRange(rangeBetween(timeline, from, to));
      });
    }
  }
}
