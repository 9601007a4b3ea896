// Paints a timeline: its axis, its rows as calls or as summaries, and the messages between them.

import { chosen } from "#page/address.js";
import { firstAbove } from "#page/arithmetic.js";
import { label } from "#page/charts/paint.js";
import { spansIn } from "#page/timeline/rows.js";
import { COLUMN, LEFT, TOP } from "#page/timeline/viewport.js";
import { instant, place } from "#page/words.js";

export const MAX_ARROWS = 1500;

/** @typedef {{pen: CanvasRenderingContext2D, paint: import("#page/charts/paint.js").Paints, view: import("#page/timeline/viewport.js").Viewport}} Painter */

/** @param {CanvasRenderingContext2D} pen @param {Box} box */
const fill = (pen, { x, y, width, height }) => pen.fillRect(x, y, width, height);

/** @param {Painter} painter */
function drawAxis({ pen, paint, view }) {
  const least = Math.max(1, 120 * view.scale);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  pen.textAlign = "left";
  for (let time = Math.ceil(view.time.start / step) * step; time <= view.time.end; time += step) {
    pen.fillStyle = paint.rule;
    pen.fillRect(Math.round(view.x(time)), 4, 1, view.height);
    pen.fillStyle = paint.faint;
    pen.fillText(instant(time, step), view.x(time) + 4, 11);
  }
}

/** @param {Painter} painter @param {number} row */
function drawRegions({ pen, paint, view }, row) {
  const { visits, data } = view.timeline;
  const { low, high } = spansIn(visits, view.rows[row].first, view.time);
  const [wanted, drawnUntil] = [data.regions.indexOf(chosen().region ?? ""), Array(view.regionLevels).fill(0)];
  for (let index = low; index < high; index++) {
    const isChosen = visits.region[index] === wanted;
    const level = isChosen ? Math.min(visits.depth[index], view.regionLevels - 1) : visits.depth[index];
    if (level >= view.regionLevels || (visits.end[index] - visits.start[index]) / view.scale < 1) continue;
    const { x, width } = view.box(row, visits.start[index], visits.end[index]);
    if (width <= 0 || (x < drawnUntil[level] && !isChosen)) continue;
    const box = { x, y: TOP + row * view.rowHeight + level * view.levelHeight, width, height: view.levelHeight - 1 };
    drawnUntil[level] = x + width - 0.01;
    pen.fillStyle = isChosen ? paint.text : paint.region;
    fill(pen, box);
    pen.fillStyle = isChosen ? paint.card : paint.text;
    if (box.height >= 12) label(pen, data.regions[visits.region[index]], box);
  }
}

/** Where nothing was recorded. @param {Painter} painter @param {number} row */
function drawGaps({ pen, paint, view }, row) {
  const [{ gaps }, { first, end }] = [view.timeline, view.rows[row]];
  pen.fillStyle = paint.unknown;
  pen.globalAlpha = Math.max(0.25, 1 / (end - first));
  for (let lane = first; lane < end; lane++) {
    const { low, high } = spansIn(gaps, lane, view.time);
    for (let index = low; index < high; index++) fill(pen, view.box(row, gaps.start[index], gaps.end[index]));
  }
  pen.globalAlpha = 1;
}

/** A call that never returned ends in an arrowhead, at any zoom. @param {Painter} painter */
function drawEndless({ pen, paint, view }) {
  const { calls, endless } = view.timeline;
  pen.fillStyle = paint.text;
  for (const call of endless) {
    const lane = firstAbove(calls.first, call, 0, calls.first.length) - 1;
    const row = view.rows.findIndex(({ first, end }) => first <= lane && lane < end);
    if (row < 0 || calls.end[call] < view.time.start || calls.start[call] > view.time.end) continue;
    const { x, y, width, height } = view.box(row, calls.start[call], calls.end[call]);
    pen.beginPath();
    pen.moveTo(x + width - 9, y);
    pen.lineTo(x + width, y + height / 2);
    pen.lineTo(x + width - 9, y + height);
    pen.fill();
  }
}

