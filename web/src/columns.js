// The columns that many tables have, and links that choose a rank, a line or a region.

import { chosen } from "#page/address.js";
import { ratio } from "#page/arithmetic.js";
import { asLength, element, link } from "#page/dom.js";
import * as words from "#page/words.js";

/** @param {number} rank */
export const rankLink = (rank) => link({ rank, lanes: null }, String(rank), { "aria-label": `Choose rank ${rank}` });

/** @param {string | null} line */
export const lineLink = (line) => line && link({ line }, line, { class: "code" });

/** @param {string | null} region */
export const regionLink = (region) => region && link({ region }, region);

/** @template Row @typedef {(row: Row) => number | null | undefined} NumberOf */

/** @param {(value: number) => string} format @param {string} [unit] */
function numeric(format, unit) {
  /** @template Row @param {string} title @param {NumberOf<Row>} value @returns {Column<Row>} */
  return (title, value) => ({ title, value, format, unit });
}

export const time = numeric(words.seconds, "s");
export const size = numeric(words.bytes, "B");
export const count = numeric(words.count);
export const share = numeric(words.percent);
export const real = numeric(words.number);

/** @template Row @param {string} title @param {(row: Row) => string | null | undefined} value @returns {Column<Row>} */
export const text = (title, value) => ({ title, value });

/** @template Row @param {string} title @param {NumberOf<Row>} value @returns {Column<Row>} */
export function rank(title, value) {
  const show = (/** @type {Row} */ row) => {
    const found = value(row);
    return found != null && rankLink(found);
  };
  return { title, value, format: String, show };
}

/** @template Row @param {string} title @param {(row: Row) => number[]} ranks @returns {Column<Row>} */
export const ranks = (title, ranks) => ({
  title,
  value: (row) => words.rankList(ranks(row), Number.POSITIVE_INFINITY),
  show: (row) => (ranks(row).length === 1 ? rankLink(ranks(row)[0]) : words.rankList(ranks(row))),
});

/** @template Row @param {string} title @param {(row: Row) => string | null} value @returns {Column<Row>} */
export const line = (title, value) => ({ title, value, show: (row) => lineLink(value(row)) });

/** @type {Column<Site>[]} */
export const site = [
  line("Line", words.place),
  text("Call", words.call),
  { title: "Region", value: (row) => row.region, show: (row) => regionLink(row.region) },
];

/** @type {Column<Totals>[]} */
export const totals = [
  time("Time", (row) => row.seconds),
  count("Calls", (row) => row.calls),
  size("Bytes", (row) => row.bytes),
];

/** A number with a bar before it. @template Row @param {Column<Row>} column @param {number} whole @returns {Column<Row>} */
export function withBar(column, whole) {
  const show = (/** @type {Row} */ row) => {
    const value = Number(column.value(row));
    const bar = element("i", { style: `width:${asLength(ratio(Math.abs(value), whole))}` });
    return [element("span", { class: "bar" }, bar), element("span", { class: "beside" }, column.format?.(value))];
  };
  return { ...column, show };
}

/**
 * How a quantity is spread over the ranks. The mean has a drawing of the whole range.
 * @template Row @param {(row: Row) => Spread} spreadOf @param {keyof Totals} quantity @returns {Column<Row>[]}
 */
export function spread(spreadOf, quantity = "seconds") {
  const rounded = numeric((value) => words.bytes(Math.round(value)), "B");
  const kind = { seconds: time, calls: numeric(words.quantityOf("calls")), bytes: rounded }[quantity];
  const means = kind("Mean", (/** @type {Row} */ row) => spreadOf(row).mean);
  const show = (/** @type {Row} */ row) => {
    const { min, mean, max } = spreadOf(row);
    const range = element("i", { style: `left:${asLength(ratio(min, max))}` });
    const mark = element("b", { style: `left:${asLength(ratio(mean, max))}` });
    return [
      element("span", { class: "range" }, range, mark),
      element("span", { class: "beside" }, means.format?.(mean)),
    ];
  };
  return [
    kind("Least", (row) => spreadOf(row).min),
    { ...means, show },
    kind("Most", (row) => spreadOf(row).max),
    rank("Worst rank", (row) => spreadOf(row).max_rank),
  ];
}

/** @param {Site} site */
export const isChosenLine = (site) => words.place(site) === chosen().line;
