// The view of each rank's time, and of where it ran.

import { chosen } from "#page/address.js";
import { ratio } from "#page/arithmetic.js";
import { rankBars } from "#page/charts/rank-bars.js";
import * as column from "#page/columns.js";
import { section, tiles } from "#page/dom.js";
import { timePartNames, timeParts, timersOf } from "#page/report.js";
import { table } from "#page/table.js";
import { percent, seconds } from "#page/words.js";

/** @param {{rank: number}} row */
const isChosen = (row) => row.rank === chosen().rank;

/** @param {Profile | Trace} timer */
export function rankChart(timer) {
  const ranks = timer.rank_times.map((time) => ({ rank: time.rank, ...timeParts([time]) }));
  return rankBars(`Time per rank, as ${timer.name} recorded it`, ranks, timePartNames(timer));
}

/** @param {Profile | Trace} timer */
const times = (timer) =>
  section(
    `Time per rank, as ${timer.name} recorded it`,
    tiles([
      { label: "Load balance", value: percent(timer.load_balance) },
      { label: "Communication efficiency", value: percent(timer.communication_efficiency) },
      { label: "Starting MPI", value: seconds(timer.startup_seconds), more: "the mean rank" },
      { label: "Ending MPI", value: seconds(timer.shutdown_seconds), more: "the mean rank" },
    ]),
    rankChart(timer),
    table({
      id: `${timer.name}.rank_times`,
      rows: timer.rank_times,
      isChosen,
      columns: [
        column.rank("Rank", (row) => row.rank),
        column.time("Time", (row) => row.seconds),
        column.time("Own work", (row) => timeParts([row]).own),
        column.time("In MPI", (row) => row.mpi_seconds),
        column.withBar(
          column.share("MPI's share", (row) => ratio(row.mpi_seconds, row.seconds)),
          1,
        ),
        column.time("Waiting", (row) => row.waiting_seconds),
        column.time("Starting MPI", (row) => row.startup_seconds),
        column.time("Ending MPI", (row) => row.shutdown_seconds),
      ],
    }),
  );

/** @param {Process[]} rows */
const processes = (rows) =>
  table({
    id: "run.processes",
    rows,
    isChosen,
    columns: [
      column.rank("Rank", (row) => row.rank),
      column.text("Host", (row) => row.host),
      column.text("CPUs", (row) => row.cpus),
      column.time("CPU time", (row) => row.cpu_seconds),
      column.time("Without a CPU", (row) => row.queued_seconds),
      column.size("Peak memory", (row) => row.peak_bytes),
    ],
  });

/** @type {View} */
export const ranksView = {
  id: "ranks",
  title: "Ranks",
  exists: () => true,
  render: (data) => [timersOf(data).map(times), section("Where the ranks ran", processes(data.run.processes))],
};
