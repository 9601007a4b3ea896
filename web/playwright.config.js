// `tests/cases/page.rs` runs the jobs, and then these tests on their pages.

import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/browser.js";

export default defineConfig({
  testDir: "tests",
  outputDir: `${process.env.QMPI_PAGES}/test-results`,
  workers: 1,
  retries: 1,
  reporter: "list",
  timeout: 120_000,
  use: { launchOptions, viewport: { width: 1280, height: 800 }, permissions: ["clipboard-read", "clipboard-write"] },
});
