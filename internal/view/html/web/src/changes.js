// Judges a change against the base run, as internal/costs/change does. The page has to do it itself, since the rows
// of the bottom-up view have no end. The browser tests hold the two to the same answers.
import { fixed } from "#format.js";

/** @typedef {{value: number, samples: number, period: number, repeats: number[]}} Cost */

/** The normal quantile of a 95% interval. */
const z = 1.959963984540054;

/**
 * @param {Cost} now
 * @param {Cost} base
 * @param {number} moved the part of the difference that only came from other code, or went there
 * @param {number} studentT the quantile for these repeats
 * @returns {import("#data.js").Change}
 */
export function judge(now, base, moved, studentT) {
  const difference = now.value - base.value;
  const percent = difference === 0 ? 0 : (100 * difference) / Math.abs(base.value);
  const ratios = [];
  if (now.value >= 0 && base.value >= 0) {
    if (now.period > 0 && base.period > 0) ratios.push(ratioBySamples(now, base));
    if (now.repeats.length + base.repeats.length > 0) ratios.push(ratioByRepeats(now, base, studentT));
  }
  const [low, high] = [Math.min(...ratios.map(([low]) => low)), Math.max(...ratios.map(([, high]) => high))];
  let verdict = ratios.length === 0 ? "unknown" : low > 1 ? "more" : high < 1 ? "less" : "unclear";
  const isNotable = Math.abs(moved) > 0.05 * Math.max(now.value, base.value);
  if (verdict !== "unclear" && isNotable && 3 * Math.abs(moved) >= Math.abs(difference)) verdict = "moved";

  const word = Number.isFinite(percent) ? percent === -100 && "gone" : "new";
  const hasInterval = verdict !== "unknown" && verdict !== "moved" && !word;
  return {
    verdict,
    text: { unclear: "~", moved: "moved" }[verdict] ?? (word || signed(percent, 1)),
    interval: hasInterval ? intervalText(100 * (low - 1), 100 * (high - 1)) : "",
  };
}

/**
 * Wilson's score interval for the new run's share of the samples, as one for the ratio of the costs.
 * @param {Cost} now
 * @param {Cost} base
 */
function ratioBySamples(now, base) {
  const n = now.samples + base.samples;
  const lowestShare = (/** @type {number} */ k) =>
    k <= 0 ? 0 : (k + (z * z) / 2 - z * Math.sqrt((k * (n - k)) / n + (z * z) / 4)) / (n + z * z);
  const periodOf = (/** @type {Cost} */ { value, samples, period }) => (samples && value ? value / samples : period);
  const [p, q] = [lowestShare(now.samples - 0.5), lowestShare(base.samples - 0.5)];
  const scale = periodOf(now) / periodOf(base);
  return [(scale * p) / (1 - p), (scale * (1 - q)) / q];
}

/**
 * Student's interval for the logarithm of the ratio.
 * @param {Cost} now
 * @param {Cost} base
 * @param {number} studentT
 */
function ratioByRepeats(now, base, studentT) {
  if (now.value === 0 && base.value === 0) return [0, Number.POSITIVE_INFINITY];
  const squares = [now, base]
    .flatMap(({ value, repeats }) => (value > 0 ? repeats.map((one) => (one / value - 1) ** 2) : []))
    .reduce((sum, square) => sum + square, 0);
  const [m, n] = [now, base].map(({ repeats }) => Math.max(1, repeats.length));
  const factor = Math.exp(studentT * Math.sqrt((squares / (m + n - 2)) * (1 / m + 1 / n)));
  return [now.value / base.value / factor, (now.value / base.value) * factor];
}

/**
 * @param {number} low in percent
 * @param {number} high
 */
function intervalText(low, high) {
  if (!Number.isFinite(high)) return `${signed(low, 0)}..`;
  const decimals = Math.min(Math.abs(low), Math.abs(high)) < 1 ? 1 : 0;
  return `${signed(low, decimals)}..${signed(high, decimals)}`;
}

/**
 * @param {number} percent
 * @param {number} decimals
 */
const signed = (percent, decimals) => `${percent > 0 ? "+" : ""}${fixed(percent, decimals)}%`;
