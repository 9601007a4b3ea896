// The view of the user's lines, with their spread over the ranks; and of functions and call sites.

import { chosen, get } from "#page/address.js";
import { greatest } from "#page/arithmetic.js";
import { rankBars } from "#page/charts/rank-bars.js";
import * as column from "#page/columns.js";
import { hint, link, section } from "#page/dom.js";
import { profilesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";

/** @param {Site} site */
const keyOf = (site) => JSON.stringify([site.function, site.file, site.line, site.address, site.via]);

/** @param {RankLine[]} rows */
const named = (rows) =>
  rows.map(([rank, name, file, line, address, via, calls, bytes, seconds]) => ({
    rank,
    key: JSON.stringify([name, file, line, address, via]),
    calls,
    bytes,
    seconds,
  }));

const QUANTITIES = /** @type {const} */ ([
  ["seconds", "time"],
  ["calls", "calls"],
  ["bytes", "bytes"],
]);
/** The quantity whose spread over the ranks is shown, and its name. */
const spreadOf = () => QUANTITIES.find(([, name]) => name === get("spread")) ?? QUANTITIES[0];

/** @template {Stats} Row @param {Row[]} rows @returns {Column<Row>[]} */
const statsColumns = (rows) => [
  column.withBar(
    column.totals[0],
    greatest(rows, (row) => row.seconds),
  ),
  ...column.totals.slice(1),
  ...column.spread((/** @type {Row} */ row) => row.per_rank[spreadOf()[0]], spreadOf()[0]),
];

/** The chosen line's time on each rank. @param {Profile} profile @param {ReturnType<typeof named>} own */
function chosenLine(profile, own) {
  const keys = new Set(profile.lines.filter(column.isChosenLine).map(keyOf));
  if (keys.size === 0) return null;
  const byRank = new Map(profile.rank_times.map(({ rank }) => [rank, 0]));
  for (const row of own.filter(({ key }) => keys.has(key)))
    byRank.set(row.rank, (byRank.get(row.rank) ?? 0) + row.seconds);
  const title = `${chosen().line} on each rank`;
  return section(
    title,
    rankBars(
      title,
      Array.from(byRank, ([rank, mpi]) => ({ rank, mpi })),
      { mpi: "In MPI" },
    ),
  );
}

/** @param {ReturnType<typeof named>} own @returns {Column<Site>[]} */
function chosenRankColumns(own) {
  const { rank } = chosen();
  const rows = new Map(own.filter((row) => row.rank === rank).map((row) => [row.key, row]));
  return [
    column.time(`Time on rank ${rank}`, (site) => rows.get(keyOf(site))?.seconds),
    column.count(`Calls on rank ${rank}`, (site) => rows.get(keyOf(site))?.calls),
    column.size(`Bytes on rank ${rank}`, (site) => rows.get(keyOf(site))?.bytes),
  ];
}

/** @param {ReportData} data @param {Profile} profile */
function ofProfile(data, profile) {
  const [{ rank, line, region }, rankLines] = [chosen(), data.rank_lines[profile.name]];
  const own = named(rankLines ?? []);
  const functions = Object.entries(profile.functions).map(([name, row]) => ({ name, ...row }));
  functions.sort((a, b) => b.seconds - a.seconds);
  const siteTable = (/** @type {"lines" | "sites"} */ list, /** @type {Column<Site>[]} */ more) =>
    table({
      id: `${profile.name}.${list}`,
      rows: profile[list],
      isChosen: column.isChosenLine,
      columns: [...column.site, ...more, ...statsColumns(profile[list])],
    });
  return [
    rankLines && chosenLine(profile, own),
    section(
      titled(data, profile, "Your lines"),
      hint(
        `Time, calls and bytes are those of all ranks. Least, mean and most are one rank's ${spreadOf()[1]}. `,
        QUANTITIES.filter((quantity) => quantity !== spreadOf()).map(([, name]) => [
          link({ spread: name }, `Show its ${name}`),
          ". ",
        ]),
      ),
      !rankLines &&
        (rank !== null || line !== null) &&
        hint("The run is too large for the page to have each rank's own figures. --ranks chooses a part."),
      region !== null &&
        hint("These are the calls of all regions. ", link({ view: "regions" }, `See those in ${region}`)),
      siteTable("lines", chosenRankColumns(own)),
    ),
    section(
      titled(data, profile, "MPI functions"),
      table({
        id: `${profile.name}.functions`,
        rows: functions,
        columns: [column.text("Function", (row) => row.name), ...statsColumns(functions)],
      }),
    ),
    profile.lines.some((row) => row.via !== null) &&
      section(
        titled(data, profile, "Call sites"),
        hint("These call MPI directly, whoever's code they are."),
        siteTable("sites", []),
      ),
  ];
}

/** @type {View} */
export const linesView = {
  id: "lines",
  title: "Lines",
  exists: (data) => profilesOf(data).length > 0,
  render: (data) => profilesOf(data).map((profile) => ofProfile(data, profile)),
};
