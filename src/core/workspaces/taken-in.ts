// A cherry-pick, a squash or `git checkout BRANCH -- FILE` brings the user's changes without their commits. Only the files show it.
import type { Change, Edit } from "../../../adapters/git/changes.ts";
import { commitsOf, isAncestor } from "../../../adapters/git/history.ts";
import { hasChange } from "../../../adapters/git/merge-file.ts";
import { newNamesOf } from "../../../adapters/git/renames.ts";
import { asOnDisk, type Position, usersEdits } from "./base.ts";
import { ownGit } from "./users-branch.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** Of the user's commits, the newest so many are looked for one by one. */
const MOST_COMMITS = 50;

/** The versions in `seen` need no checkout. */
async function editsOnDisk(
  workspace: OpenWorkspace,
  own: Position["own"],
  edits: readonly Edit[],
  seen: readonly Edit[],
) {
  const side = (all: readonly Edit[], name: "before" | "after") => all.map((edit) => [edit.path, edit[name]] as const);
  const known = [new Map(side(seen, "before")), new Map(side(seen, "after"))];
  const olds = await asOnDisk(workspace, own, side(edits, "before"), known);
  const news = await asOnDisk(workspace, own, side(edits, "after"), known);
  return edits.map(({ path }): Edit => ({ path, before: olds.get(path)!, after: news.get(path)! }));
}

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
  const takenIn: (Edit & Pick<Change, "from">)[] = [];
  const deleted = turn.flatMap(({ path, after }) => (after ? [] : path));
  for (const edits of spans) {
    const changes = new Map((await editsOnDisk(workspace, own, edits, turn)).map((edit) => [edit.path, edit]));
    // A renamed file takes along the agent's lines and the uncommitted ones, so it need not be as the user has committed it.
    for (const [from, path] of await newNamesOf(store, [...changes.values()], deleted))
      if (!inTurn.get(path)!.before) takenIn.push({ ...changes.get(path)!, from, before: changes.get(from)!.before });
    for (const change of changes.values()) {
      const { before, after } = inTurn.get(change.path)!;
      if ((await hasChange(store, after, change)) && !(await hasChange(store, before, change))) takenIn.push(change);
    }
  }
  if (takenIn.length > 0) await workspace.amend({ takenIn: [...record.takenIn, ...takenIn] });
}

/** A soft reset drops commits that had been taken in, and leaves their changes in the files. `earlier` was the newest of them. */
export async function noteDropped(workspace: OpenWorkspace, { own, upstream }: Position, earlier: string | undefined) {
  if (earlier === undefined || upstream === undefined || earlier === upstream) return;
  using git = ownGit(workspace);
  // The start need not be an ancestor, as the user may have amended or rebased it.
  if (upstream !== own.start && !(await isAncestor(git, upstream, earlier))) return;
  const dropped = await editsOnDisk(workspace, own, await usersEdits(git, upstream, earlier), []);
  await workspace.amend({ takenIn: [...workspace.record.takenIn, ...dropped] });
}
