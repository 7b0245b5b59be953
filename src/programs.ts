import { createRequire } from "node:module";

/** The built file of one of our own programs, found the same way from the source and from either bundle. */
export function programPath(name: "cli" | "daemon" | "demo-agent" | "watchdog"): string {
  return createRequire(import.meta.url).resolve(`#programs/${name}`);
}
