// npm run chaos -- [--seed N] [--rounds N]. Round i has the seed N + i, so one round can be run again by itself.
import { parseArgs } from "node:util";
import { round } from "./round.js";

const { values } = parseArgs({
  options: { seed: { type: "string", default: "1" }, rounds: { type: "string", default: "20" } },
});
const [first, rounds] = [Number(values.seed), Number(values.rounds)];
if (!Number.isSafeInteger(first) || !Number.isSafeInteger(rounds) || rounds < 1) {
  console.error("--seed and --rounds take whole numbers, as in: npm run chaos -- --seed 1 --rounds 20");
  process.exit(2);
}

const totals = {};
let failed = 0;
for (let seed = first; seed < first + rounds; seed++) {
  const { broken, tally } = await round(seed);
  for (const what of tally) totals[what] = (totals[what] ?? 0) + 1;
  if (broken.length > 0) failed++;
  console.log(`seed ${seed}: ${broken.join("; ") || "ok"}`);
}
for (const what of Object.keys(totals).toSorted()) console.log(`${String(totals[what]).padStart(6)}  ${what}`);
console.log(`${rounds - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
