import { chromium } from "playwright-core";
import { which } from "../../adapters/process/which.ts";

export function launchChromium() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .map((name) => which(name, process.env, "/"))
    .find(Boolean);
  if (!executablePath) throw new Error("This needs chromium on the PATH.");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}
