// Opens the page of a run that `tests/cases/page.rs` has made, beside that run's JSON.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { test as base, expect } from "@playwright/test";
import { parse } from "csv-parse/sync";

const folder = process.env.QMPI_PAGES;

export const readJson = (name = "report") => JSON.parse(readFileSync(`${folder}/${name}.json`, "utf8"));

/** Every test fails on a message in the console, and on a request for anything but the page itself. */
export const test = base.extend({
  open: async ({ page }, use) => {
    const complaints = [];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));
    await use(async (state = "", name = "report") => {
      await page.goto("about:blank");
      await page.goto(`${pathToFileURL(`${folder}/${name}.html`)}#${state}`);
      await page.locator("main > *").first().waitFor();
    });
    expect(complaints).toEqual([]);
  },
});

export const tableOf = (page, id) => page.locator(`[data-table="${id}"]`);
export const rowsOf = (page, id) => tableOf(page, id).locator("tbody tr");
export const goTo = (page, view) => page.getByRole("navigation").getByRole("link", { name: view, exact: true }).click();
export const tooltipOf = (page) => page.locator("#tooltip");

/** A table's rows as objects, by way of its button and the clipboard. */
export async function copied(page, id) {
  await tableOf(page, id).getByRole("button", { name: "Copy as CSV" }).click();
  await expect(tableOf(page, id).getByRole("status")).toContainText("Copied");
  return parse(await page.evaluate(() => navigator.clipboard.readText()), { columns: true });
}

/** What the arrow keys tell of each call in a row of the timeline, which must show calls. */
export async function callsInRow(page, row) {
  await page.locator("canvas").blur();
  await page.locator("canvas").focus();
  for (let step = 0; step <= row; step++) await page.keyboard.press("ArrowDown");
  const calls = [];
  for (let text = await tooltipOf(page).innerText(); text !== calls.at(-1); text = await tooltipOf(page).innerText()) {
    calls.push(text);
    await page.keyboard.press("ArrowRight");
  }
  return calls;
}

/** What the pointer tells at a place in the timeline, which is given as shares of the canvas. */
export async function pointAt(page, across, down) {
  const { width, height } = await page.locator("canvas").boundingBox();
  await page.locator("canvas").hover({ position: { x: across * width, y: down * height } });
  return tooltipOf(page).innerText();
}
