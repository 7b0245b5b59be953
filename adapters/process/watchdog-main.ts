import { text } from "node:stream/consumers";
import { release } from "../files/placeholders.ts";
import { sweep } from "./sweep.ts";
import type { Leftovers } from "./watchdog.ts";

void text(process.stdin).then(async (lines) => {
  // Each line replaces the one before. What follows the last newline was cut short by the supervisor's death.
  const { families = [], holders = [] } = JSON.parse(lines.split("\n").at(-2) || "{}") as Partial<Leftovers>;
  await Promise.all(families.map(sweep));
  holders.forEach(release);
});
