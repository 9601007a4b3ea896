// Which part of a timeline is on the screen, and where.

import { clamp, sum } from "#page/arithmetic.js";
import { spansIn } from "#page/timeline/rows.js";

/** The width of the rows' labels, and the height of the axis. */
export const [LEFT, TOP] = [72, 24];
/** The width of a summary's columns. */
export const COLUMN = 3;
/** Calls are drawn one by one only if the mean row has at least this many pixels for each. */
const PIXELS_PER_CALL = 1.5;
const MAX_CALLS_DRAWN = 8000;
/** In nanoseconds. */
const LEAST_LENGTH = 50;

export class Viewport {
  /** @param {import("#page/timeline/decode.js").Timeline} timeline @param {import("#page/timeline/rows.js").Row[]} rows */
  constructor(timeline, rows) {
    this.timeline = timeline;
    this.rows = rows;
    this.time = timeline.data.window;
    /** Of the whole canvas. */
    this.width = 1000;
    this.isGrouped = rows.some((row) => row.lanes.length > 1);
    this.rowHeight = clamp(Math.floor(620 / rows.length), 14, 56);
    const deepest = timeline.visits.depth.reduce((most, depth) => Math.max(most, depth + 1), 0);
    /** How many levels of regions are drawn above each row's calls, and how high each is. */
    this.regionLevels = this.isGrouped ? 0 : Math.min(deepest, this.rowHeight >= 40 ? 2 : 1);
    this.levelHeight = this.rowHeight >= 50 ? 13 : Math.floor(this.rowHeight / 4);
  }

  get length() {
    return this.time.end - this.time.start;
  }

  get height() {
    return TOP + this.rows.length * this.rowHeight;
  }

  /** Nanoseconds for each pixel. */
  get scale() {
    return this.length / (this.width - LEFT);
  }

  /** @param {number} time */
  x(time) {
    return LEFT + (time - this.time.start) / this.scale;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.time.start + (x - LEFT) * this.scale;
  }

  /** The box of a stretch of time in a row, below its regions. @param {number} row @param {number} start @param {number} end @returns {Box} */
  box(row, start, end) {
    const [left, right] = [clamp(this.x(start), LEFT, this.width), clamp(this.x(end), LEFT, this.width)];
    const above = this.regionLevels * this.levelHeight;
    return { x: left, y: TOP + row * this.rowHeight + above, width: right - left, height: this.rowHeight - above - 3 };
  }

  /** Shows as much of this as the timeline has. @param {number} start @param {number} length */
  show(start, length) {
    const whole = this.timeline.data.window;
    const kept = Math.min(Math.max(length, LEAST_LENGTH), whole.end - whole.start);
    const from = clamp(start, whole.start, whole.end - kept);
    this.time = { start: from, end: from + kept };
  }

  /** @param {number} factor above 1 zooms out @param {number} fixed the time that stays where it is */
  zoom(factor, fixed = this.time.start + this.length / 2) {
    const length = Math.max(this.length * factor, LEAST_LENGTH);
    this.show(fixed - ((fixed - this.time.start) * length) / this.length, length);
  }

  /** Whether each call is drawn. Otherwise the rows are summaries. */
  showsCalls() {
    if (this.isGrouped) return false;
    const calls = sum(this.rows, (row) => {
      const { low, high } = spansIn(this.timeline.calls, row.first, this.time);
      return high - low;
    });
    return calls <= Math.min(MAX_CALLS_DRAWN, (this.rows.length * (this.width - LEFT)) / PIXELS_PER_CALL);
  }

  /** The column of a summary that a time lies in: one of the screen, or of the grid where the calls are left out. @param {number} time */
  columnAt(time) {
    const { window: whole, detail_until: until, grid } = this.timeline.data;
    if (time < until) {
      const length = COLUMN * this.scale;
      const start = this.time.start + Math.floor((time - this.time.start) / length) * length;
      return { start, end: Math.min(start + length, until), inGrid: null };
    }
    const length = (whole.end - whole.start) / grid.columns;
    const index = Math.min(grid.columns - 1, Math.floor((time - whole.start) / length));
    return { start: whole.start + index * length, end: whole.start + (index + 1) * length, inGrid: index };
  }
}
