// What holds for the page of any run.

import { expect } from "@playwright/test";
import axe from "axe-core";
import { copied, goTo, readJson, tableOf, test } from "./report.js";

/** Calls `check` in each view. A page with one view has no tabs. */
async function inEachView(page, check) {
  const views = await page.locator(".tabs a").allInnerTexts();
  if (views.length === 0) await check("the only view");
  for (const view of views) {
    await goTo(page, view);
    await check(view);
  }
}

/** For each list of the JSON, by the end of its path: the field that each of some columns must have. */
const FIELDS = {
  lines: { "Time (s)": "seconds", Calls: "calls", "Bytes (B)": "bytes", "Worst rank": "per_rank.seconds.max_rank" },
  sites: { "Time (s)": "seconds", Calls: "calls", "Most (s)": "per_rank.seconds.max" },
  functions: { Function: "name", "Time (s)": "seconds", Calls: "calls" },
  call_tree: { Depth: "depth", "Time (s)": "seconds" },
  paths: { Function: "function", Calls: "calls" },
  rank_times: { Rank: "rank", "In MPI (s)": "mpi_seconds" },
  processes: { Rank: "rank", Host: "host" },
  region_tree: { "Time (s)": "seconds", "Sent (B)": "bytes_sent", "MPI calls": "mpi.calls" },
  values: { Mean: "mean", "On rank": "max_rank" },
  communicators: { Communicator: "name", Ranks: "size", "Bytes (B)": "bytes" },
  files: { File: "path", "Written (B)": "bytes_written" },
  sizes: { "Size (from B)": "min_bytes", Sent: "sent", Collective: "collective" },
  pairs: { From: "from", To: "to", Messages: "messages", "Bytes (B)": "bytes" },
  one_sided: { From: "from", To: "to", "Bytes (B)": "bytes" },
  collectives: { Function: "name", "Sent (B)": "bytes_sent" },
  causes: { Rank: "rank", "Waiting caused (s)": "seconds" },
  waits: { "Waiting (s)": "seconds", "Longest for rank": "for_rank" },
  ranks: { Rank: "rank", "On the path (s)": "seconds" },
  findings: { Kind: "kind", "What is wrong": "message", Times: "count" },
};

const at = (object, path) => path.split(".").reduce((part, key) => part?.[key], object);
/** Sums may differ in their last digits from one reading of a run to the next. */
const rounded = (value) => (Number.isNaN(Number(value)) ? value : Number(value).toPrecision(9));

test("every table has the rows of the JSON", async ({ page, open }) => {
  const [report, seen] = [readJson(), []];
  await open();
  await inEachView(page, async () => {
    for (const id of await page.locator("[data-table]").evaluateAll((all) => all.map(({ dataset }) => dataset.table))) {
      const [list, fields] = [at(report, id), FIELDS[id.split(".").pop()]];
      if (!list || !fields) continue;
      const rows = Array.isArray(list) ? list : Object.entries(list).map(([name, row]) => ({ name, ...row }));
      const shown = (await copied(page, id)).map((row) => Object.keys(fields).map((title) => rounded(row[title])));
      expect(shown.sort(), id).toEqual(
        rows.map((row) => Object.values(fields).map((path) => rounded(at(row, path)))).sort(),
      );
      seen.push(id);
    }
  });
  expect(seen).toContain("run.processes");
});

test("the first screen has each headline, with a link to its evidence", async ({ page, open }) => {
  for (const [index, headline] of readJson().run.headlines.entries()) {
    await open();
    const item = page.locator(".headlines li").nth(index);
    await expect(item).toContainText(headline);
    await expect(item).toBeInViewport();
    await item.getByRole("link").click();
    await expect(page.locator(".tabs [aria-current]")).not.toHaveText("Summary");
    await expect(page.locator("main tbody tr, main .facts").first()).toBeVisible();
  }
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 400],
]) {
  test(`axe finds nothing serious, and all fits ${width} px: ${colorScheme} @look`, async ({ page, open }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await open();
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    await page.evaluate(axe.source);
    await inEachView(page, async (view) => {
      const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(
        serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        view,
      ).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBeLessThanOrEqual(width);
    });
  });
}

test("Tab reaches every control and chart in turn, and then leaves @keys", async ({ page, open }) => {
  await open();
  await inEachView(page, async (view) => {
    const controls = page.locator("a, button:not([hidden]), input, canvas");
    await controls.first().focus();
    for (let index = 0; index < (await controls.count()); index++) {
      const focused = await controls.evaluateAll((all) => all.indexOf(document.activeElement));
      expect(focused, view).toBe(index);
      await page.keyboard.press("Tab");
    }
    expect(
      await controls.evaluateAll(
        (all) => all.includes(document.activeElement) && document.hasFocus() && all[0] !== document.activeElement,
      ),
      view,
    ).toBe(false);
  });
});

test("paper gets every row, and the legends", async ({ page, open }) => {
  const report = readJson();
  await open("theme=dark");
  await page.emulateMedia({ media: "print" });
  await expect(page.locator("html")).toHaveAttribute("data-theme", "light");
  for (const id of ["run.processes", "profile.lines", "profile.call_tree", "trace.causes"].filter((id) =>
    at(report, id),
  )) {
    await expect(tableOf(page, id).locator("tbody tr")).toHaveCount(at(report, id).length);
  }
  await expect(page.getByRole("list", { name: "Legend" }).last()).toBeVisible();
});
