// npm run bench [-- GROUP...]. Prints the table of docs/performance.md. It reads /proc, so it needs Linux.
import { cpus } from "node:os";
import { checkpoints, verdicts } from "./checkpoints.js";
import { GROWTH } from "./growth.js";
import { latency } from "./latency.js";
import { page } from "./page.js";
import { plans } from "./plans.js";
import { Rig } from "./rig.js";
import { sandbox } from "./sandbox.js";
import { HEADING } from "./table.js";
import { VERSUS } from "./versus.js";
import { worktrees } from "./worktrees.js";

const GROUPS = { ...VERSUS, ...GROWTH, checkpoints, verdicts, worktrees, plans, latency, sandbox, page };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
if (chosen.some((name) => !Object.hasOwn(GROUPS, name))) {
  console.error(`The groups are: ${Object.keys(GROUPS).join(", ")}.`);
  process.exit(2);
}

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}\n\n${HEADING}`);
for (const name of chosen) {
  await using rig = new Rig();
  for await (const line of GROUPS[name](rig)) console.log(line);
}
