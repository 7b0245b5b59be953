import { chromium } from "playwright-core";
import { which } from "../../adapters/process/which.ts";
import { needsThat } from "../support/needs.js";

export function launchChromium() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .map((name) => which(name, process.env, "/"))
    .find(Boolean);
  needsThat(executablePath, "needs chromium on the PATH");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}
