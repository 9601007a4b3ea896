// The rows of a timeline. Each is one thread, or a group of threads that follow each other.

import { firstAbove } from "#page/arithmetic.js";
import { Coverage } from "#page/timeline/coverage.js";

export const MAX_ROWS = 64;

/** @typedef {import("#page/timeline/decode.js").Timeline} Timeline */
/** @typedef {import("#page/timeline/decode.js").Spans} Spans */

/** The indices of a lane's spans that may lie in a stretch of time. @param {Spans} spans @param {number} lane @param {Stretch} time */
export function spansIn({ first, start, reach }, lane, time) {
  const low = firstAbove(reach, time.start - 1, first[lane], first[lane + 1]);
  return { low, high: firstAbove(start, time.end, low, first[lane + 1]) };
}

export class Row {
  /** @type {{mpi: Coverage, waiting: Coverage} | undefined} */
  #coverage;

  /** The lanes from `first` up to but without `end`. @param {Timeline} timeline @param {number} first @param {number} end */
  constructor(timeline, first, end) {
    this.timeline = timeline;
    this.first = first;
    this.end = end;
    this.lanes = timeline.data.lanes.slice(first, end);
    const [{ rank, thread }, last] = [this.lanes[0], this.lanes[this.lanes.length - 1]];
    const hasSiblings = [first - 1, end].some((index) => timeline.data.lanes[index]?.rank === rank);
    this.label = rank === last.rank ? `${rank}` : `${rank}-${last.rank}`;
    this.name = rank === last.rank ? `rank ${rank}` : `ranks ${this.label}`;
    if (this.lanes.length === 1 && hasSiblings) {
      this.label += `.${thread}`;
      this.name += `, thread ${thread}`;
    }
  }

  /** @param {Spans} spans @param {Float64Array} [depth] a span inside another is left out */
  #cover({ first, start, end }, depth) {
    const [from, to] = [first[this.first], first[this.end]];
    const outermost = (/** @type {Float64Array} */ times) =>
      depth?.subarray(from, to).some(Boolean)
        ? times.slice(from, to).filter((_, index) => !depth[from + index])
        : times.slice(from, to);
    return new Coverage(outermost(start), outermost(end));
  }

  /** The nanoseconds of the mean thread in MPI and waiting, from the start until a time that the calls cover. @param {number} time */
  spentUntil(time) {
    const { calls, waits } = this.timeline;
    this.#coverage ??= { mpi: this.#cover(calls, calls.depth), waiting: this.#cover(waits) };
    const threads = this.lanes.length;
    return { mpi: this.#coverage.mpi.until(time) / threads, waiting: this.#coverage.waiting.until(time) / threads };
  }

  /** The mean thread's shares of one column of the grid, unless the grid's rows are wider than this one. @param {number} column */
  gridShares(column) {
    const { data, shares } = this.timeline;
    const { lanes_per_row: perRow, columns, full } = data.grid;
    if (this.first % perRow !== 0 || (this.end % perRow !== 0 && this.end < data.lanes.length)) return null;
    let [mpi, waiting] = [0, 0];
    for (let lane = this.first; lane < this.end; lane += perRow) {
      const [cell, weight] = [
        (lane / perRow) * columns + column,
        Math.min(perRow, this.end - lane) / this.lanes.length / full,
      ];
      mpi += shares.mpi[cell] * weight;
      waiting += shares.waiting[cell] * weight;
    }
    return { mpi, waiting };
  }
}

/** Groups have a power of two of lanes, as the grid's rows have. @param {Timeline} timeline @param {number} first @param {number} end */
export function rowsOf(timeline, first, end) {
  const size = 2 ** Math.ceil(Math.log2(Math.max(1, (end - first) / MAX_ROWS)));
  const row = (/** @type {number} */ from) => new Row(timeline, from, Math.min(end, from + size));
  return Array.from({ length: Math.ceil((end - first) / size) }, (_, index) => row(first + index * size));
}
