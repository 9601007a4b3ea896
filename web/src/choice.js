// Narrows lists to the chosen rank, line and region, and shows that choice.

import { chosen } from "#page/address.js";
import { element, hint, link } from "#page/dom.js";
import { count, place } from "#page/words.js";

/** Each part of the choice, as a link that clears it. */
export function chips() {
  const parts = Object.entries(chosen()).filter(([, value]) => value !== null);
  const chip = (/** @type {(typeof parts)[0]} */ [kind, value]) =>
    link({ [kind]: null }, [`${kind} `, element("b", {}, String(value)), " ×"], {
      class: "chip",
      "aria-label": `Clear the choice of ${kind} ${value}`,
    });
  return parts.length > 0 && element("p", { class: "choice" }, "Chosen: ", parts.map(chip));
}

/**
 * The rows that agree with the choice, and a sentence if some do not.
 * @template {Site} Row @param {Row[]} all @param {(row: Row) => number[]} ranksOf
 * @param {(row: Row) => Site | null} otherSite a second site by which a row counts for a line
 */
export function narrowed(all, ranksOf, otherSite = () => null) {
  const { rank, line, region } = chosen();
  const hasRegions = all.some((row) => row.region !== null);
  const rows = all.filter(
    (row) =>
      (rank === null || ranksOf(row).includes(rank)) &&
      (line === null || [row, otherSite(row)].some((site) => site && place(site) === line)) &&
      (region === null || !hasRegions || row.region === region),
  );
  const clear = link({ rank: null, line: null, region: null }, "Show all");
  const note =
    rows.length < all.length && hint(`Your choice leaves ${count(rows.length)} of ${count(all.length)}. `, clear);
  return { rows, note };
}
