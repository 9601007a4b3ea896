// Quantities and places in words, spelt as the command's text spells them.

/** Three digits, or all those before the point. @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 0.01)) return value.toExponential(2).replace("+", "");
  return value.toFixed([9.995, 99.95].filter((limit) => size < limit && size > 0).length);
}

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "us"],
];

/** @param {number} time in seconds @returns {[number, string]} */
const unitFor = (time) => TIME_UNITS.find(([scale]) => Math.abs(time) >= scale * 0.9995) ?? [1e-9, "ns"];

/** @param {number} time */
export function seconds(time) {
  const [scale, unit] = unitFor(time);
  return time === 0 ? "0" : `${number(time / scale)} ${unit}`;
}

/** @param {number} time */
export const nanoseconds = (time) => seconds(time / 1e9);

/**
 * A point in time, with enough digits to tell it from one that is `step` away. Both are in nanoseconds.
 * @param {number} time @param {number} step
 */
export function instant(time, step) {
  const [scale, unit] = unitFor(time / 1e9);
  const decimals = Math.max(0, Math.ceil(Math.log10((scale * 1e9) / Math.max(step, 1)) - 1e-9));
  return time === 0 ? "0" : `${(time / 1e9 / scale).toFixed(decimals)} ${unit}`;
}

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export const count = (value) => GROUPED.format(value);

/** @param {number} value @param {string} noun */
export const several = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} share of 1 */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} size */
export function bytes(size) {
  const power = size < 1024 ? 0 : Math.floor(Math.log2(size) / 10);
  return `${(size / 1024 ** power).toFixed(2).replace(".00", "")} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

/** @param {Bucket} bucket */
export const sizeRange = ({ min_bytes, max_bytes }) =>
  min_bytes === max_bytes ? bytes(min_bytes) : `${bytes(min_bytes)} to under ${bytes(max_bytes + 1)}`;

/** A number of a tool's own table. The last word of its column's title may give its unit. @param {string} title */
export function quantityOf(title) {
  const unit = title.toLowerCase().split(/[ _-]/).pop();
  return (/** @type {number} */ value) => {
    if (unit === "seconds" && value >= 0) return seconds(value);
    if (!Number.isInteger(value)) return number(value);
    return unit === "bytes" && value >= 0 ? bytes(value) : count(value);
  };
}

/** `0-3, 8`, from ranks in order. @param {number[]} ranks @param {number} shown how many stretches to name */
export function rankList(ranks, shown = 6) {
  /** @type {number[][]} */
  const stretches = [];
  for (const [index, rank] of ranks.entries()) {
    if (ranks[index - 1] === rank - 1) stretches[stretches.length - 1][1] = rank;
    else stretches.push([rank]);
  }
  const more = stretches.length > shown ? `, ... (${count(ranks.length)} in all)` : "";
  return (
    stretches
      .slice(0, shown)
      .map((stretch) => stretch.join("-"))
      .join(", ") + more
  );
}

/** @param {number} first @param {number} last */
export const rankRange = (first, last) => (first === last ? `rank ${first}` : `ranks ${first}-${last}`);

/** `MPI_Allreduce`, or `KSPSolve > MPI_Allreduce`. @param {Site} site */
export const call = (site) => (site.via ? `${site.via} > ${site.function}` : site.function);

/** `loop.c:8`, or else the best that is known. It names the line in the address too. @param {Site} site */
export function place({ file, line, symbol, address }) {
  if (file !== null && line !== null) return `${file}:${line}`;
  return symbol && address ? `${symbol} (${address})` : (address ?? "an unknown place");
}

/** @param {SourceFrame} frame */
export const framePlace = ({ file, line }) => (file !== null && line !== null ? `${file}:${line}` : null);

/** @param {SourceFrame} frame */
export const frameName = (frame) => frame.symbol ?? frame.object ?? "?";

/** @param {string} kind as in the JSON */
export const waitKind = (kind) => (kind === "one_sided" ? "one-sided" : kind.replace("_", " "));
