// What the pointer or the arrow keys can be on in a timeline, and its description.

import { clamp } from "#page/arithmetic.js";
import { OPERATION_KINDS, WAIT_KINDS } from "#page/timeline/decode.js";
import { spansIn } from "#page/timeline/rows.js";
import { LEFT, TOP } from "#page/timeline/viewport.js";
import * as words from "#page/words.js";

const MAX_OPERATIONS = 8;
/** In pixels. A short call is found from this far away. */
const REACH = 3;
const ANY_RANK = -2;

/** @typedef {import("#page/timeline/viewport.js").Viewport} Viewport */
/** @typedef {import("#page/timeline/decode.js").Timeline} Timeline */
/** A call, a row's label, or else the column of a row around a time. @typedef {{row: number, time: number, call: number | null, isLabel?: boolean}} Item */

/** The innermost call at a time, or else the nearest within a distance. @param {Viewport} view @param {number} row @param {number} time @param {number} within */
function callNear(view, row, time, within) {
  const { calls } = view.timeline;
  const { low, high } = spansIn(calls, view.rows[row].first, { start: time - within, end: time + within });
  let [nearest, least] = [/** @type {number | null} */ (null), within];
  for (let index = low; index < high; index++) {
    const distance = Math.max(0, calls.start[index] - time, time - calls.end[index]);
    if (distance <= least) [nearest, least] = [index, distance];
  }
  return nearest;
}

/** @param {Viewport} view @param {number} x @param {number} y @returns {Item | null} */
export function itemAt(view, x, y) {
  const [row, time] = [Math.floor((y - TOP) / view.rowHeight), view.timeAt(x)];
  if (row < 0 || row >= view.rows.length) return null;
  if (x < LEFT) return { row, time: view.time.start, call: null, isLabel: true };
  return { row, time, call: view.showsCalls() ? callNear(view, row, time, REACH * view.scale) : null };
}

/** The next call or column, which may lie outside the view. @param {Viewport} view @param {Item | null} from @param {number} right @param {number} down @returns {Item} */
export function step(view, from, right, down) {
  const { calls } = view.timeline;
  const row = clamp(from ? from.row + down : 0, 0, view.rows.length - 1);
  const lane = view.rows[row].first;
  if (from && from.call !== null && down === 0) {
    const call = clamp(from.call + right, calls.first[lane], calls.first[lane + 1] - 1);
    return { row, time: calls.start[call], call };
  }
  const time = clamp(from ? from.time + (right * view.length) / 50 : view.time.start, view.time.start, view.time.end);
  const hasCalls = view.showsCalls() && time < view.timeline.data.detail_until;
  return { row, time, call: hasCalls ? callNear(view, row, time, view.length) : null };
}

/** @param {Viewport} view @param {Item} item */
export function boxOf(view, { row, time, call, isLabel }) {
  if (isLabel) return { x: 0, y: TOP + row * view.rowHeight, width: LEFT, height: view.rowHeight - 3 };
  const { calls } = view.timeline;
  const { start, end } = call === null ? view.columnAt(time) : { start: calls.start[call], end: calls.end[call] };
  return view.box(row, start, end);
}

/** @param {Timeline} timeline @param {number} index */
function describeOperation({ operations }, index) {
  const [peer, tag, size] = [operations.peer[index], operations.tag[index], words.bytes(operations.bytes[index])];
  const who = peer >= 0 ? `rank ${peer}` : peer === ANY_RANK ? "any rank" : "another world";
  const envelope = `${who}, ${tag >= 0 ? `tag ${tag}` : "any tag"}`;
  const [root, target] = peer >= 0 ? [`, with root ${peer}`, `the window of ${who}`] : ["", "a file"];
  return {
    send: `Sends ${size} to ${envelope}`,
    post: `Posts a receive for up to ${size} from ${envelope}`,
    receive: `Receives ${size} from ${envelope}`,
    probe: `Finds ${size} from ${envelope}`,
    contribute: `Gives ${size} to the collective${root}`,
    obtain: `Gets ${size} from the collective${root}`,
    write: `Writes ${size} to ${target}`,
    read: `Reads ${size} from ${target}`,
    fail: "Returns an error",
    neverReturn: "This call never returned: the trace ends inside it",
  }[OPERATION_KINDS[operations.kind[index]]];
}

