import { createRequire } from "node:module";

/** A built file of our own, by its entry in the package's `imports`. It is found the same way from the source and any bundle. */
export function ownFile(name: `#${string}`): string {
  return createRequire(import.meta.url).resolve(name);
}

export function programPath(name: "cli" | "daemon" | "demo-agent" | "thread" | "watchdog"): string {
  return ownFile(`#programs/${name}`);
}
