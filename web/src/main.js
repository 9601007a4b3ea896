// Reads the page's data, and starts it with the views for that.

import { chips } from "#page/choice.js";
import { warning } from "#page/dom.js";
import { start } from "#page/shell.js";
import { callTreeView } from "#page/views/call-tree.js";
import { communicatorsView } from "#page/views/communicators.js";
import { diffView } from "#page/views/diff.js";
import { findingsView } from "#page/views/findings.js";
import { linesView } from "#page/views/lines.js";
import { ranksView } from "#page/views/ranks.js";
import { regionsView } from "#page/views/regions.js";
import { runView } from "#page/views/run.js";
import { scrollToChosenLine, source } from "#page/views/source.js";
import { summaryView } from "#page/views/summary.js";
import { loadTimelines, timelineView } from "#page/views/timeline.js";
import { toolTablesView } from "#page/views/tool-tables.js";
import { trafficView } from "#page/views/traffic.js";
import { waitingView } from "#page/views/waiting.js";
import { rankList, several } from "#page/words.js";

/** @type {PageData} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

if (data.kind === "diff") {
  start({ title: "What has changed", subtitle: "QMPI", data, views: [diffView] });
} else {
  const { run } = data;
  await loadTimelines(data);
  start({
    title: data.command || run.program,
    subtitle: [
      "QMPI",
      `${several(data.ranks, "rank")} on ${several(run.hosts.length, "host")}`,
      run.mpi,
      run.started,
    ].join(" · "),
    data,
    views: [
      summaryView,
      findingsView,
      linesView,
      callTreeView,
      waitingView,
      timelineView,
      ranksView,
      trafficView,
      regionsView,
      communicatorsView,
      toolTablesView,
      runView,
    ],
    choice: chips,
    above: () => [
      run.selected_ranks &&
        warning(
          `Only the ranks ${rankList(run.selected_ranks)} are counted. What the others did and sent is left out.`,
        ),
      source(data),
    ],
    rendered: scrollToChosenLine,
  });
}
