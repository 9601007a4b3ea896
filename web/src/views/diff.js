// The one view of `qmpi diff`.

import { greatest } from "#page/arithmetic.js";
import * as column from "#page/columns.js";
import { element, section, tiles } from "#page/dom.js";
import { table } from "#page/table.js";
import { call, number, place, quantityOf, seconds } from "#page/words.js";

/** @param {number} change */
const signed = (change) => `${change < 0 ? "-" : "+"}${seconds(Math.abs(change))}`;

/** @template {Change} Row @param {string} title @param {string} id @param {Row[]} rows @param {Column<NoInfer<Row>>[]} names */
function changes(title, id, rows, names) {
  /** @type {Column<Row>[]} */
  const figures = [
    column.withBar(
      { title: "Change", unit: "s", value: (row) => row.change_seconds, format: signed },
      greatest(rows, (row) => Math.abs(row.change_seconds)),
    ),
    column.time("Old time", (row) => row.old?.rank_seconds),
    column.time("New time", (row) => row.new?.rank_seconds),
    column.count("Old calls", (row) => row.old?.calls),
    column.count("New calls", (row) => row.new?.calls),
    column.size("Old bytes", (row) => row.old?.bytes),
    column.size("New bytes", (row) => row.new?.bytes),
  ];
  return rows.length > 0 && section(title, table({ id, rows, columns: [...names, ...figures] }));
}

/** @param {DiffData["diff"]["tables"]} rows */
function toolTables(rows) {
  /** @param {string} title @param {"old" | "new"} side @returns {Column<(typeof rows)[0]>} */
  const sums = (title, side) => ({
    title,
    value: (row) => row[side],
    format: number,
    show: (row) => row[side] !== null && quantityOf(row.column)(row[side]),
  });
  return table({
    id: "tables",
    rows,
    columns: [
      column.text("Table", (row) => row.table),
      column.text("Row", (row) => row.key),
      column.text("Column", (row) => row.column),
      sums("Old", "old"),
      sums("New", "new"),
    ],
  });
}

/** @type {View<DiffData>} */
export const diffView = {
  id: "diff",
  title: "What has changed",
  exists: () => true,
  render: ({ diff, sentences }) => [
    tiles([
      { label: "Old", value: seconds(diff.seconds.old) },
      { label: "New", value: seconds(diff.seconds.new) },
      { label: "Change", value: `${diff.change_percent > 0 ? "+" : ""}${diff.change_percent.toFixed(1)}%` },
      { label: "Speed-up", value: number(diff.speedup) },
    ]),
    section(
      "The two runs",
      sentences.map((sentence) => element("p", {}, sentence)),
    ),
    changes("By line", "lines", diff.lines, [
      column.text("Line", place),
      column.text("Was line", (/** @type {Site & Change} */ row) =>
        row.old?.line && row.old.line !== row.line ? String(row.old.line) : null,
      ),
      column.text("Call", call),
    ]),
    changes("By region", "regions", diff.regions, [column.text("Region", (row) => row.name)]),
    changes("By function", "functions", diff.functions, [column.text("Function", (row) => row.name)]),
    diff.tables.length > 0 && section("The tools' own tables", toolTables(diff.tables)),
  ],
};
