import { text } from "node:stream/consumers";
import type { Family } from "./family.ts";
import { sweep } from "./sweep.ts";

void text(process.stdin).then((lines) => {
  // Each line replaces the one before. What follows the last newline was cut short by the supervisor's death.
  return Promise.all((JSON.parse(lines.split("\n").at(-2) || "[]") as Family[]).map(sweep));
});
