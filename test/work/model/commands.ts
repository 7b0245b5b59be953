import { expect } from "vitest";
import { keepBothSides } from "./acts.ts";
import { tokenList } from "./checkout.ts";
import { checkDiff, everythingIn, none } from "./rules.ts";

/** For a command that leaves the user's files as they are. */
async function requestApart(run, title, call) {
  const before = run.project.files();
  const result = await run.request(title, call);
  expect(run.project.files(), `the checkout after ${title}`).toEqual(before);
  return result;
}

export async function diff(run, work) {
  const result = await requestApart(run, `diff ${work.author}`, (agents) => agents.diff(work.id));
  if (result) checkDiff(work, result.patch);
}

export async function undo(run, work) {
  const before = work.standing();
  await requestApart(run, `undo ${work.author}`, (agents) => agents.undo(work.id));
  work.remove(before.difference(work.standing()));
}

export async function update(run, work) {
  const { checkout } = work;
  work.share(run.committed);
  const before = work.standing();
  const result = await requestApart(run, `update ${work.author}`, async (agents) => {
    let updated;
    const answered = Promise.withResolvers();
    const start = async () => {
      updated = await agents.updateWorktree(work.id);
      answered.resolve();
      return updated.job && { wait: () => agents.wait(updated.job) };
    };
    await run.supervisor.turn(start, async () => {
      await answered.promise;
      const marked = updated.conflicts;
      run.story.push(`  ${work.author}: keeps both sides of ${marked.join()}`);
      work.adopt(keepBothSides(checkout, marked));
      // It has been told of the user's change to a file that it has deleted, and keeps to that.
      for (const name of marked.filter((one) => !checkout.has(one)))
        work.remove(
          tokenList(run.project.withLargeFiles(checkout.git("log", "-p", "--format=", updated.commit, "--", name))),
        );
      checkout.git("add", "-A");
      checkout.tries("merge", "--continue");
    });
    return updated;
  });
  if (result) none(before.difference(work.standing()), "lines of the agent's lost in an update");
}

export async function discard(run, work) {
  const standing = work.standing();
  if (await requestApart(run, `discard ${work.author}`, (agents) => agents.discard(work.id))) work.discarded = standing;
}

async function removing(run, title, call) {
  // A line that its agent has deleted again, or that the user has undone, is no work any more.
  const ownIn = ({ checkout, written, removed }) => everythingIn(checkout).intersection(written).difference(removed);
  const held = new Map(run.living().map((work) => [work, work.discarded ? new Set() : ownIn(work)]));
  const result = await requestApart(run, title, call);
  for (const [work, tokens] of held) {
    work.isRemoved = result?.conversations.includes(work.id);
    const kept = work.checkout.has(".git") ? ownIn(work) : everythingIn(run.project);
    none(tokens.difference(kept), "lines of the agent's that exist nowhere after a removal");
  }
}

export const remove = (run, work) => removing(run, `rm ${work.author}`, (agents) => agents.remove(work.id));
export const gc = (run) => removing(run, "gc", (agents) => agents.gc({ olderThan: "1ms" }));
