// The view of a trace's calls in time.

import { chosen, get, getNumber, go, remember } from "#page/address.js";
import { chart } from "#page/charts/chart.js";
import { button, element, hint, legend, link, section, warning } from "#page/dom.js";
import { instancesOf } from "#page/report.js";
import { decode } from "#page/timeline/decode.js";
import { drawTimeline, MAX_ARROWS } from "#page/timeline/draw.js";
import { listen, movesOf } from "#page/timeline/gestures.js";
import { boxOf, describe, itemAt, step } from "#page/timeline/items.js";
import { MAX_ROWS, rowsOf } from "#page/timeline/rows.js";
import { COLUMN, Viewport } from "#page/timeline/viewport.js";
import { count, instant, nanoseconds, place, rankList, several } from "#page/words.js";

/** @typedef {import("#page/timeline/decode.js").Timeline} Timeline */

/** @type {Timeline[]} */
let timelines = [];

/** It must have ended before the view is rendered. @param {ReportData} data */
export async function loadTimelines(data) {
  timelines = await Promise.all(data.timelines.filter((timeline) => timeline.lanes.length > 0).map(decode));
}

/** The first lane that is shown, and how many: those in the address, those around the chosen rank, or all. @param {TimelineData} data */
function lanesShown({ lanes }) {
  const [, first, size] = (/^(\d+)\+(\d+)$/.exec(get("lanes") ?? "") ?? []).map(Number);
  if (first < lanes.length && size > 0) return { first, size };
  const lane = lanes.findIndex(({ rank }) => rank === chosen().rank);
  return lane < 0 ? { first: 0, size: lanes.length } : { first: lane - (lane % MAX_ROWS), size: MAX_ROWS };
}

/** @param {number} all @param {{first: number, size: number}} shown */
function laneLinks(all, { first, size }) {
  const from = (/** @type {number} */ lane) => ({ lanes: `${lane}+${size}` });
  return [
    first > 0 && link(from(Math.max(0, first - size)), "Lower ranks"),
    first + size < all && link(from(first + size), "Higher ranks"),
    size < all && link({ lanes: `0+${all}` }, "All ranks"),
  ];
}

/** @param {ReportData} report @param {Timeline} timeline */
function warnings(report, { data, calls }) {
  const [trace, kept] = [instancesOf(report, "trace").find(({ name }) => name === data.name), calls.start.length];
  const { start, end } = data.window;
  return [
    end - start < data.length &&
      warning(
        `The page has only ${nanoseconds(start)} to ${nanoseconds(end)} of the trace's ${nanoseconds(data.length)}.`,
      ),
    data.detail_until < end &&
      warning(
        `The page has the first ${count(kept)} of ${several(data.calls, "call")}, until ${nanoseconds(data.detail_until)}. `,
        `The other ${count(data.calls - kept)} are only summarised, on stripes. Choose a part with --window or --ranks.`,
      ),
    trace?.truncated && warning("The trace was truncated at its limit on disk. What came after that is not known."),
    data.has_unmarked_pauses &&
      warning("The trace was off at times that it did not note. An empty stretch may hide MPI calls."),
    trace?.unpaired_messages
      ? warning(
          `${several(trace.unpaired_messages, "message")} near the edges of a window cannot be paired, and have no arrow.`,
        )
      : null,
    trace?.unpaired_ranks &&
      warning(
        `Messages and waiting are missing for the ranks ${rankList(trace.unpaired_ranks)}, which cannot be paired with others.`,
      ),
  ];
}

/** @param {Viewport} view @param {number | null} messages */
function caption(view, messages) {
  const range = `${instant(view.time.start, view.length / 100)} to ${instant(view.time.end, view.length / 100)}.`;
  if (view.time.start >= view.timeline.data.detail_until)
    return `Summary, ${range} The calls here are not in the page.`;
  if (messages === null) {
    const next = view.isGrouped
      ? `Each row is the mean of ${view.rows[0].lanes.length} threads; choose one to open it.`
      : "Zoom in for the calls.";
    return `Summary, ${range} A column's height is its share of ${nanoseconds(COLUMN * view.scale)}. ${next}`;
  }
  const arrows =
    messages > MAX_ARROWS
      ? "Zoom in for the messages."
      : `Arrows show ${several(messages, "message")} between these rows.`;
  return `Calls, ${range} ${arrows}`;
}

