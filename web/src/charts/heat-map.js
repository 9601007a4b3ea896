// The bytes between each two ranks, or groups of ranks.

import { chosen, go } from "#page/address.js";
import { clamp, greatest } from "#page/arithmetic.js";
import { chart } from "#page/charts/chart.js";
import { element, hint } from "#page/dom.js";
import { bytes, rankRange, several } from "#page/words.js";

const [LEFT, TOP] = [58, 36];
/** The least strength of a cell that has any traffic. */
const FAINTEST = 0.15;

/** @typedef {{from: number, to: number}} Cell */

/** @param {string} name @param {Pairs} pairs @param {number} ranks */
export function heatMap(name, { cells, ranks_per_cell: perCell }, ranks) {
  const side = Math.ceil(ranks / perCell);
  const amounts = new Map(cells.map(([from, to, messages, size]) => [from * side + to, { messages, size }]));
  const most = greatest([...amounts.values()], (amount) => amount.size) || 1;
  const pitchFor = (/** @type {number} */ width) => Math.min(48, (width - LEFT - 4) / side);
  const ranksOf = (/** @type {number} */ index) =>
    rankRange(index * perCell, Math.min(ranks, (index + 1) * perCell) - 1);
  let pitch = 1;
  const boxOf = (/** @type {Cell} */ { from, to }) => ({
    x: LEFT + to * pitch,
    y: TOP + from * pitch,
    width: pitch,
    height: pitch,
  });

  /** @type {import("#page/charts/chart.js").Drawing<Cell>["draw"]} */
  function draw(pen, paint, width) {
    pitch = pitchFor(width);
    pen.fillStyle = paint.faint;
    pen.fillText("to rank", LEFT, 8);
    pen.fillText("from", 0, TOP - 10);
    for (let index = 0; index < side; index += Math.ceil((ranks > 100 ? 40 : 22) / pitch)) {
      pen.textAlign = "center";
      pen.fillText(String(index * perCell), LEFT + (index + 0.5) * pitch, TOP - 10);
      pen.textAlign = "right";
      pen.fillText(String(index * perCell), LEFT - 6, TOP + (index + 0.5) * pitch);
    }
    pen.fillStyle = paint.mpi;
    for (const [from, to, , size] of cells) {
      const { x, y } = boxOf({ from, to });
      pen.globalAlpha = FAINTEST + ((1 - FAINTEST) * size) / most;
      pen.fillRect(x, y, pitch - Number(pitch > 6), pitch - Number(pitch > 6));
    }
    pen.globalAlpha = 1;
    pen.strokeStyle = paint.rule;
    pen.strokeRect(LEFT - 0.5, TOP - 0.5, side * pitch, side * pitch);
    const { rank } = chosen();
    if (rank !== null) {
      const offset = Math.floor(rank / perCell) * pitch;
      pen.strokeStyle = paint.text;
      pen.strokeRect(LEFT, TOP + offset, side * pitch, pitch);
      pen.strokeRect(LEFT + offset, TOP, pitch, side * pitch);
    }
  }

  /** @param {number} x @param {number} y */
  function itemAt(x, y) {
    const [to, from] = [x - LEFT, y - TOP].map((offset) => Math.floor(offset / pitch));
    return Math.min(from, to) >= 0 && Math.max(from, to) < side ? { from, to } : null;
  }

  /** @param {Cell} cell */
  function describe({ from, to }) {
    const { messages, size } = amounts.get(from * side + to) ?? { messages: 0, size: 0 };
    return [`From ${ranksOf(from)} to ${ranksOf(to)}`, `${several(messages, "message")}, ${bytes(size)}`];
  }

  const { frame } = chart({
    name,
    height: (width) => TOP + 4 + side * pitchFor(width),
    draw,
    itemAt,
    step: (cell, right, down) =>
      cell
        ? { from: clamp(cell.from + down, 0, side - 1), to: clamp(cell.to + right, 0, side - 1) }
        : { from: 0, to: 0 },
    boxOf,
    describe,
    choose: (cell) => go({ rank: cell.from * perCell, lanes: null }),
  });
  const scale = element("p", { class: "legend" }, "Any traffic", element("i", { class: "swatch scale" }), bytes(most));
  return element("div", {}, frame, scale, perCell > 1 && hint(`Each cell sums ${perCell} by ${perCell} ranks.`));
}
