// What the pages of particular runs must show. Each test's tag names its run.

import { expect } from "@playwright/test";
import { callsInRow, copied, goTo, pointAt, readJson, rowsOf, tableOf, test } from "./report.js";

const UNITS = { s: 1, ms: 1e-3, us: 1e-6, ns: 1e-9 };

test("the timeline has the JSON's calls, messages and waiting, thread by thread @threads", async ({ page, open }) => {
  const { trace } = readJson();
  await open("view=timeline");
  await expect(page.locator(".caption")).toContainText(`Arrows show ${trace.messages} message`);
  const calls = new Set();
  for (let row = 0; row < 6; row++) for (const call of await callsInRow(page, row)) calls.add(call);
  expect(calls.size).toBe(trace.calls);
  const text = [...calls].join("\n");
  expect(text).toMatch(/On rank \d, thread 1/);
  const waited = [...text.matchAll(/Waits ([\d.]+) (\w+)/g)].reduce(
    (sum, [, time, unit]) => sum + time * UNITS[unit],
    0,
  );
  expect(waited / trace.waiting_seconds).toBeCloseTo(1, 1);
});

test("one-sided calls and files have their targets and sizes @one-sided", async ({ page, open }) => {
  await open("view=timeline");
  const calls = (await callsInRow(page, 0)).join("\n");
  for (const text of [
    "Writes 16 B to the window of rank 1",
    "Reads 12 B from the window of rank 1",
    "Writes 16 B to a file",
  ]) {
    expect(calls).toContain(text);
  }
  await goTo(page, "Traffic");
  await expect(rowsOf(page, "matrix.one_sided")).toHaveCount(2);
});

test("each rank has its host, and messages cross between them @hosts", async ({ page, open }) => {
  await open("view=ranks");
  expect((await copied(page, "run.processes")).map((row) => row.Host)).toEqual(["a", "b"]);
  await goTo(page, "Timeline");
  await expect(page.locator(".caption")).toContainText("Arrows show 20 messages");
});

test("a truncated trace says so, and its end is not shown as work @truncated", async ({ page, open }) => {
  await open();
  await expect(page.locator(".warning")).toContainText("truncated");
  await goTo(page, "Timeline");
  await expect(page.locator(".warning")).toContainText("truncated");
  expect(await pointAt(page, 0.99, 0.5)).toContain("Nothing was recorded here");
});

test("a killed job has its cycle drawn, and calls that never returned @killed", async ({ page, open }) => {
  await open();
  await page.getByRole("link", { name: "See where the ranks stood" }).first().click();
  await expect(page.getByRole("img", { name: /waits for the next: 0, 1$/ })).toBeVisible();
  await expect(rowsOf(page, "run.status.groups")).toContainText("MPI_Recv");
  await goTo(page, "Timeline");
  expect((await callsInRow(page, 1)).at(-1)).toMatch(/^MPI_Recv.*This call never returned/s);
});

test("findings narrow to a line that they name @findings", async ({ page, open }) => {
  const { findings } = readJson().check;
  const { other } = findings.find((finding) => finding.other);
  await open();
  await expect(page.locator(".tiles")).toContainText(`${findings.length} findings`);
  await goTo(page, "Findings");
  await page
    .getByRole("link", { name: `faults.c:${other.line}` })
    .first()
    .click();
  const naming = findings.filter((finding) => [finding.line, finding.other?.line].includes(other.line));
  await expect(rowsOf(page, "check.findings")).toHaveCount(naming.length);
});

test("users' text stays text, in the page and in CSV @names", async ({ page, open }) => {
  const name = Object.keys(readJson().profile.regions).find((region) => region.includes("script"));
  await open("view=regions");
  await page.getByRole("link", { name }).click();
  await page.reload();
  await expect(page.locator(".chip b")).toHaveText(name);
  await goTo(page, "Other tools");
  expect((await copied(page, "tally.seen")).map((row) => row.name)).toContain(`'=cmd|<b>,"x"`);
  await expect(page.locator("img, td b")).toHaveCount(0);
});

test("a difference has the JSON's lines @diff", async ({ page, open }) => {
  await open();
  const changes = (await copied(page, "lines")).map((row) => [row.Call, row["New calls"]]);
  expect(changes).toEqual(readJson().lines.map((row) => [row.function, String(row.new?.calls ?? "")]));
  await expect(tableOf(page, "tables")).toContainText("=cmd|<b>");
});

test("10,000 ranks are grouped, and a group opens down to its calls @many-ranks", async ({ page, open }) => {
  await open("view=ranks");
  expect(await page.locator("*").count()).toBeLessThan(3000);
  await tableOf(page, "run.processes").getByRole("searchbox").fill("9999 host78");
  await expect(rowsOf(page, "run.processes")).toHaveCount(1);
  await goTo(page, "Traffic");
  await expect(page.locator(".warning")).toContainText("heaviest 5,000 pairs");
  await goTo(page, "Timeline");
  for (const size of [256, 4]) {
    await expect(page.locator(".caption")).toContainText(`the mean of ${size} threads`);
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.locator("canvas").press(key);
  }
  expect((await callsInRow(page, 2))[0]).toMatch(/On rank 258,.*Sends 8 B to rank 259/s);
});

test("calls beyond the limit are counted and summarised, and a window has them @many-calls", async ({ page, open }) => {
  await open("view=timeline");
  await expect(page.locator(".warning")).toContainText(/first 2,000,0\d\d of 2,200,000 calls.*--window/);
  // A round of 400 us has a send of 0.5 us and a receive of 109 us.
  for (const across of [0.5, 0.99]) expect(await pointAt(page, across, 0.5)).toMatch(/: 27\.\d% in MPI, 0\.0% waiting/);
  expect(await pointAt(page, 0.99, 0.5)).toContain("not in the page");
  await open("view=timeline", "window");
  expect(await callsInRow(page, 0)).toHaveLength(20);
});
