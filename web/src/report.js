// Looks things up in a report.

import { sum } from "#page/arithmetic.js";

/**
 * @template {Instance["tool"]} Tool @param {ReportData} data @param {Tool} tool
 * @returns {Extract<Instance, {tool: Tool}>[]}
 */
export const instancesOf = (data, tool) =>
  /** @type {Extract<Instance, {tool: Tool}>[]} */ (data.instances.filter((instance) => instance.tool === tool));

/** The profiles that have recorded a call. @param {ReportData} data */
export const profilesOf = (data) => instancesOf(data, "profile").filter((profile) => profile.sites.length > 0);

/** A title, with the instance's name if its tool has several. @param {ReportData} data @param {Instance} instance @param {string} title */
export const titled = (data, instance, title) =>
  instancesOf(data, instance.tool).length > 1 ? `${title} (${instance.name})` : title;

/** @param {ReportData} data */
export const findingsOf = (data) => instancesOf(data, "check").flatMap((check) => check.findings);

/** Those that have timed the ranks. @param {ReportData} data */
export const timersOf = (data) => [
  ...profilesOf(data),
  ...instancesOf(data, "trace").filter((trace) => trace.calls > 0),
];

/**
 * The instance whose times stand for the run. A trace that has covered about as much as that of `run.times` is preferred,
 * since it also knows the waiting; but not of a job that hangs, whose longest waits have not ended.
 * @param {ReportData} data
 */
export function mainTimer(data) {
  const covered = (/** @type {Profile | Trace} */ timer) => sum(timer.rank_times, (time) => time.seconds);
  const longest = timersOf(data).find((timer) => timer.name === data.run.times?.instance);
  const isAsLong = (/** @type {Trace} */ trace) =>
    longest && trace.calls > 0 && covered(trace) > 0.99 * covered(longest);
  return (data.run.status ? profilesOf(data)[0] : instancesOf(data, "trace").find(isAsLong)) ?? longest;
}

/** How some ranks' time divides. A loop that polls also waits between its calls. @param {RankTime[]} times */
export function timeParts(times) {
  const waiting = sum(times, (time) => time.waiting_seconds ?? 0);
  const mpi = sum(times, (time) => Math.max(0, time.mpi_seconds - (time.waiting_seconds ?? 0)));
  return { own: Math.max(0, sum(times, (time) => time.seconds) - mpi - waiting), mpi, waiting };
}

/** The words for those parts. @param {Profile | Trace} timer @returns {Record<string, string>} */
export const timePartNames = (timer) =>
  timer.tool === "trace"
    ? { own: "Own work", mpi: "Other time in MPI", waiting: "Waiting for other ranks" }
    : { own: "Own work", mpi: "In MPI" };
