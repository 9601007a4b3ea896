// The view of what the program has named: regions and values.

import { chosen } from "#page/address.js";
import { greatest, ratio } from "#page/arithmetic.js";
import * as column from "#page/columns.js";
import { hint, section } from "#page/dom.js";
import { instancesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";

/** @param {ReportData} data */
const withRegions = (data) => instancesOf(data, "profile").filter((profile) => profile.region_tree.length > 0);

/** Each tool that was on has the same values, so a table that repeats another is left out. @param {ReportData} data */
function withValues(data) {
  const all = data.instances.flatMap((instance) =>
    "values" in instance && Object.keys(instance.values).length > 0 ? [instance] : [],
  );
  const texts = all.map((instance) => JSON.stringify(instance.values));
  return all.filter((_, index) => texts.indexOf(texts[index]) === index);
}

/** @param {string} id @param {Profile["region_tree"]} rows */
const regionTable = (id, rows) =>
  table({
    id,
    rows,
    isChosen: (row) => row.path.at(-1) === chosen().region,
    columns: [
      {
        title: "Region",
        value: (row) => row.path.join(" > "),
        show: (/** @type {(typeof rows)[0]} */ { path }) => [
          path.slice(0, -1).map((outer) => `${outer} > `),
          column.regionLink(path[path.length - 1]),
        ],
      },
      column.withBar(
        column.time("Time", (row) => row.seconds),
        greatest(rows, (row) => row.seconds),
      ),
      column.count("Entries", (row) => row.entries),
      column.share("In MPI", (row) => ratio(row.mpi.seconds, row.seconds)),
      column.count("MPI calls", (row) => row.mpi.calls),
      column.size("Sent", (row) => row.bytes_sent),
      column.size("Received", (row) => row.bytes_received),
      ...column.spread((/** @type {Region} */ row) => row.seconds_per_rank),
    ],
  });

/** It is shown only if some region was entered from several others. @param {Profile} profile */
function byName({ name, regions, region_tree: tree }) {
  const rows = Object.entries(regions).map(([region, totals]) => ({ path: [region], ...totals }));
  return (
    rows.length < tree.length && section("Each region, wherever it was entered", regionTable(`${name}.regions`, rows))
  );
}

/** @param {Profile} profile */
function chosenRegion(profile) {
  const [name, region] = Object.entries(profile.regions).find(([name]) => name === chosen().region) ?? [];
  if (!region) return null;
  const rows = Object.entries(region.functions).map(([function_, totals]) => ({ function: function_, ...totals }));
  rows.sort((a, b) => b.seconds - a.seconds);
  const columns = [column.text("Function", (/** @type {(typeof rows)[0]} */ row) => row.function), ...column.totals];
  return section(`MPI calls in ${name}`, table({ id: `${profile.name}.regions.functions`, rows, columns }));
}

/** @param {string} instance @param {Values} values */
const valueTable = (instance, values) =>
  table({
    id: `${instance}.values`,
    rows: Object.entries(values).map(([name, value]) => ({ name, ...value })),
    columns: [
      column.text("Value", (row) => row.name),
      column.count("Samples", (row) => row.samples),
      column.real("Least", (row) => row.min),
      column.real("Mean", (row) => row.mean),
      column.real("Most", (row) => row.max),
      column.rank("On rank", (row) => row.max_rank),
      column.real("Most over mean", (row) => row.imbalance),
    ],
  });

/** @type {View} */
export const regionsView = {
  id: "regions",
  title: "Regions and values",
  exists: (data) => withRegions(data).length + withValues(data).length > 0,
  render: (data) => [
    withRegions(data).map((profile) => [
      section(
        titled(data, profile, "Regions"),
        hint("A region's figures include those of the regions inside it."),
        regionTable(`${profile.name}.region_tree`, profile.region_tree),
      ),
      byName(profile),
      chosenRegion(profile),
    ]),
    withValues(data).map(({ name, values }, _, all) =>
      section(all.length > 1 ? `Values (${name})` : "Values", valueTable(name, values)),
    ),
  ],
};
