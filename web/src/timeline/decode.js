// Reads the columns that `qmpi-cli/src/report/html/timeline.rs` writes.

/** By their numbers in the columns. */
export const WAIT_KINDS = ["late_sender", "late_receiver", "collective", "one_sided"];
export const OPERATION_KINDS = /** @type {const} */ ([
  "send",
  "post",
  "receive",
  "probe",
  "contribute",
  "obtain",
  "write",
  "read",
  "fail",
  "neverReturn",
]);

/** Gives one column after the other. Numbers may pass 32 bits, so they are not shifted. @param {Uint8Array} bytes */
function columnReader(bytes) {
  let position = 0;
  return (/** @type {number} */ length) => {
    const column = new Float64Array(length);
    for (let index = 0; index < length; index++) {
      let [value, weight, byte] = [0, 1, 0x80];
      while (byte & 0x80) {
        byte = bytes[position++];
        value += (byte & 0x7f) * weight;
        weight *= 128;
      }
      column[index] = value % 2 === 0 ? value / 2 : -(value + 1) / 2;
    }
    return column;
  };
}

/**
 * Calls, waits, visits to regions or gaps in the record, lane after lane.
 * @typedef {object} Spans
 * @property {number[]} first the index of each lane's first, and then their number
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} reach the latest end so far in the lane, which rises even where spans are nested
 */

/** @param {(length: number) => Float64Array} read @param {number[]} counts by lane @returns {Spans} */
function readSpans(read, counts) {
  const first = [0];
  for (const count of counts) first.push(first[first.length - 1] + count);
  const length = first[counts.length];
  const [start, end, reach] = [read(length), read(length), new Float64Array(length)];
  for (let index = 0; index < length; index++) {
    start[index] += index > 0 ? end[index - 1] : 0;
    end[index] += start[index];
  }
  for (let lane = 0; lane < counts.length; lane++) {
    for (let index = first[lane], latest = 0; index < first[lane + 1]; index++) {
      latest = Math.max(latest, end[index]);
      reach[index] = latest;
    }
  }
  return { first, start, end, reach };
}

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {TimelineData} data */
export async function decode(data) {
  const read = columnReader(await inflate(data.columns));
  const [callCounts, waitCounts, visitCounts, operationCounts, gapCounts] = [0, 1, 2, 3, 4].map((kind) =>
    data.lanes.map((lane) => lane.counts[kind]),
  );
  const callSpans = readSpans(read, callCounts);
  const calls = { ...callSpans, site: read(callSpans.start.length), depth: read(callSpans.start.length) };
  const waitSpans = readSpans(read, waitCounts);
  const waits = { ...waitSpans, kind: read(waitSpans.start.length), forRank: read(waitSpans.start.length) };
  const visitSpans = readSpans(read, visitCounts);
  const visits = { ...visitSpans, region: read(visitSpans.start.length), depth: read(visitSpans.start.length) };
  const gaps = readSpans(read, gapCounts);

  const length = operationCounts.reduce((total, count) => total + count, 0);
  const [call, kind, peer, tag, bytes, senderDistance] = Array.from({ length: 6 }, () => read(length));
  for (let index = 1; index < length; index++) call[index] += call[index - 1];
  const operations = { call, kind, peer, tag, bytes, senderDistance };

  const cells = Math.ceil(data.lanes.length / data.grid.lanes_per_row) * data.grid.columns;
  const shares = { mpi: read(cells), waiting: read(cells) };
  const endless = new Set(call.filter((_, index) => OPERATION_KINDS[kind[index]] === "neverReturn"));
  return { data, calls, endless, waits, visits, gaps, operations, shares };
}

/** @typedef {Awaited<ReturnType<typeof decode>>} Timeline */