/** @param {Viewport} view @param {import("#page/timeline/items.js").Item} item */
function choose(view, { row, call }) {
  const [{ first, lanes }, { data, calls }] = [view.rows[row], view.timeline];
  const size = Math.max(view.rows[0].lanes.length, MAX_ROWS);
  if (view.isGrouped) go({ lanes: `${first - (first % size)}+${size}` });
  else if (call === null) go({ rank: lanes[0].rank });
  else go({ line: place(data.sites[calls.site[call]]) });
}

/** @param {Timeline} timeline */
function explorer(timeline) {
  const [{ data }, shown] = [timeline, lanesShown(timeline.data)];
  const view = new Viewport(
    timeline,
    rowsOf(timeline, shown.first, Math.min(data.lanes.length, shown.first + shown.size)),
  );
  const from = getNumber("from") ?? 0;
  view.show(from, (getNumber("to") ?? data.length) - from);
  const status = element("p", { class: "caption", role: "status" });
  let frameRequest = 0;
  /** @type {number | undefined} */
  let pointedAt;

  const { frame, canvas, draw } = chart({
    name: "Timeline. W and S zoom, and A and D pan",
    height: () => view.height,
    draw(pen, paint, width) {
      view.width = width;
      status.textContent = caption(view, drawTimeline({ pen, paint, view }));
    },
    itemAt: (x, y) => itemAt(view, x, y),
    step(item, right, down) {
      const next = step(view, item, right, down);
      const end = next.call === null ? next.time : timeline.calls.end[next.call];
      if (end < view.time.start || next.time > view.time.end) {
        view.show(next.time - view.length / 2, view.length);
        save();
        draw();
      }
      return next;
    },
    boxOf: (item) => boxOf(view, item),
    describe(item) {
      pointedAt = item.isLabel ? undefined : item.time;
      return describe(view, item);
    },
    choose: (item) => choose(view, item),
  });

  function save() {
    remember({ from: Math.floor(view.time.start), to: Math.ceil(view.time.end) });
  }

  function moved() {
    save();
    cancelAnimationFrame(frameRequest);
    frameRequest = requestAnimationFrame(draw);
  }

  listen(canvas, view, moved, () => pointedAt);
  canvas.addEventListener("pointerleave", () => {
    pointedAt = undefined;
  });
  const buttons = movesOf(view).map(({ name, move }) =>
    button(name, () => {
      move();
      moved();
    }),
  );
  return [element("div", { class: "toolbar" }, buttons, laneLinks(data.lanes.length, shown)), status, frame];
}

/** @type {View} */
export const timelineView = {
  id: "timeline",
  title: "Timeline",
  exists: () => timelines.length > 0,
  render(report) {
    const timeline = timelines.find(({ data }) => data.name === get("trace")) ?? timelines[0];
    const others = timelines.filter((other) => other !== timeline);
    const switchTo = others.map(({ data }) => [
      link({ trace: data.name, from: null, to: null, lanes: null }, data.name),
      " ",
    ]);
    return section(
      others.length > 0 ? `Timeline (${timeline.data.name})` : "Timeline",
      others.length > 0 && hint("Other traces: ", switchTo),
      warnings(report, timeline),
      explorer(timeline),
      legend({
        mpi: "In an MPI call",
        waiting: "Waiting for another rank",
        region: "A region",
        unknown: "Not recorded, or not in the page",
      }),
      hint(
        "Drag to pan, and hold Ctrl and turn the wheel to zoom; or press W, S, A and D. The arrow keys go from call to call. A tick of half the height is a call shorter than a pixel, and an arrowhead ends one that never returned.",
      ),
    );
  },
};
