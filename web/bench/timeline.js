// `node bench/timeline.js PAGE` prints the seconds until the page's timeline is drawn, and the frames a second at which it
// pans at its slowest level of zoom.

import { pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";
import { launchOptions } from "../tests/browser.js";

const LEVELS = 14;

/** It runs in the page. Each frame moves the timeline by two pixels. */
async function framesPerSecond() {
  const [canvas, start] = [document.querySelector("canvas"), performance.now()];
  let frames = 0;
  for (; performance.now() - start < 500; frames++) {
    canvas?.dispatchEvent(new WheelEvent("wheel", { deltaX: 2 }));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * frames) / (performance.now() - start);
}

const browser = await chromium.launch(launchOptions);
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
await page.goto(`${pathToFileURL(process.argv[2])}#view=timeline`);
await page.getByText(/^Summary, /).waitFor();
const drawn = await page.evaluate(() => new Promise(requestAnimationFrame).then(() => performance.now() / 1000));
const rates = [];
for (let level = 0; level < LEVELS; level++) {
  await page.locator("canvas").press("w");
  rates.push(await page.evaluate(framesPerSecond));
}
console.log(drawn, Math.min(...rates));
await browser.close();
