// The view of the tables that other tools have filled.

import * as column from "#page/columns.js";
import { section } from "#page/dom.js";
import { instancesOf } from "#page/report.js";
import { table } from "#page/table.js";
import { quantityOf } from "#page/words.js";

/** @typedef {ToolTable["rows"][0]} Row */

/** @param {string} title @param {number} index @returns {Column<Row>[]} */
const columnsFor = (title, index) => [
  { title, value: (row) => row.sums[index], format: quantityOf(title) },
  { title: `Least ${title} on a rank`, value: (row) => row.per_rank[index].min, format: quantityOf(title) },
  { title: `Mean ${title}`, value: (row) => row.per_rank[index].mean, format: quantityOf(title) },
  { title: `Most ${title} on a rank`, value: (row) => row.per_rank[index].max, format: quantityOf(title) },
  column.rank(`Rank with most ${title}`, (row) => row.per_rank[index].max_rank),
];

/** @type {View} */
export const toolTablesView = {
  id: "tools",
  title: "Other tools",
  exists: (data) => instancesOf(data, "tables").length > 0,
  render: (data) =>
    instancesOf(data, "tables").map((tool) =>
      tool.tables.map(({ name, key_title, titles, rows }) => {
        const id = `${tool.name}.${name}`;
        return section(
          id,
          table({ id, rows, columns: [column.text(key_title, (row) => row.key), ...titles.flatMap(columnsFor)] }),
        );
      }),
    ),
};
