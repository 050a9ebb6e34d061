// Numbers and paths as text.

const threeDigits = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** @typedef {[size: number, suffix: string][]} Scale largest first */

/** @type {Scale} */
const times = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
];
/** @type {Scale} */
const sizes = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];
/** @type {Scale} */
const counts = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
];

/**
 * @param {number} value
 * @param {Scale} scale
 */
function scaled(value, scale) {
  const [size, suffix] = scale.find(([size]) => value >= size * 0.9995) ?? scale[scale.length - 1];
  return `${threeDigits.format(value / size)} ${suffix}`;
}

/**
 * @param {number} value
 * @param {string} unit
 * @returns {string}
 */
export function amount(value, unit) {
  if (value === 0) return "0";
  if (value < 0) return `−${amount(-value, unit)}`;
  if (unit === "seconds") return scaled(value, times);
  if (unit === "nanoseconds") return scaled(value / 1e9, times);
  if (unit === "bytes") return scaled(value, sizes);
  return value < 1e5 ? whole.format(value) : scaled(value, counts);
}

/** @param {number} value gives it in billions, with no unit */
export const giga = (value) => threeDigits.format(value / 1e9);

/**
 * Gives the digits that the text report does, which rounds a tie to even where toFixed would round it up.
 * @param {number} value
 * @param {number} decimals 0 or 1
 */
export function fixed(value, decimals) {
  const roundsDown = decimals === 0 ? Math.abs(value) % 2 === 0.5 : Math.abs(value) % 1 === 0.25;
  return (roundsDown ? value - 0.01 * Math.sign(value) : value).toFixed(decimals);
}

/**
 * @param {number} part
 * @param {number} total
 */
export function percent(part, total) {
  return `${fixed(total === 0 ? 0 : (100 * part) / total, 1)}%`;
}

/**
 * @param {number} n
 * @param {string} noun its plural adds an s
 */
export function count(n, noun) {
  return `${whole.format(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {{file: string, line: number}} position */
export function place({ file, line }) {
  return file && line ? `${baseName(file)}:${line}` : baseName(file);
}
