// The view of what is wrong: the findings of `check`, and where the ranks of a hung or killed job stood.

import { cycle } from "#page/charts/cycle.js";
import { narrowed } from "#page/choice.js";
import * as column from "#page/columns.js";
import { element, hint, section, warning } from "#page/dom.js";
import { instancesOf, titled } from "#page/report.js";
import { table } from "#page/table.js";
import { call, place, several } from "#page/words.js";

/** @type {Record<string, string>} */
const STATES = {
  inside: "in the call",
  polling: "polling without progress",
  after: "outside MPI, after the call",
  finished: "finished",
  off: "not known",
};

/** @param {ReportData} data @param {string} id @param {Finding[]} all */
function findings(data, id, all) {
  const { rows, note } = narrowed(
    data,
    all,
    (row) => row.ranks,
    (row) => row.other,
  );
  return [
    note,
    table({
      id,
      rows,
      empty: all.length === 0 ? "No findings." : "None belongs to your choice.",
      columns: [
        column.text("Kind", (row) => row.kind),
        ...column.site,
        {
          title: "What is wrong",
          value: (row) => row.message,
          show: (row) => element("div", { class: "prose" }, row.message, row.rule && hint(row.rule)),
        },
        {
          title: "Other call",
          value: ({ other }) => other && `${call(other)} at ${place(other)}`,
          show: ({ other }) => other && [`${call(other)} at `, column.lineLink(place(other))],
        },
        column.ranks("Ranks", (row) => row.ranks),
        column.count("Times", (row) => row.count),
      ],
    }),
  ];
}

/** @param {ReportData} data @param {Check} check */
function ofCheck(data, check) {
  const [errors, warnings] = ["error", "warning"].map((wanted) =>
    check.findings.filter(({ severity }) => severity === wanted),
  );
  return [
    section(
      titled(data, check, "Findings"),
      findings(data, `${check.name}.findings`, errors),
      check.suppressed > 0 && hint(`${several(check.suppressed, "finding")} suppressed.`),
    ),
    warnings.length > 0 &&
      section(titled(data, check, "Warnings, which may be meant"), findings(data, `${check.name}.warnings`, warnings)),
  ];
}

/** @param {ReportData} data */
function positions(data) {
  const { status, state } = data.run;
  if (!status) return null;
  const { rows, note } = narrowed(data, status.groups, (row) => row.ranks);
  const groups = table({
    id: "run.status.groups",
    rows,
    columns: [
      column.ranks("Ranks", (row) => row.ranks),
      column.text("State", (row) => STATES[row.state] ?? row.state),
      column.line("Line", (row) => (row.function ? place(row) : null)),
      ...column.site.slice(1),
      column.text("Peers", (row) => row.waiting || null),
      column.time("For", (row) => row.seconds || null),
    ],
  });
  return section(
    state === "running" ? "Where the ranks stand" : "Where the ranks stood",
    status.cycle.length > 0 && [warning("Deadlock: these ranks wait for each other in a cycle."), cycle(status.cycle)],
    note,
    groups,
  );
}

/** @type {View} */
export const findingsView = {
  id: "findings",
  title: "Findings",
  exists: (data) =>
    Boolean(data.run.status) || data.instances.some(({ tool }) => tool === "check" || tool === "watchdog"),
  render: (data) => [
    positions(data),
    instancesOf(data, "check").map((check) => ofCheck(data, check)),
    instancesOf(data, "watchdog").map((watchdog) =>
      section(
        titled(data, watchdog, "Watchdog"),
        element("p", {}, `${watchdog.alarm ? "A" : "No"} call outlasted the timeout.`),
      ),
    ),
  ],
};
