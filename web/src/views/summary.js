// The first screen: where the time went, and what matters most.

import { cleared } from "#page/address.js";
import { ratio, sum } from "#page/arithmetic.js";
import { element, hint, link, section, tiles, warning } from "#page/dom.js";
import { findingsOf, instancesOf, mainTimer, profilesOf, timePartNames, timeParts } from "#page/report.js";
import { rankChart } from "#page/views/ranks.js";
import { call, count, percent, place, seconds, several } from "#page/words.js";

const TOP_LINES = 5;
const MAX_PROBLEMS = 3;

/** A link to evidence clears what would hide it. @param {Changes} changes @param {string} words @param {string | null} style */
const evidenceLink = (changes, words, style = null) => link({ ...cleared(), ...changes }, words, { class: style });

/** @param {ReportData} data */
function figures(data) {
  const [{ times, seconds: length, state, status }, timer] = [data.run, mainTimer(data)];
  const all = [
    {
      label: "Run time",
      value: seconds(length),
      more: /** @type {Content} */ (data.complete ? "without starting and ending MPI" : "until the last record"),
    },
  ];
  if (!data.complete) {
    const value = status?.cycle.length
      ? "Deadlock"
      : { running: "Running", unfinished: "Did not finish", finished: "Incomplete" }[state];
    all.unshift({
      label: "The job",
      value,
      more: status ? evidenceLink({ view: "findings" }, "see the ranks") : evidenceLink({ view: "run" }, "see the run"),
    });
  }
  if (times) {
    const { mean, max, max_rank } = times.mpi_share;
    all.push({ label: "In MPI", value: percent(mean), more: `at most ${percent(max)}, on rank ${max_rank}` });
    all.push({
      label: "Load balance",
      value: percent(times.load_balance),
      more: `rank ${times.busiest_rank} works longest`,
    });
  }
  if (timer?.tool === "trace" && !status) {
    const share = ratio(
      timeParts(timer.rank_times).waiting,
      sum(timer.rank_times, (time) => time.seconds),
    );
    all.push({
      label: "Waiting",
      value: percent(share),
      more: evidenceLink({ view: "waiting" }, "see its causes"),
    });
  }
  if (instancesOf(data, "check").length > 0) {
    const found = findingsOf(data).filter(({ severity }) => severity === "error").length;
    const warnings = findingsOf(data).length - found;
    const more =
      found + warnings > 0 && evidenceLink({ view: "findings" }, found > 0 ? "see them" : several(warnings, "warning"));
    all.push({ label: "Use of MPI", value: found > 0 ? several(found, "finding") : "No findings", more });
  }
  return tiles(all);
}

/** @param {ReportData} data */
function headlines(data) {
  const destinations = {
    status: data.run.status ? ["findings", "See where the ranks stood"] : ["run", "See the run"],
    findings: ["findings", "See the findings"],
    ranks: ["ranks", "See the ranks"],
    waiting: ["waiting", "See the waiting"],
    lines: profilesOf(data).length > 0 ? ["lines", "See the line"] : ["ranks", "See the ranks"],
  };
  const items = data.run.headlines.map((text, index) => {
    const [view, words] = destinations[data.evidence[index].in];
    return element("li", {}, `${text} `, evidenceLink({ view, line: data.evidence[index].place ?? null }, words));
  });
  return items.length > 0 && section("What matters", element("ol", { class: "headlines" }, items));
}

/** @param {Profile | Trace} timer */
function timeBar(timer) {
  const parts = /** @type {Record<string, number>} */ (timeParts(timer.rank_times));
  const [names, whole] = [Object.entries(timePartNames(timer)), sum(Object.values(parts), Number)];
  const bar = names.map(([part]) =>
    element("i", { class: `swatch ${part}`, style: `flex:${ratio(parts[part], whole)}` }),
  );
  const keys = names.map(([part, name]) =>
    element(
      "li",
      {},
      element("i", { class: `swatch ${part}` }),
      `${name} `,
      element("b", {}, percent(ratio(parts[part], whole))),
    ),
  );
  return [element("div", { class: "stack" }, bar), element("ul", { class: "legend" }, keys)];
}

/** @param {Profile} profile */
function costliestLines(profile) {
  const isStartOrEnd = (/** @type {Site} */ site) =>
    /^MPI_(Init(_thread)?|Finalize|Session_(init|finalize))$/.test(site.function);
  const items = profile.lines
    .filter((row) => !isStartOrEnd(row))
    .slice(0, TOP_LINES)
    .map((row) => {
      const { max, max_rank } = row.per_rank.seconds;
      return element(
        "li",
        {},
        evidenceLink({ view: "lines", line: place(row) }, place(row), "code"),
        ` ${call(row)}: `,
        element("b", {}, seconds(row.seconds)),
        ` in ${several(row.calls, "call")}; rank ${max_rank} has the most, ${seconds(max)}`,
      );
    });
  return items.length > 0 && section("The costliest lines", element("ol", { class: "headlines" }, items));
}

/** @param {ReportData} data */
function caveats({ run, omissions }) {
  const others = run.notes.length + omissions.length + Math.max(0, run.problems.length - MAX_PROBLEMS);
  return [
    run.problems.slice(0, MAX_PROBLEMS).map((problem) => warning(`Problem: ${problem}`)),
    others > 0 &&
      hint(link({ view: "run" }, `Read ${count(others)} more ${others > 1 ? "notes" : "note"} on this run`)),
  ];
}

/** @type {View} */
export const summaryView = {
  id: "summary",
  title: "Summary",
  exists: () => true,
  render(data) {
    const [timer, [profile]] = [mainTimer(data), profilesOf(data)];
    const recorded =
      timer && hint(`Of all ranks' time, as ${timer.name} recorded it, without starting and ending MPI.`);
    return [
      caveats(data),
      figures(data),
      headlines(data),
      element(
        "div",
        { class: "pair" },
        timer && section("Where the time went", timeBar(timer), rankChart(timer)[0], recorded),
        profile && costliestLines(profile),
      ),
    ];
  },
};
