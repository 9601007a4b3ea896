// Narrows lists to the chosen rank, line and region, and shows that choice.

import { chosen } from "#page/address.js";
import { element, hint, link } from "#page/dom.js";
import { instancesOf } from "#page/report.js";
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

/** A region's name, and those of the regions that were entered inside it. @param {ReportData} data @param {string} region */
function regionsWithin(data, region) {
  const paths = instancesOf(data, "profile").flatMap((profile) => profile.region_tree.map((row) => row.path));
  return new Set([region, ...paths.filter((path) => path.includes(region)).map((path) => path.at(-1))]);
}

/**
 * The rows that agree with the choice, and a sentence if some do not.
 * @template {Site} Row @param {ReportData} data @param {Row[]} all @param {(row: Row) => number[]} ranksOf
 * @param {(row: Row) => Site | null} otherSite a second site by which a row counts for a line
 */
export function narrowed(data, all, ranksOf, otherSite = () => null) {
  const { rank, line, region } = chosen();
  const regions = region !== null && all.some((row) => row.region !== null) && regionsWithin(data, region);
  const rows = all.filter(
    (row) =>
      (rank === null || ranksOf(row).includes(rank)) &&
      (line === null || [row, otherSite(row)].some((site) => site && place(site) === line)) &&
      (!regions || (row.region !== null && regions.has(row.region))),
  );
  const clear = link({ rank: null, line: null, region: null }, "Show all");
  const note =
    rows.length < all.length && hint(`Your choice leaves ${count(rows.length)} of ${count(all.length)}. `, clear);
  return { rows, note };
}
