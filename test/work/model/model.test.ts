// `SEED=7 RUNS=20` plays twenty stories, and `SEEDS=7,9` these two. `KEEP=1` leaves the folder of a story that fails.
import { onTestFinished, test, vi } from "vitest";
import { needs } from "../../support/needs.js";
import { Workspace } from "../../support/workspace.js";
import { chooseVariant, makeProject } from "./project.ts";
import { randomFrom } from "./random.ts";
import { Run } from "./run.ts";
import { inProcess, realDaemon } from "./supervisors.ts";

const FIRST = Number(process.env.SEED ?? 1);
const RANGE = Array.from({ length: Number(process.env.RUNS ?? 10) }, (_, index) => FIRST + index);
const SEEDS = process.env.SEEDS?.split(",").map(Number) ?? RANGE;

test.for(SEEDS)("nobody's work is lost or leaked in the story of seed %i", async (seed) => {
  const random = randomFrom(seed);
  const variant = { ...chooseVariant(random), daemon: seed % 20 === 10 };
  needs("git", ...(variant.filter === "lfs" ? ["git-lfs"] : []));
  const w = new Workspace();
  for (const [name, value] of Object.entries(w.env)) vi.stubEnv(name, value);
  const story = [`SEED=${seed} RUNS=1 ${JSON.stringify(variant)} in ${w.folder}`];
  const project = makeProject(w, variant);
  const supervisor = await (variant.daemon ? realDaemon : inProcess)(w);
  onTestFinished(async ({ task }) => {
    await supervisor.close();
    await (process.env.KEEP && task.result.state === "fail" ? w.stopDaemon() : w.dispose());
    vi.unstubAllEnvs();
  });
  try {
    await new Run({ project, variant, supervisor, random, story }).play();
  } catch (error) {
    error.message += `\n${story.join("\n")}`;
    throw error;
  }
});