/** @param {Timeline} timeline @param {number} lane @param {number} time */
function describeRegions({ visits, data }, lane, time) {
  const { low, high } = spansIn(visits, lane, { start: time, end: time });
  const names = [];
  for (let index = low; index < high; index++) {
    if (visits.end[index] >= time) names.push(data.regions[visits.region[index]]);
  }
  return names.length > 0 ? [`In the region ${names.join(" > ")}`] : [];
}

/** @param {Timeline} timeline @param {number} lane @param {Stretch} time */
function describeWaiting({ waits }, lane, time) {
  const { low, high } = spansIn(waits, lane, time);
  const lines = [];
  for (let index = low; index < high; index++) {
    if (waits.end[index] <= time.start || waits.start[index] >= time.end) continue;
    const [length, kind] = [
      words.nanoseconds(waits.end[index] - waits.start[index]),
      words.waitKind(WAIT_KINDS[waits.kind[index]]),
    ];
    lines.push(`Waits ${length} for rank ${waits.forRank[index]} (${kind})`);
  }
  return lines;
}

/** @param {Viewport} view @param {import("#page/timeline/rows.js").Row} row @param {number} call */
function describeCall({ timeline }, row, call) {
  const { calls, operations, data } = timeline;
  const [site, start, end] = [data.sites[calls.site[call]], calls.start[call], calls.end[call]];
  const own = [];
  for (let index = operations.call.indexOf(call); index >= 0; index = operations.call.indexOf(call, index + 1))
    own.push(index);
  return [
    `${words.call(site)} at ${words.place(site)}`,
    `On ${row.name}, from ${words.instant(start, 1)}, for ${words.nanoseconds(end - start)}`,
    ...own.slice(0, MAX_OPERATIONS).map((index) => describeOperation(timeline, index)),
    ...(own.length > MAX_OPERATIONS ? [`... and ${words.count(own.length - MAX_OPERATIONS)} more`] : []),
    ...describeWaiting(timeline, row.first, { start, end }),
    ...describeRegions(timeline, row.first, start),
  ];
}

/** @param {Viewport} view @param {Item} item */
export function describe(view, { row: index, time, call, isLabel }) {
  const row = view.rows[index];
  if (isLabel) return [`Choose ${row.name}`];
  if (call !== null) return describeCall(view, row, call);
  const { start, end, inGrid } = view.columnAt(time);
  const title = `On ${row.name}, at ${words.instant(time, view.scale)}`;
  const unknown = row.lanes.filter((_, offset) => {
    const { low, high } = spansIn(view.timeline.gaps, row.first + offset, { start: time, end: time });
    return low < high;
  }).length;
  if (unknown === row.lanes.length) return [title, "Nothing was recorded here"];
  const regions = row.lanes.length === 1 ? describeRegions(view.timeline, row.first, time) : [];
  if (inGrid === null && view.showsCalls()) {
    return [title, "Outside MPI", ...describeWaiting(view.timeline, row.first, { start: time, end: time }), ...regions];
  }
  const [before, after] = [row.spentUntil(start), row.spentUntil(end)];
  const exact = {
    mpi: (after.mpi - before.mpi) / (end - start),
    waiting: (after.waiting - before.waiting) / (end - start),
  };
  const shares = inGrid === null ? exact : row.gridShares(inGrid);
  return [
    title,
    ...(shares
      ? [
          `A summary of ${words.nanoseconds(end - start)}: ${words.percent(shares.mpi)} in MPI, ${words.percent(shares.waiting)} waiting`,
        ]
      : []),
    ...(inGrid === null ? regions : ["The calls here are not in the page"]),
    ...(unknown > 0 ? [`Nothing was recorded here on ${words.several(unknown, "thread")}`] : []),
  ];
}
