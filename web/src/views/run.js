// The view of the run's facts, and of all that limits this page.

import { element, section } from "#page/dom.js";
import { count, rankList, seconds } from "#page/words.js";

const MAX_HOSTS = 200;

/** A fact without a value is left out. @param {Record<string, string | null | undefined>} facts */
function list(facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return element(
    "dl",
    { class: "facts" },
    known.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}

/** @param {string} title @param {string[]} sentences */
const remarks = (title, sentences) =>
  sentences.length > 0 &&
  section(
    title,
    element(
      "ul",
      {},
      sentences.map((sentence) => element("li", {}, sentence)),
    ),
  );

/** @param {ReportData} data */
const facts = ({ run, ranks, command, complete, instances, sources }) => ({
  Command: command || run.program,
  Directory: run.directory,
  User: run.user,
  Job: run.job,
  Started: run.started,
  Length: seconds(run.seconds),
  State: complete ? run.state : `${run.state}, incomplete`,
  MPI: run.mpi,
  Ranks: count(ranks),
  "Counted ranks": rankList(run.selected_ranks ?? [], 100),
  "Incomplete ranks": rankList(run.incomplete_ranks, 100),
  "Ranks without results": rankList(run.absent_ranks, 100),
  Hosts:
    run.hosts.slice(0, MAX_HOSTS).join(", ") +
    (run.hosts.length > MAX_HOSTS ? `, ... (${count(run.hosts.length)} in all)` : ""),
  Tools: instances.map((instance) => instance.name).join(", "),
  Results: run.path,
  "Source text in this page": sources ? Object.keys(sources).join(", ") : "None. With --source, a line opens its text.",
});

/** @type {View} */
export const runView = {
  id: "run",
  title: "Run",
  exists: () => true,
  render: (data) => [
    remarks("Problems", data.run.problems),
    remarks("Notes", data.run.notes),
    remarks("Left out of this page", data.omissions),
    section("The run", list(facts(data))),
    Object.keys(data.run.settings).length > 0 && section("Settings", list(data.run.settings)),
  ],
};
