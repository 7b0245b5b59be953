// A cherry-pick, a squash or `git checkout BRANCH -- FILE` brings the user's changes without their commits. Only the files show it.
import type { Edit } from "../../../adapters/git/changes.ts";
import { commitsOf } from "../../../adapters/git/history.ts";
import { hasChange } from "../../../adapters/git/merge-file.ts";
import { asOnDisk, type Position, usersEdits } from "./base.ts";
import { ownGit } from "./users-branch.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** Of the user's commits, the newest so many are looked for one by one. */
const MOST_COMMITS = 50;

/** Notes each change in the user's newer commits that a file has after this turn, and lacked before it. */
export async function noteTakenIn(workspace: OpenWorkspace, { own, upstream }: Position, turn: readonly Edit[]) {
  const { store, record } = workspace;
  const tip = record.tips.at(-1);
  if (turn.length === 0 || tip === undefined || upstream === undefined || tip === upstream) return;
  using git = ownGit(workspace);
  const inTurn = new Map(turn.map((edit) => [edit.path, edit]));
  const ofTurn = async (from: string | undefined, to: string): Promise<Edit[]> =>
    (await usersEdits(git, from, to)).filter(({ path }) => inTurn.has(path));
  const commits = await commitsOf(git, ["--no-merges", `-${MOST_COMMITS}`, tip], [upstream, ...record.ownCommits]);
  const whole = commits.length === 0 ? [] : await ofTurn(upstream, tip);
  const spans = whole.length === 0 ? [] : [whole];
  if (whole.length > 0 && commits.length > 1)
    for (const { oid, parents } of commits) spans.push(await ofTurn(parents[0], oid));
  const known = (["before", "after"] as const).map((side) => new Map(turn.map((edit) => [edit.path, edit[side]])));
  const takenIn: Edit[] = [];
  for (const edits of spans) {
    const sideOf = (side: "before" | "after") =>
      asOnDisk(
        workspace,
        own,
        edits.map((edit) => [edit.path, edit[side]]),
        known,
      );
    const [olds, news] = [await sideOf("before"), await sideOf("after")];
    for (const { path } of edits) {
      const [change, { before, after }] = [
        { path, before: olds.get(path)!, after: news.get(path)! },
        inTurn.get(path)!,
      ];
      if ((await hasChange(store, after, change)) && !(await hasChange(store, before, change))) takenIn.push(change);
    }
  }
  if (takenIn.length > 0) await workspace.amend({ takenIn: [...record.takenIn, ...takenIn] });
}
