// The view of what data moved on: communicators and files, and in which sizes.

import { greatest } from "#page/arithmetic.js";
import * as column from "#page/columns.js";
import { section } from "#page/dom.js";
import { profilesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";
import { bytes, sizeRange } from "#page/words.js";

/** @type {Column<Bucket>} */
const SIZE = { title: "Size", unit: "from B", value: (row) => row.min_bytes, format: bytes, show: sizeRange };

/** @param {Profile} profile */
const communicators = ({ name, communicators: rows }) =>
  table({
    id: `${name}.communicators`,
    rows,
    empty: "No call moved data on a communicator.",
    columns: [
      column.text("Communicator", (row) => row.name),
      column.count("Ranks", (row) => row.size),
      ...column.totals,
    ],
  });

/** @param {Profile} profile */
const files = ({ name, files: rows }) =>
  table({
    id: `${name}.files`,
    rows,
    columns: [
      column.text("File", (row) => row.path),
      column.time("Time", (row) => row.seconds),
      column.count("Calls", (row) => row.calls),
      column.size("Read", (row) => row.bytes_read),
      column.size("Written", (row) => row.bytes_written),
      column.size("Per second", (row) => Math.round(row.bytes_per_second)),
      column.count("Collective accesses", (row) => row.collective.calls),
      column.size("Collective bytes", (row) => row.collective.bytes),
      column.count("Independent accesses", (row) => row.independent.calls),
      column.size("Independent bytes", (row) => row.independent.bytes),
    ],
  });

/** @param {Profile} profile */
function sizes({ name, sizes: rows }) {
  const most = greatest(rows, (row) => Math.max(row.sent, row.received, row.collective));
  const counts = /** @type {const} */ ([
    ["Sent", "sent"],
    ["Received", "received"],
    ["Collective", "collective"],
  ]);
  const columns = counts.map(([title, key]) =>
    column.withBar(
      column.count(title, (/** @type {(typeof rows)[0]} */ row) => row[key]),
      most,
    ),
  );
  return table({ id: `${name}.sizes`, rows, columns: [SIZE, ...columns] });
}

/** @param {Profile} profile */
function sizesByOwner({ name, functions, files }) {
  const owners = [...Object.entries(functions), ...files.map((file) => /** @type {const} */ ([file.path, file]))];
  return table({
    id: `${name}.functions.sizes`,
    rows: owners.flatMap(([owner, { sizes }]) => sizes.map((bucket) => ({ owner, ...bucket }))),
    columns: [
      column.text("Function or file", (row) => row.owner),
      SIZE,
      column.count("Messages", (row) => row.messages),
    ],
  });
}

/** @type {View} */
export const communicatorsView = {
  id: "communicators",
  title: "Communicators and files",
  exists: (data) => profilesOf(data).length > 0,
  render: (data) =>
    profilesOf(data).map((profile) => [
      section(titled(data, profile, "Communicators"), communicators(profile)),
      profile.files.length > 0 && section(titled(data, profile, "Files"), files(profile)),
      section(titled(data, profile, "Message sizes"), sizes(profile)),
      section(titled(data, profile, "Sizes by function and file"), sizesByOwner(profile)),
    ]),
};
