import { expect } from "vitest";
import { actsIn, agentActs, EDITS } from "./acts.ts";
import { Checkout } from "./checkout.ts";
import { checkDiff, checkWrite } from "./rules.ts";
import { Work } from "./work.ts";

/** The branch that the user is on, if any. */
export const branchOf = (project) => project.git("branch", "--show-current") || undefined;

function newWork(run, beganOn) {
  const work = new Work(`agent${String.fromCodePoint(65 + run.works.length)}`, beganOn);
  run.works.push(work);
  return work;
}

async function takeTurn(run, work, start, act, look = () => {}) {
  const job = await run.supervisor.turn(start, (cwd) => {
    work.checkout = new Checkout(cwd, run.project.env, run.project);
    look();
    for (let count = 1 + run.random.below(6); count > 0; count--) act();
  });
  expect([job.status, job.error?.message], "the turn").toEqual(["completed", undefined]);
  return job;
}

/** A turn in a worktree leaves the user's files as they are. */
async function turnApart(run, work, start, look) {
  const before = run.project.files();
  const job = await takeTurn(run, work, start, () => agentActs(run, work), look);
  expect(run.project.files(), "the checkout after a turn").toEqual(before);
  checkDiff(work, (await run.supervisor.agents.diff(job.conversation)).patch);
  return job;
}

export async function runInWorktree(run) {
  const { project, random, story, supervisor } = run;
  const base = random.oneIn(5) ? random.pick(["HEAD", "main", "side"]) : undefined;
  const work = newWork(run, base && base !== "HEAD" ? base : branchOf(project));
  story.push(`run --worktree${base ? ` --base ${base}` : ""}: ${work.author}, on ${work.beganOn}`);
  const start = (prompt) => supervisor.agents.run({ agent: "fake", cwd: project.top, worktree: true, base, prompt });
  let found;
  const look = () => (found = base && [work.checkout.git("rev-parse", "HEAD"), work.checkout.git("status", "--short")]);
  work.id = (await turnApart(run, work, start, look)).conversation;
  if (base) expect(found, "a worktree from a base").toEqual([project.git("rev-parse", base), ""]);
}

export async function send(run, work) {
  if (work.discarded) return;
  run.story.push(`send ${work.author}`);
  await turnApart(run, work, (prompt) => run.supervisor.agents.send(work.id, { prompt }));
}

/** An agent edits the user's own checkout, the user edits it afterwards, and the turn is undone. */
export async function runAndUndo(run) {
  const { project, random, story, supervisor } = run;
  const work = new Work("direct");
  story.push("run, in the checkout");
  const acts = actsIn(project, run, work.author, work);
  const start = (prompt) => supervisor.agents.run({ agent: "fake", cwd: project.top, prompt, close: true });
  const job = await takeTurn(run, work, start, () => acts[random.weighted(EDITS)]());
  actsIn(project, run, "user")[random.weighted(EDITS)]();
  const before = project.files();
  // No tool of the agent's has made these edits, so each may be the user's.
  if (random.oneIn(2)) {
    const result = await run.request("undo", (agents) => agents.undo(job.id));
    expect(project.files(), "the checkout after an undo that is unsure").toEqual(before);
    if (job.changedFiles.length > 0) expect([result, run.refusal?.code]).toEqual([undefined, "changes.unsure"]);
  }
  if (!(await run.request("undo --yes", (agents) => agents.undo(job.id, { others: "undo" })))) return;
  checkWrite(before, project.files(), { mayLose: work.written, mayGain: work.removed, mayRepeat: work.removed });
  expect([...project.tokens().intersection(work.written)], "lines left by an undo").toEqual([]);
}
