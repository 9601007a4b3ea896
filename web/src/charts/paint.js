// The theme's colours and patterns, for a canvas.

/** Stripes tell a fill from another without its colour. @param {CanvasRenderingContext2D} pen @param {string} ground @param {string} stripe @param {number} size */
function stripes(pen, ground, stripe, size) {
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = ground;
  tilePen.fillRect(0, 0, size, size);
  tilePen.fillStyle = stripe;
  for (let step = 0; step < size; step++) tilePen.fillRect(step, size - 1 - step, 1, 1);
  return pen.createPattern(tile, "repeat") ?? ground;
}

/** @param {CanvasRenderingContext2D} pen */
export function paints(pen) {
  const style = getComputedStyle(document.documentElement);
  const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  return {
    text: colour("text"),
    faint: colour("faint"),
    rule: colour("rule"),
    card: colour("card"),
    own: colour("own"),
    mpi: colour("mpi"),
    onMpi: colour("on-mpi"),
    chosen: colour("chosen"),
    region: colour("region"),
    waiting: stripes(pen, colour("waiting"), colour("waiting-stripe"), 5),
    unknown: stripes(pen, colour("card"), colour("faint"), 9),
  };
}

/** @typedef {ReturnType<typeof paints>} Paints */

/** Writes as much of a text as fits a box. @param {CanvasRenderingContext2D} pen @param {string} text @param {Box} box */
export function label(pen, text, { x, y, width, height }) {
  if (width < 28) return;
  const room = Math.floor((text.length * (width - 8)) / pen.measureText(text).width);
  pen.textAlign = "left";
  pen.fillText(room >= text.length ? text : `${text.slice(0, Math.max(0, room - 2))}…`, x + 4, y + height / 2 + 1);
}
