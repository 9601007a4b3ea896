// A call tree, with each frame as wide as the time in MPI below it.

import { chosen, getNumber, go } from "#page/address.js";
import { clamp, greatest, ratio, sum } from "#page/arithmetic.js";
import { chart } from "#page/charts/chart.js";
import { label } from "#page/charts/paint.js";
import { hint, legend, link } from "#page/dom.js";
import { frameName, framePlace, percent, seconds, several } from "#page/words.js";

const ROW = 22;

/** @typedef {TreeRow & {index: number, start: number, isLeaf: boolean}} Flame `start` is in seconds from the left */

/** @param {TreeRow[]} tree @returns {Flame[]} */
function layOut(tree) {
  const nextStarts = [0];
  return tree.map((row, index) => {
    const start = nextStarts[row.depth];
    nextStarts.splice(row.depth, 2, start + row.seconds, start);
    return { ...row, index, start, isLeaf: (tree[index + 1]?.depth ?? 0) <= row.depth };
  });
}

/** @param {string} key names the frame that fills the width, in the address @param {TreeRow[]} tree */
export function flameGraph(key, tree) {
  const all = layOut(tree);
  const total = sum(tree, (row) => (row.depth === 0 ? row.seconds : 0));
  const focus = all[getNumber(key) ?? -1];
  const [left, length] = focus ? [focus.start, focus.seconds] : [0, total];
  const overlap = (/** @type {Flame} */ flame) =>
    Math.min(flame.start + flame.seconds, left + length) - Math.max(flame.start, left);
  const flames = all.filter((flame) => overlap(flame) > length / 2000);
  let scale = 1;
  const boxOf = (/** @type {Flame} */ flame) => ({
    x: Math.max(0, flame.start - left) * scale,
    y: flame.depth * ROW,
    width: Math.max(1, overlap(flame) * scale - 1),
    height: ROW - 1,
  });

  /** @type {import("#page/charts/chart.js").Drawing<Flame>["draw"]} */
  function draw(pen, paint, width) {
    scale = width / length;
    for (const flame of flames) {
      const [box, place] = [boxOf(flame), framePlace(flame)];
      const isChosen = place !== null && place === chosen().line;
      pen.fillStyle = flame.isLeaf ? paint.mpi : isChosen ? paint.chosen : paint.own;
      pen.fillRect(box.x, box.y, box.width, box.height);
      pen.fillStyle = flame.isLeaf ? paint.onMpi : paint.text;
      label(pen, `${isChosen ? "▶ " : ""}${frameName(flame)} ${place ?? ""}`, box);
    }
  }

  /** @param {number} x @param {number} y */
  const itemAt = (x, y) =>
    flames.findLast((flame) => {
      const box = boxOf(flame);
      return flame.depth === Math.floor(y / ROW) && box.x <= x && x <= box.x + box.width + 1;
    }) ?? null;

  /** @param {Flame | null} from @param {number} right @param {number} down */
  function step(from, right, down) {
    if (from === null) return flames[0] ?? null;
    if (down !== 0) return itemAt(boxOf(from).x + 0.1, (from.depth + down) * ROW);
    const row = flames.filter((flame) => flame.depth === from.depth);
    return row[clamp(row.indexOf(from) + right, 0, row.length - 1)];
  }

  const { frame } = chart({
    name: "Flame graph",
    height: () => (greatest(flames, (flame) => flame.depth) + 1) * ROW,
    draw,
    itemAt,
    step,
    boxOf,
    describe: (flame) => [
      `${frameName(flame)} ${framePlace(flame) ?? ""}`,
      `${seconds(flame.seconds)} (${percent(ratio(flame.seconds, total))}) in ${several(flame.calls, "call")}`,
    ],
    choose: (flame) => go({ [key]: flame.index, line: framePlace(flame) ?? chosen().line }),
  });
  return [
    hint(
      "A frame is as wide as all ranks' time in the MPI calls below it. Choose one to widen it. ",
      focus && link({ [key]: null }, "Show all"),
    ),
    frame,
    legend({ own: "A caller", mpi: "The MPI function" }),
  ];
}
