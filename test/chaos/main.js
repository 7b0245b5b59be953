// npm run chaos -- [--seed N] [--rounds N] [--plans]. Round i has the seed N + i, so one round can be run again by itself.
import { parseArgs } from "node:util";
import { whyNoSandbox } from "../support/needs.js";
import { planRound } from "./plan-round.js";
import { plan } from "./plan.js";
import { round } from "./round.js";

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    rounds: { type: "string", default: "20" },
    plans: { type: "boolean" },
  },
});
const [first, rounds] = [Number(values.seed), Number(values.rounds)];
if (!Number.isSafeInteger(first) || !Number.isSafeInteger(rounds) || rounds < 1) {
  console.error("--seed and --rounds take whole numbers, as in: npm run chaos -- --seed 1 --rounds 20");
  process.exit(2);
}

const noSandbox = await whyNoSandbox();
if (noSandbox) console.log(`No round has the sandbox, since ${noSandbox}.`);

const totals = {};
const roundsWith = { worktrees: 0, checks: 0, sandbox: 0 };
let failed = 0;
for (let seed = first; seed < first + rounds; seed++) {
  const planned = plan(seed, { canSandbox: !noSandbox });
  const features = Object.keys(roundsWith).filter((feature) => !values.plans && planned.features[feature]);
  for (const feature of features) roundsWith[feature]++;
  const { broken, tally } = await (values.plans ? planRound(seed) : round(planned));
  for (const what of tally) totals[what] = (totals[what] ?? 0) + 1;
  if (broken.length > 0) failed++;
  console.log(
    `seed ${seed} (${features.join(", ") || (values.plans ? "a plan" : "plain")}): ${broken.join("; ") || "ok"}`,
  );
}
for (const what of Object.keys(totals).toSorted()) console.log(`${String(totals[what]).padStart(6)}  ${what}`);
const { worktrees, checks, sandbox } = roundsWith;
const featured = `${worktrees} had worktrees, ${checks} checks and ${sandbox} the sandbox${noSandbox ? " (unavailable here)" : ""}`;
console.log(
  `${rounds - failed} passed, ${failed} failed; ${featured}; ${(performance.now() / 1000 / rounds).toFixed(1)} s a round`,
);
process.exitCode = failed > 0 ? 1 : 0;
