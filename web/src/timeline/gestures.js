// Panning and zooming. A plain turn of the wheel is left to the page.

/** @typedef {import("#page/timeline/viewport.js").Viewport} Viewport */

/** What the buttons and the keys do. @param {Viewport} view @param {number} [fixed] the time to zoom about */
export const movesOf = (view, fixed) => [
  { name: "Zoom in", keys: ["w", "+", "="], move: () => view.zoom(0.5, fixed) },
  { name: "Zoom out", keys: ["s", "-"], move: () => view.zoom(2, fixed) },
  { name: "Earlier", keys: ["a"], move: () => view.show(view.time.start - view.length / 4, view.length) },
  { name: "Later", keys: ["d"], move: () => view.show(view.time.start + view.length / 4, view.length) },
  { name: "Whole", keys: ["0"], move: () => view.show(0, Number.POSITIVE_INFINITY) },
];

/**
 * @param {HTMLCanvasElement} canvas @param {Viewport} view @param {() => void} moved
 * @param {() => number | undefined} pointedAt the time of what the pointer or the arrow keys were last on
 */
export function listen(canvas, view, moved, pointedAt) {
  /** The time that the pointer holds. @type {number | null} */
  let held = null;
  canvas.addEventListener("pointerdown", (event) => {
    held = view.timeAt(event.offsetX);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => {
    held = null;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (held === null) return;
    view.show(view.time.start + held - view.timeAt(event.offsetX), view.length);
    moved();
  });
  const wheel = (/** @type {WheelEvent} */ event) => {
    const sideways = event.shiftKey
      ? event.deltaX || event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(event.deltaY / 200), view.timeAt(event.offsetX));
    else if (sideways) view.show(view.time.start + sideways * view.scale, view.length);
    else return;
    event.preventDefault();
    moved();
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    const fixed = [pointedAt()].find((time = -1) => view.time.start <= time && time <= view.time.end);
    const wanted = movesOf(view, fixed).find(({ keys }) => keys.includes(event.key.toLowerCase()));
    if (!wanted || event.ctrlKey || event.metaKey || event.altKey) return;
    wanted.move();
    moved();
  });
}
