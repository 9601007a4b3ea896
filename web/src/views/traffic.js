// The view of who sends how much to whom.

import { chosen } from "#page/address.js";
import { greatest } from "#page/arithmetic.js";
import { heatMap } from "#page/charts/heat-map.js";
import * as column from "#page/columns.js";
import { element, hint, section, warning } from "#page/dom.js";
import { instancesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";
import { bytes, count, several } from "#page/words.js";

/** @param {Amount} amount */
const describe = (amount) => `${several(amount.messages, "message")}, ${bytes(amount.bytes)}`;

/** @param {string} title @param {string} id @param {Pairs} pairs @param {number} ranks */
function pairSection(title, id, pairs, ranks) {
  if (pairs.count === 0) return section(title, element("p", {}, "There is none."));
  const { rank } = chosen();
  const rows = pairs.heaviest.filter(({ from, to }) => rank === null || from === rank || to === rank);
  const list = table({
    id,
    rows,
    columns: [
      column.rank("From", (row) => row.from),
      column.rank("To", (row) => row.to),
      column.count("Messages", (row) => row.messages),
      column.withBar(
        column.size("Bytes", (row) => row.bytes),
        greatest(rows, (row) => row.bytes),
      ),
    ],
  });
  return section(
    title,
    hint(
      `${describe(pairs.total)}, between ${several(pairs.count, "pair")} of ranks.`,
      rank !== null && ` The list has those of rank ${rank}.`,
    ),
    pairs.heaviest.length < pairs.count &&
      warning(`The list is taken from the heaviest ${count(pairs.heaviest.length)} pairs. The map has all.`),
    element("div", { class: "pair" }, heatMap(title, pairs, ranks), list),
  );
}

/** @param {string} id @param {Traffic} traffic */
const collectives = (id, traffic) =>
  table({
    id,
    rows: Object.entries(traffic.collectives).map(([name, row]) => ({ name, ...row })),
    columns: [
      column.text("Function", (row) => row.name),
      column.count("Calls", (row) => row.calls),
      column.size("Sent", (row) => row.bytes_sent),
      column.size("Received", (row) => row.bytes_received),
    ],
  });

/** @param {Matrix} matrix */
const regions = (matrix) =>
  table({
    id: `${matrix.name}.regions`,
    rows: Object.entries(matrix.regions).map(([name, traffic]) => ({ name, ...traffic })),
    isChosen: (row) => row.name === chosen().region,
    columns: [
      { title: "Region", value: (row) => row.name, show: (row) => column.regionLink(row.name) },
      column.count("Messages", (row) => row.pairs.total.messages),
      column.size("Point-to-point", (row) => row.pairs.total.bytes),
      column.size("One-sided", (row) => row.one_sided.total.bytes),
    ],
  });

/** @param {ReportData} data @param {Matrix} matrix */
function ofMatrix(data, matrix) {
  const { region } = chosen();
  const traffic = region === null ? matrix.all : Object.entries(matrix.regions).find(([name]) => name === region)?.[1];
  const title = (/** @type {string} */ what) => titled(data, matrix, region === null ? what : `${what} in ${region}`);
  return [
    traffic
      ? [
          pairSection(title("Point-to-point traffic"), `${matrix.name}.pairs`, traffic.pairs, data.ranks),
          traffic.one_sided.count > 0 &&
            pairSection(title("One-sided traffic"), `${matrix.name}.one_sided`, traffic.one_sided, data.ranks),
          traffic.outside.messages > 0 && hint(`With other worlds: ${describe(traffic.outside)}.`),
          section(title("Collectives"), collectives(`${matrix.name}.collectives`, traffic)),
        ]
      : section(title("Traffic"), element("p", {}, "There is none.")),
    Object.keys(matrix.regions).length > 0 && section(titled(data, matrix, "Traffic by region"), regions(matrix)),
  ];
}

/** @type {View} */
export const trafficView = {
  id: "traffic",
  title: "Traffic",
  exists: (data) => instancesOf(data, "matrix").length > 0,
  render: (data) => instancesOf(data, "matrix").map((matrix) => ofMatrix(data, matrix)),
};
