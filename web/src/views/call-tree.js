// The view of the paths by which MPI is called.

import { chosen } from "#page/address.js";
import { greatest } from "#page/arithmetic.js";
import { flameGraph } from "#page/charts/flame-graph.js";
import * as column from "#page/columns.js";
import { element, section } from "#page/dom.js";
import { profilesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";
import { frameName, framePlace } from "#page/words.js";

const MAX_INDENT = 24;

/** @param {SourceFrame} frame */
const isChosen = (frame) => chosen().line !== null && framePlace(frame) === chosen().line;

/** @param {SourceFrame} frame */
const describe = (frame) => (framePlace(frame) ? `${frameName(frame)} (${framePlace(frame)})` : frameName(frame));

/** @param {Profile} profile */
const tree = ({ name, call_tree: rows }) =>
  table({
    id: `${name}.call_tree`,
    rows,
    isChosen,
    columns: [
      {
        title: "Frame",
        value: frameName,
        show: (/** @type {TreeRow} */ row) =>
          element("div", { class: "indented", style: `--depth:${Math.min(row.depth, MAX_INDENT)}` }, frameName(row)),
      },
      column.line("Line", framePlace),
      column.count("Depth", (row) => row.depth),
      column.withBar(
        column.totals[0],
        greatest(rows, (row) => row.seconds),
      ),
      ...column.totals.slice(1),
    ],
  });

/** @param {Profile} profile */
const paths = ({ name, paths: rows }) =>
  table({
    id: `${name}.paths`,
    rows,
    isChosen: (row) => row.frames.some(isChosen),
    columns: [
      column.text("Function", (row) => row.function),
      column.text("Callers, from the inside out", (row) => row.frames.map(describe).join(" < ")),
      ...column.totals,
    ],
  });

/** @type {View} */
export const callTreeView = {
  id: "calls",
  title: "Call tree",
  exists: (data) => profilesOf(data).length > 0,
  render: (data) =>
    profilesOf(data).map((profile) => [
      section(titled(data, profile, "Flame graph"), flameGraph(`frame:${profile.name}`, profile.call_tree)),
      section(titled(data, profile, "Call tree"), tree(profile)),
      section(titled(data, profile, "Whole paths"), paths(profile)),
    ]),
};
