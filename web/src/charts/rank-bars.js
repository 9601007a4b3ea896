// A stack of times for each rank. Of many ranks, each bar is the mean of some that follow each other.

import { chosen, go } from "#page/address.js";
import { chunks, clamp, greatest, sum } from "#page/arithmetic.js";
import { chart } from "#page/charts/chart.js";
import { hint, legend } from "#page/dom.js";
import { rankRange, seconds } from "#page/words.js";

const MAX_BARS = 128;
const [LEFT, TOP, BOTTOM, HEIGHT] = [56, 14, 20, 150];

/** @typedef {"waiting" | "mpi" | "own"} Part */
/** @typedef {{rank: number} & Partial<Record<Part, number>>} RankParts */

/** @param {string} name @param {RankParts[]} ranks in order @param {Partial<Record<Part, string>>} names of the parts */
export function rankBars(name, ranks, names) {
  const parts = /** @type {Part[]} */ (Object.keys(names));
  const perBar = Math.ceil(ranks.length / MAX_BARS);
  const bars = chunks(ranks, perBar);
  const mean = (/** @type {RankParts[]} */ bar, /** @type {Part} */ part) =>
    sum(bar, (row) => row[part] ?? 0) / bar.length;
  const most = greatest(bars, (bar) => sum(parts, (part) => mean(bar, part))) || 1e-9;
  const worstOf = (/** @type {RankParts[]} */ bar) =>
    bar.reduce((worst, row) => ((row[parts[0]] ?? 0) > (worst[parts[0]] ?? 0) ? row : worst));
  let pitch = 1;
  const boxOf = (/** @type {number} */ index) => ({
    x: LEFT + index * pitch,
    y: TOP,
    width: pitch > 4 ? pitch * 0.85 : pitch,
    height: HEIGHT - TOP - BOTTOM,
  });

  /** @type {import("#page/charts/chart.js").Drawing<number>["draw"]} */
  function draw(pen, paint, width) {
    pitch = Math.min(90, (width - LEFT) / bars.length);
    pen.fillStyle = paint.faint;
    pen.textAlign = "right";
    for (const share of [0, 0.5, 1])
      pen.fillText(seconds(most * share), LEFT - 6, TOP + (1 - share) * (HEIGHT - TOP - BOTTOM));
    pen.textAlign = "center";
    for (const [index, bar] of bars.entries()) {
      const box = boxOf(index);
      let top = box.y + box.height;
      for (const part of parts) {
        const height = (mean(bar, part) / most) * box.height;
        top -= height;
        pen.fillStyle = paint[part];
        pen.fillRect(box.x, top, box.width, height);
      }
      pen.fillStyle = paint.text;
      if (bar.some((row) => row.rank === chosen().rank)) pen.fillText("▼", box.x + box.width / 2, 6);
      pen.fillStyle = paint.faint;
      if (index % Math.ceil(44 / pitch) === 0) pen.fillText(String(bar[0].rank), box.x + box.width / 2, HEIGHT - 8);
    }
  }

  /** @param {number} index */
  function describe(index) {
    const [bar, worst] = [bars[index], worstOf(bars[index])];
    const title = rankRange(bar[0].rank, bar[bar.length - 1].rank) + (bar.length > 1 ? ", mean" : "");
    const extreme =
      bar.length > 1 ? [`${names[parts[0]]} is longest on rank ${worst.rank}: ${seconds(worst[parts[0]] ?? 0)}`] : [];
    return [title, ...parts.map((part) => `${names[part]}: ${seconds(mean(bar, part))}`), ...extreme];
  }

  const { frame } = chart({
    name,
    height: () => HEIGHT,
    draw,
    itemAt: (x) => (x >= LEFT && x < LEFT + pitch * bars.length ? Math.floor((x - LEFT) / pitch) : null),
    step: (from, right, down) => (from === null ? 0 : clamp(from + right + down, 0, bars.length - 1)),
    boxOf,
    describe,
    choose: (index) => go({ rank: worstOf(bars[index]).rank, lanes: null }),
  });
  return [frame, legend(names), perBar > 1 && hint(`Each bar is the mean of ${perBar} ranks.`)];
}