/** A call that is shorter than a pixel is a tick of half the height, so that it does not look longer than it is. @param {Painter} painter @param {number} row @param {boolean[]} isFaded by site */
function drawCalls({ pen, paint, view }, row, isFaded) {
  const { calls, waits, data } = view.timeline;
  const { low, high } = spansIn(calls, view.rows[row].first, view.time);
  const waiting = spansIn(waits, view.rows[row].first, view.time);
  const named = [];
  for (let index = low; index < high; index++) {
    if (calls.end[index] < view.time.start) continue;
    const box = view.box(row, calls.start[index], calls.end[index]);
    const inset = calls.depth[index] > 0 ? box.height / 2 : 0;
    pen.globalAlpha = isFaded[calls.site[index]] ? 0.3 : 1;
    pen.fillStyle = inset > 0 ? paint.text : paint.mpi;
    if (box.width < 1) fill(pen, { ...box, y: box.y + box.height / 2, width: 1, height: box.height / 2 });
    else
      fill(pen, {
        ...box,
        y: box.y + inset,
        width: box.width > 4 ? box.width - 1 : box.width,
        height: box.height - inset,
      });
    if (inset === 0 && box.width > 40 && box.height >= 22 && pen.globalAlpha === 1)
      named.push({ box, site: data.sites[calls.site[index]] });
  }
  pen.globalAlpha = 1;
  pen.fillStyle = paint.waiting;
  for (let index = waiting.low; index < waiting.high; index++) {
    const box = view.box(row, waits.start[index], waits.end[index]);
    fill(pen, { ...box, y: box.y + box.height * 0.6, height: box.height * 0.4 });
  }
  pen.fillStyle = paint.onMpi;
  for (const { box, site } of named)
    label(pen, `${site.function} ${place(site)}`, { ...box, height: box.height * 0.6 });
}

/** Shares are heights, and never lengths, so that no summary looks like a call. @param {Painter} painter @param {{box: Box, mpi: number, waiting: number}[]} columns */
function drawShares({ pen, paint }, columns) {
  for (const part of /** @type {const} */ (["mpi", "waiting"])) {
    pen.fillStyle = paint[part];
    for (const { box, [part]: share } of columns) {
      if (share > 0) pen.fillRect(box.x, box.y + box.height * (1 - share), box.width, box.height * share);
    }
  }
}

/** @param {Painter} painter @param {number} row */
function drawSummary(painter, row) {
  const { view } = painter;
  const columns = [];
  const last = Math.min(view.time.end, view.timeline.data.detail_until);
  let before = view.rows[row].spentUntil(view.time.start);
  for (let start = view.time.start; start < last; start += COLUMN * view.scale) {
    const end = Math.min(last, start + COLUMN * view.scale);
    const after = view.rows[row].spentUntil(end);
    const [mpi, waiting] = [after.mpi - before.mpi, after.waiting - before.waiting].map((time) =>
      Math.min(1, time / (end - start)),
    );
    columns.push({ box: { ...view.box(row, start, end), width: COLUMN - 1 }, mpi, waiting });
    before = after;
  }
  drawShares(painter, columns);
}

/** The part whose calls are not in the page. @param {Painter} painter @param {number} row */
function drawLeftOut(painter, row) {
  const { pen, paint, view } = painter;
  const columns = [];
  const from = Math.max(view.time.start, view.timeline.data.detail_until);
  const [first, last] = [from, view.time.end].map((time) => view.columnAt(time).inGrid ?? 0);
  const { window: whole, grid } = view.timeline.data;
  const length = (whole.end - whole.start) / grid.columns;
  pen.fillStyle = paint.unknown;
  fill(pen, view.box(row, from, view.time.end));
  for (let column = first; column <= last; column++) {
    const [shares, start] = [view.rows[row].gridShares(column), whole.start + column * length];
    if (shares) columns.push({ box: view.box(row, Math.max(from, start), start + length), ...shares });
  }
  pen.globalAlpha = 0.6;
  drawShares(painter, columns);
  pen.globalAlpha = 1;
}

