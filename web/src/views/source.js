// The source text around the chosen line. It stands above every view.

import { chosen } from "#page/address.js";
import { element, hint, section, warning } from "#page/dom.js";
import { findingsOf, instancesOf, profilesOf } from "#page/report.js";
import { place } from "#page/words.js";

/** @param {ReportData} data @returns {Site[]} */
const allSites = (data) => [
  ...profilesOf(data).flatMap((profile) => profile.lines),
  ...findingsOf(data).flatMap((finding) => (finding.other ? [finding, finding.other] : [finding])),
  ...instancesOf(data, "trace").flatMap((trace) => trace.causes),
  ...data.timelines.flatMap((timeline) => timeline.sites),
  ...(data.run.status?.groups ?? []),
];

/** @param {string} path @param {{text: string, is_newer: boolean}} file @param {number} wanted */
function listing(path, file, wanted) {
  const lines = file.text
    .split(/\r?\n/)
    .map((text, index) =>
      element(
        index + 1 === wanted ? "mark" : "span",
        { "data-line": index + 1, class: Math.abs(index + 1 - wanted) > 6 ? "far" : null },
        `${text}\n`,
      ),
    );
  return section(
    path,
    file.is_newer && warning("This file has been changed since the run, so the line may have moved."),
    element("pre", { class: "source", tabindex: 0, role: "region", "aria-label": `The text of ${path}` }, lines),
  );
}

/** Files in several folders may have the line's name, and then each is shown. @param {ReportData} data */
export function source(data) {
  const [{ line }, { sources }] = [chosen(), data];
  const [, name, number] = /^(.*):(\d+)$/.exec(line ?? "") ?? [];
  if (sources === null || name === undefined) return null;
  const exact = allSites(data)
    .filter((site) => place(site) === line)
    .map((site) => site.path ?? "");
  const paths = new Set(
    exact.length > 0 ? exact : Object.keys(sources).filter((path) => `/${path}`.endsWith(`/${name}`)),
  );
  const listings = Object.entries(sources).map(
    ([path, file]) => file && paths.has(path) && listing(path, file, Number(number)),
  );
  return listings.some(Boolean) ? listings : hint(`The page does not have the text of ${name}.`);
}

/** Once the listings are in the page. */
export function scrollToChosenLine() {
  for (const mark of document.querySelectorAll("mark")) {
    const listing = /** @type {HTMLElement} */ (mark.parentElement);
    listing.scrollTop = mark.offsetTop - listing.clientHeight / 2 + mark.clientHeight / 2;
  }
}
