// The view of waiting: how much there is, what causes it, and the critical path.

import { chosen } from "#page/address.js";
import { greatest, ratio } from "#page/arithmetic.js";
import { narrowed } from "#page/choice.js";
import * as column from "#page/columns.js";
import { hint, link, section, tiles, warning } from "#page/dom.js";
import { instancesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";
import { percent, rankList, seconds, several, waitKind } from "#page/words.js";

/** @param {ReportData} data @param {Trace} trace */
function causes(data, trace) {
  const { rows, note } = narrowed(data, trace.causes, (row) => [row.rank]);
  return [
    hint("What a rank did while others waited for it, or for ranks that it had held up."),
    note,
    table({
      id: `${trace.name}.causes`,
      rows,
      columns: [
        column.rank("Rank", (row) => row.rank),
        column.text("Cause", (row) => (row.in_call ? "time inside" : "work before")),
        ...column.site,
        column.withBar(
          column.time("Waiting caused", (row) => row.seconds),
          greatest(trace.causes, (row) => row.seconds),
        ),
        column.time("Directly", (row) => row.direct_seconds),
      ],
    }),
  ];
}

/** @param {ReportData} data @param {Trace} trace */
function waits(data, trace) {
  const { rows, note } = narrowed(data, trace.waits, (row) => [...row.ranks, row.for_rank]);
  return [
    hint("Each time is the sum over all ranks."),
    note,
    table({
      id: `${trace.name}.waits`,
      rows,
      columns: [
        ...column.site,
        column.text("Kind", (row) => waitKind(row.kind)),
        column.withBar(
          column.time("Waiting", (row) => row.seconds),
          greatest(trace.waits, (row) => row.seconds),
        ),
        column.ranks("Who waits", (row) => row.ranks),
        column.rank("Longest for rank", (row) => row.for_rank),
        column.share("Its share", (row) => ratio(row.for_rank_seconds, row.seconds)),
      ],
    }),
  ];
}

/** @param {Trace} trace */
function criticalPath({ name, critical_path: path }) {
  if (path === null) return hint("It is not known, because the trace lacks a part of the run.");
  const saved = `${seconds(path.imbalance_seconds)} (${percent(ratio(path.imbalance_seconds, path.seconds))})`;
  return [
    hint(
      `The chain of work that sets the run's length takes ${seconds(path.seconds)}. Perfect balance would save ${saved}.`,
    ),
    table({
      id: `${name}.critical_path.ranks`,
      rows: path.ranks,
      isChosen: (row) => row.rank === chosen().rank,
      columns: [
        column.rank("Rank", (row) => row.rank),
        column.time("On the path", (row) => row.seconds),
        column.withBar(
          column.share("Share", (row) => ratio(row.seconds, path.seconds)),
          1,
        ),
      ],
    }),
  ];
}

/** @param {ReportData} data @param {Trace} trace */
const ofTrace = (data, trace) => [
  trace.truncated &&
    warning("The trace was truncated at its limit on disk, so these figures cover only its beginning."),
  data.run.status &&
    warning("Calls that have not returned are not counted as waiting. ", link({ view: "findings" }, "See them")),
  trace.unpaired_messages
    ? warning(
        `There may be more waiting: ${several(trace.unpaired_messages, "message")} near the edges of a window cannot be paired.`,
      )
    : null,
  trace.unpaired_ranks &&
    warning(
      `There may be more waiting, because the ranks ${rankList(trace.unpaired_ranks)} cannot be paired with others.`,
    ),
  tiles([
    {
      label: titled(data, trace, "All waiting"),
      value: seconds(trace.waiting_seconds),
      more: `in ${several(trace.calls, "call")} and ${several(trace.messages, "message")}`,
    },
    ...Object.entries(trace.waiting_by_kind).map(([kind, time]) => ({
      label: waitKind(kind),
      value: seconds(time),
      more: percent(ratio(time, trace.waiting_seconds)),
    })),
  ]),
  section(titled(data, trace, "Causes"), causes(data, trace)),
  section(titled(data, trace, "Where ranks wait"), waits(data, trace)),
  section(titled(data, trace, "Critical path"), criticalPath(trace)),
];

/** @type {View} */
export const waitingView = {
  id: "waiting",
  title: "Waiting",
  exists: (data) => instancesOf(data, "trace").length > 0,
  render: (data) => instancesOf(data, "trace").map((trace) => ofTrace(data, trace)),
};