/** Each goes from the start of the call that sends to the end of the one that receives. @param {Painter["view"]} view */
function arrowsIn(view) {
  const { calls, operations } = view.timeline;
  const firstLane = view.rows[0].first;
  const arrows = [];
  const [low, high] = [calls.first[firstLane], calls.first[firstLane + view.rows.length]];
  const rowOf = (/** @type {number} */ call) => firstAbove(calls.first, call, 0, calls.first.length) - 1 - firstLane;
  for (let index = 0; index < operations.call.length && arrows.length <= MAX_ARROWS; index++) {
    const receiver = operations.call[index];
    const sender = receiver + operations.senderDistance[index];
    if (sender === receiver || calls.end[receiver] < view.time.start || calls.start[sender] > view.time.end) continue;
    if (Math.min(sender, receiver) < low || Math.max(sender, receiver) >= high) continue;
    arrows.push({ from: rowOf(sender), sent: calls.start[sender], to: rowOf(receiver), received: calls.end[receiver] });
  }
  return arrows;
}

/** It draws none if there are too many. @param {Painter} painter @returns {number} how many there are */
function drawArrows({ pen, paint, view }) {
  const arrows = arrowsIn(view);
  if (arrows.length > MAX_ARROWS) return arrows.length;
  const middle = (/** @type {number} */ row) => view.box(row, 0, 0).y + view.box(row, 0, 0).height / 2;
  pen.save();
  pen.beginPath();
  pen.rect(LEFT, 0, view.width, view.height);
  pen.clip();
  pen.beginPath();
  for (const { from, sent, to, received } of arrows) {
    const [x, y] = [view.x(received), middle(to)];
    const angle = Math.atan2(y - middle(from), x - view.x(sent));
    pen.moveTo(view.x(sent), middle(from));
    pen.lineTo(x, y);
    for (const barb of [angle - 0.4, angle + 0.4]) {
      pen.moveTo(x, y);
      pen.lineTo(x - 7 * Math.cos(barb), y - 7 * Math.sin(barb));
    }
  }
  pen.globalAlpha = arrows.length > 200 ? 0.35 : 0.8;
  pen.strokeStyle = paint.text;
  pen.stroke();
  pen.restore();
  return arrows.length;
}

/** @param {Painter} painter @returns {number | null} how many messages are in view, or null for a summary */
export function drawTimeline(painter) {
  const [{ pen, paint, view }, { rank, line }] = [painter, chosen()];
  const [{ data }, showsCalls] = [view.timeline, view.showsCalls()];
  const isFaded = data.sites.map((site) => line !== null && place(site) !== line);
  drawAxis(painter);
  for (const [index, row] of view.rows.entries()) {
    const [top, isChosen] = [TOP + index * view.rowHeight, row.lanes.some((lane) => lane.rank === rank)];
    pen.fillStyle = paint.chosen;
    if (isChosen) pen.fillRect(0, top, view.width, view.rowHeight - 2);
    pen.fillStyle = paint.rule;
    pen.fillRect(0, top + view.rowHeight - 3, view.width, 1);
    pen.fillStyle = paint.text;
    pen.textAlign = "right";
    pen.fillText(`${isChosen ? "▶ " : ""}${row.label}`, LEFT - 6, top + view.rowHeight / 2 - 1, LEFT - 8);
    drawGaps(painter, index);
    if (view.regionLevels > 0) drawRegions(painter, index);
    if (showsCalls) drawCalls(painter, index, isFaded);
    else drawSummary(painter, index);
    if (view.time.end > data.detail_until) drawLeftOut(painter, index);
  }
  drawEndless(painter);
  return showsCalls ? drawArrows(painter) : null;
}
