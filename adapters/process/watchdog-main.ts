import { text } from "node:stream/consumers";
import type { Family } from "./family.ts";
import { sweep } from "./sweep.ts";

// Each line replaces the one before. What follows the last newline was cut short by the supervisor's death.
const last = (await text(process.stdin)).split("\n").at(-2);
if (last) await Promise.all((JSON.parse(last) as Family[]).map(sweep));
