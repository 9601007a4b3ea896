// A table that sorts, filters and copies itself as CSV.

import { get, remember } from "#page/address.js";
import { csv } from "#page/csv.js";
import { button, element, replace } from "#page/dom.js";
import { count, several } from "#page/words.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 500;
const NATURAL = new Intl.Collator("en", { numeric: true });
/** How many rows the reader has asked for, by table. @type {Map<string, number>} */
const limits = new Map();

/** @template Row @param {Column<Row>} column @param {Row} row */
function textOf(column, row) {
  const value = column.value(row) ?? "";
  return typeof value === "number" && column.format ? column.format(value) : String(value);
}

/** Each word must be somewhere in the row. @template Row @param {Row[]} rows @param {Column<Row>[]} columns @param {string} filter */
function filtered(rows, columns, filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter((row) => {
    const text = columns
      .map((column) => textOf(column, row))
      .join(" ")
      .toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** @template Row @param {Row[]} rows @param {Column<Row>} column @param {number} direction */
function sorted(rows, column, direction) {
  const compare = (/** @type {Row} */ first, /** @type {Row} */ second) => {
    const [a, b] = [column.value(first), column.value(second)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return direction * (column.format ? Number(a) - Number(b) : NATURAL.compare(String(a), String(b)));
  };
  return [...rows].sort(compare);
}

/**
 * @template Row
 * @param {object} parts
 * @param {string} parts.id names the table in the address; it is the list's path in the JSON where there is one
 * @param {Row[]} parts.rows
 * @param {Column<Row>[]} parts.columns one whose values are all missing is left out
 * @param {(row: Row) => boolean} [parts.isChosen]
 * @param {string} [parts.empty] what stands for a table without rows
 */
export function table({ id, rows, columns: offered, isChosen = () => false, empty = "There are none." }) {
  if (rows.length === 0) return element("p", {}, empty);
  const columns = offered.filter((column) => rows.some((row) => column.value(row) != null));
  const [body, status] = [element("tbody"), element("span", { role: "status" })];
  let [limit, matching] = [limits.get(id) ?? FIRST_ROWS, rows];

  const alignment = (/** @type {Column<Row>} */ column) => (column.format ? "number" : null);
  const cell = (/** @type {Column<Row>} */ column, /** @type {Row} */ row) =>
    element("td", { class: alignment(column) }, column.show ? column.show(row) : textOf(column, row));
  const line = (/** @type {Row} */ row) =>
    element(
      "tr",
      { "aria-current": isChosen(row) ? "true" : null },
      columns.map((column) => cell(column, row)),
    );

  function update() {
    const order = get(`sort:${id}`) ?? "";
    const [by, direction] = [columns.find(({ title }) => title === order.slice(1)), order[0] === "-" ? -1 : 1];
    const isPrinted = document.documentElement.classList.contains("printing");
    matching = isPrinted ? rows : filtered(rows, columns, filter.value);
    if (by) matching = sorted(matching, by, direction);
    for (const [index, header] of headers.entries()) {
      if (columns[index] === by) header.setAttribute("aria-sort", direction < 0 ? "descending" : "ascending");
      else header.removeAttribute("aria-sort");
    }
    body.classList.toggle("reordered", matching !== rows);
    const shown = matching.filter((row, index) => isPrinted || index < limit || (index < MORE_ROWS && isChosen(row)));
    replace(body, shown.map(line));
    const [part, all] = [
      shown.length < matching.length ? `${count(shown.length)} of ` : "",
      several(rows.length, "row"),
    ];
    status.textContent =
      part + (matching.length < rows.length ? `${count(matching.length)} that match, of ${all}` : all);
    more.hidden = shown.length === matching.length;
    more.textContent = matching.length <= limit + MORE_ROWS ? "Show all" : `Show ${MORE_ROWS} more`;
  }

  /** Numbers fall first, and text rises. @param {Column<Row>} column */
  function sortBy(column) {
    const [first, second] = (column.format ? ["-", "+"] : ["+", "-"]).map((sign) => sign + column.title);
    remember({ [`sort:${id}`]: get(`sort:${id}`) === first ? second : first });
    update();
  }

  async function copy() {
    const titles = columns.map(({ title, unit }) => (unit ? `${title} (${unit})` : title));
    try {
      await navigator.clipboard.writeText(
        csv([titles, ...matching.map((row) => columns.map(({ value }) => value(row)))]),
      );
      status.textContent = `Copied ${several(matching.length, "row")}`;
    } catch {
      status.textContent = "The browser does not let this page copy";
    }
  }

  function input() {
    remember({ [`filter:${id}`]: filter.value });
    update();
  }

  const headers = columns.map((column) =>
    element(
      "th",
      { scope: "col", class: alignment(column) },
      button(column.title, () => sortBy(column)),
    ),
  );
  const value = get(`filter:${id}`);
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${id}`,
    value,
    input,
  });
  const more = button("", () => {
    limit += MORE_ROWS;
    limits.set(id, limit);
    update();
    if (more.hidden) copier.focus();
  });
  const copier = button("Copy as CSV", copy);
  update();
  const grid = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return element(
    "div",
    { class: "table", "data-table": id },
    element("div", { class: "toolbar" }, filter, status, more, copier),
    element("div", { class: "scroller" }, grid),
  );
}
