// A canvas whose items are explored alike with the pointer and with the arrow keys.

import { paints } from "#page/charts/paint.js";
import { hideTooltip, showTooltip } from "#page/charts/tooltip.js";
import { element } from "#page/dom.js";

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** In pixels. A pointer that has moved further has dragged, not clicked. */
const CLICK_RADIUS = 4;

/**
 * @template Item
 * @typedef {object} Drawing
 * @property {string} name
 * @property {(width: number) => number} height
 * @property {(pen: CanvasRenderingContext2D, paint: import("#page/charts/paint.js").Paints, width: number) => void} draw
 * @property {(x: number, y: number) => Item | null} itemAt
 * @property {(from: Item | null, right: number, down: number) => Item | null} step the first item, from null
 * @property {(item: Item) => Box} boxOf
 * @property {(item: Item) => string[]} describe
 * @property {(item: Item) => void} choose
 */

/** Draws the charts of a page that has just been put together. */
export function drawAll() {
  for (const canvas of document.querySelectorAll("canvas")) canvas.dispatchEvent(new Event("draw"));
}

/** @template Item @param {Drawing<Item>} drawing */
export function chart(drawing) {
  const label = `${drawing.name}. The arrow keys move, and Enter chooses.`;
  const canvas = element("canvas", { tabindex: 0, role: "application", "aria-label": label });
  const cursor = element("i", { class: "cursor", hidden: "" });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @type {Item | null} */
  let current = null;
  let pressedAt = 0;

  /** @param {Item | null} item */
  function point(item) {
    current = item;
    cursor.hidden = item === null;
    if (item === null) return hideTooltip();
    const [box, { left, top }] = [drawing.boxOf(item), canvas.getBoundingClientRect()];
    cursor.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
    showTooltip(drawing.describe(item), { ...box, x: box.x + left, y: box.y + top });
  }

  function draw() {
    const width = canvas.clientWidth;
    const height = drawing.height(width);
    [canvas.width, canvas.height] = [width, height].map((length) => Math.round(length * devicePixelRatio));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    if (current !== null) point(null);
    drawing.draw(pen, paints(pen), width);
  }

  canvas.addEventListener("draw", draw);
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons === 0) point(drawing.itemAt(event.offsetX, event.offsetY));
  });
  canvas.addEventListener("pointerleave", () => point(null));
  canvas.addEventListener("blur", () => point(null));
  canvas.addEventListener("pointerdown", (event) => {
    pressedAt = event.clientX;
  });
  canvas.addEventListener("click", (event) => {
    const item = drawing.itemAt(event.offsetX, event.offsetY);
    if (item !== null && Math.abs(event.clientX - pressedAt) < CLICK_RADIUS) drawing.choose(item);
  });
  canvas.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (arrow) {
      event.preventDefault();
      const from = current;
      point(drawing.step(from, ...arrow) ?? from);
    }
    if (event.key === "Enter" && current !== null) drawing.choose(current);
    if (event.key === "Escape") point(null);
  });
  return { frame: element("div", { class: "chart" }, canvas, cursor), canvas, draw };
}
