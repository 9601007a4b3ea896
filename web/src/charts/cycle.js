// The ranks of a deadlock, each with an arrow to the one that it waits for.

import { svg } from "#page/dom.js";
import { count } from "#page/words.js";

const MAX_NODES = 12;
const [CENTRE, RADIUS, NODE] = [150, 110, 24];

/** @param {number} angle from the top, clockwise */
const onCircle = (angle) => [CENTRE + RADIUS * Math.sin(angle), CENTRE - RADIUS * Math.cos(angle)];

/** @param {number[]} ranks */
export function cycle(ranks) {
  const isCut = ranks.length > MAX_NODES;
  const names = isCut
    ? [...ranks.slice(0, MAX_NODES - 1).map(String), `+${count(ranks.length - MAX_NODES + 1)}`]
    : ranks.map(String);
  const [step, clearance] = [(2 * Math.PI) / names.length, (NODE + 1) / RADIUS];
  const parts = names.map((name, index) => {
    const [x, y] = onCircle(index * step);
    const [from, to] = [index * step + clearance, (index + 1) * step - clearance].map(onCircle);
    const arc = `M${from} A${RADIUS},${RADIUS} 0 ${names.length === 1 ? 1 : 0} 1 ${to}`;
    return [
      svg("path", { d: arc, class: "edge", "marker-end": "url(#head)" }),
      svg("circle", { cx: x, cy: y, r: NODE }),
      svg("text", { x, y }, name),
    ];
  });
  const marker = { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" };
  const label = `A cycle of ranks, of which each waits for the next: ${names.join(", ")}`;
  return svg(
    "svg",
    { class: "cycle", viewBox: `0 0 ${2 * CENTRE} ${2 * CENTRE}`, role: "img", "aria-label": label },
    svg("marker", marker, svg("path", { d: "M0,0 8,4 0,8z" })),
    parts,
    svg("text", { x: CENTRE, y: CENTRE }, "each waits for the next"),
  );
}
