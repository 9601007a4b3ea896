// The one tooltip, which stays on the screen.

import { clamp } from "#page/arithmetic.js";
import { element, replace } from "#page/dom.js";

const MARGIN = 8;

export const tooltip = element("div", { id: "tooltip", role: "status" });

export const hideTooltip = () => tooltip.replaceChildren();

/** It goes below the box, which is in the window's coordinates, or else above. @param {string[]} lines @param {Box} box */
export function showTooltip(lines, box) {
  replace(
    tooltip,
    lines.map((line) => element("div", {}, line)),
  );
  Object.assign(tooltip.style, { left: "0", top: "0" });
  const [{ width, height }, { clientWidth, clientHeight }] = [
    tooltip.getBoundingClientRect(),
    document.documentElement,
  ];
  const below = box.y + box.height + MARGIN;
  const top = below + height + MARGIN <= clientHeight ? below : box.y - height - MARGIN;
  tooltip.style.left = `${clamp(box.x + box.width / 2 - width / 2, MARGIN, clientWidth - width - MARGIN)}px`;
  tooltip.style.top = `${clamp(top, MARGIN, clientHeight - height - MARGIN)}px`;
}
