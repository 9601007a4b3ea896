import { execSync } from "node:child_process";

/** For the Chromium on `PATH`. */
export const launchOptions = {
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-quic"],
};
