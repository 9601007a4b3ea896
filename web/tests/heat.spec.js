// Using the page, on the heat example with 4 ranks, made with `--source`.

import { expect } from "@playwright/test";
import { callsInRow, copied, goTo, pointAt, readJson, rowsOf, tableOf, test, tooltipOf } from "./report.js";

const lineOf = (name) => readJson().profile.lines.find((row) => row.function === name);
const captionOf = (page) => page.locator(".caption");

test("a clean run under check says so at once", async ({ page, open }) => {
  await open();
  await expect(page.getByText("No findings")).toBeInViewport();
});

test("a table filters as people type, and sorts both ways, and the address keeps both", async ({ page, open }) => {
  await open("view=lines");
  await tableOf(page, "profile.lines").getByRole("searchbox").fill("  HEAT.c  isend ");
  await expect(rowsOf(page, "profile.lines")).toHaveCount(2);
  const sends = readJson().profile.lines.filter((row) => row.function === "MPI_Isend");
  const rising = sends.map((row) => `heat.c:${row.line}`).sort();
  for (const order of [rising, rising.toReversed()]) {
    await tableOf(page, "profile.lines").getByRole("button", { name: /^Line/ }).click();
    expect((await copied(page, "profile.lines")).map((row) => row.Line)).toEqual(order);
  }
  await expect(page).toHaveURL(/sort.*=-Line/);
  await page.reload();
  await expect(rowsOf(page, "profile.lines").getByRole("link", { name: /heat/ })).toHaveText(rising.toReversed());
});

test("a chosen rank carries across views, and Back undoes each step", async ({ page, open }) => {
  const [report, worst] = [readJson(), lineOf("MPI_Waitall").per_rank.seconds];
  const rank = worst.max_rank;
  await open("view=lines");
  await rowsOf(page, "profile.lines")
    .filter({ hasText: "MPI_Waitall" })
    .getByRole("link", { name: "Choose rank" })
    .click();
  const own = (await copied(page, "profile.lines")).find((row) => row.Call === "MPI_Waitall");
  expect(Number(own[`Time on rank ${rank} (s)`])).toBeCloseTo(worst.max, 9);
  await goTo(page, "Traffic");
  await expect(rowsOf(page, "matrix.pairs")).toHaveCount(
    report.matrix.pairs.filter((pair) => [pair.from, pair.to].includes(rank)).length,
  );
  await goTo(page, "Ranks");
  await expect(tableOf(page, "run.processes").locator("[aria-current] td").first()).toHaveText(String(rank));
  for (let step = 0; step < 3; step++) await page.goBack();
  await expect(page.locator(".tabs [aria-current]")).toHaveText("Lines");
  await expect(page.locator(".chip")).toHaveCount(0);
});

test("a line opens its source text, and narrows the waiting; the focus stays", async ({ page, open }) => {
  const { line } = lineOf("MPI_Waitall");
  await open("view=lines");
  const link = tableOf(page, "profile.lines").getByRole("link", { name: `heat.c:${line}` });
  await link.press("Enter");
  await expect(link).toBeFocused();
  await expect(page.locator("mark")).toContainText("MPI_Waitall(4, requests, statuses);");
  await expect(page.locator("mark")).toBeInViewport();
  await goTo(page, "Waiting");
  await expect(rowsOf(page, "trace.waits")).toHaveCount(
    readJson().trace.waits.filter((wait) => wait.line === line).length,
  );
});

test("a chosen region has its own traffic and calls", async ({ page, open }) => {
  await open("view=regions");
  await page.getByRole("link", { name: "halo" }).click();
  const calls = (await copied(page, "profile.regions.functions")).map((row) => [row.Function, row.Calls]);
  expect(calls.sort()).toEqual([
    ["MPI_Irecv", "1600"],
    ["MPI_Isend", "1600"],
    ["MPI_Waitall", "800"],
  ]);
  await goTo(page, "Traffic");
  await expect(page.getByRole("heading", { name: "Collectives in halo" })).toBeVisible();
  await expect(tableOf(page, "matrix.collectives")).toHaveCount(0);
});

test("the charts answer to the arrow keys, and their tooltips stay on a small screen", async ({ page, open }) => {
  await page.setViewportSize({ width: 400, height: 500 });
  for (const [view, keys, text] of [
    ["traffic", ["ArrowDown", "ArrowDown"], /From rank 1 to rank 0\s*200 messages, 1.56 KiB/],
    ["calls", ["ArrowDown", "ArrowDown"], /^MPI_/],
    ["ranks", ["ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight"], /^rank 3/],
  ]) {
    await open(`view=${view}`);
    for (const key of keys) await page.locator("canvas").first().press(key);
    await expect(tooltipOf(page)).toHaveText(text);
    await expect(tooltipOf(page)).toBeInViewport({ ratio: 1 });
  }
  await page.keyboard.press("Enter");
  await expect(page.locator(".chip")).toContainText("rank 3");
});

test("the wheel scrolls the page over the timeline, and zooms only with Ctrl", async ({ page, open }) => {
  await page.setViewportSize({ width: 1280, height: 400 });
  await open("view=timeline");
  const whole = await captionOf(page).innerText();
  await page.mouse.move(600, 300);
  await page.mouse.wheel(0, 40);
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(0);
  await expect(captionOf(page)).toHaveText(whole);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -300);
  await expect(captionOf(page)).not.toHaveText(whole);
});

test("a summary is marked as one, and zooming in gives the calls", async ({ page, open }) => {
  await open("view=timeline");
  await expect(captionOf(page)).toContainText("Summary");
  expect(await pointAt(page, 0.7, 0.5)).toMatch(/A summary of .* in MPI/);
  for (let step = 0; step < 10; step++) await page.locator("canvas").press("w");
  await expect(captionOf(page)).toContainText("Calls");
  await expect(page).toHaveURL(/from=\d+&to=\d+/);
  await page.reload();
  await expect(captionOf(page)).toContainText("Calls");
});

test("the timeline has each call of a rank, with its peers and its waiting", async ({ page, open }) => {
  await open("view=timeline", "window");
  await expect(page.locator(".warning")).toContainText(["Only the ranks 1-2", "The page has only"]);
  await expect(captionOf(page)).toContainText(/Calls.*Arrows show [1-9]/);
  const calls = (await callsInRow(page, 0)).join("\n");
  expect(calls).toMatch(
    /MPI_Isend at heat.c:\d+\nOn rank 1, from [\d.]+ m?s, for [\d.]+ [num]s\nSends 8 B to rank 2, tag 0\nIn the region solve > halo/,
  );
  expect(calls).toContain("Posts a receive for up to 8 B from rank 0, tag 0");
  expect(calls).toMatch(
    /MPI_Waitall[^\n]*\n[^\n]*\nReceives 8 B from rank [02], tag 0\nReceives 8 B from rank [02], tag 0/,
  );
});
