// How much of any stretch of time is covered by some spans. Zoomed-out rows are drawn from it.

import { firstAbove } from "#page/arithmetic.js";

export class Coverage {
  /** It sorts both lists in place. @param {Float64Array} starts @param {Float64Array} ends */
  constructor(starts, ends) {
    starts.sort();
    ends.sort();
    /** Each time at which a span begins or ends. */
    this.times = new Float64Array(2 * starts.length);
    /** How many spans are open from each of those times on. */
    this.open = new Int32Array(this.times.length);
    /** The summed length of all spans up to each. */
    this.covered = new Float64Array(this.times.length);
    for (let index = 0, begun = 0, ended = 0; index < this.times.length; index++) {
      this.times[index] = begun < starts.length && starts[begun] <= ends[ended] ? starts[begun++] : ends[ended++];
      this.open[index] = begun - ended;
      if (index > 0) {
        this.covered[index] =
          this.covered[index - 1] + this.open[index - 1] * (this.times[index] - this.times[index - 1]);
      }
    }
  }

  /** @param {number} time */
  until(time) {
    const index = firstAbove(this.times, time, 0, this.times.length) - 1;
    return index < 0 ? 0 : this.covered[index] + this.open[index] * (time - this.times[index]);
  }
}
