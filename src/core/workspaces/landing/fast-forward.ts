import { branchRef } from "../../../../adapters/git/branches.ts";
import { changesOf, isSame } from "../../../../adapters/git/changes.ts";
import { isAncestor } from "../../../../adapters/git/history.ts";
import { readIndex } from "../../../../adapters/git/index-entries.ts";
import { planMerge } from "../../../../adapters/git/merge.ts";
import { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { describeRepository, unfinishedIn } from "../../../../adapters/git/repository.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { asOnDisk, usersEdits } from "../base.ts";
import { sideOf } from "../copies/read-work.ts";
import { conflictError, permissionsOfRenamed, transact } from "../transaction.ts";
import type { OpenWorkspace } from "../workspace-record.ts";

/** Takes a checkout and its branch from one commit to the next, and keeps the user's edits. All of it or none. */
export async function fastForward(workspace: OpenWorkspace, top: string, branch: string, from: string, to: string) {
  const { store, record, handle, checkouts } = workspace;
  const [own, { config: _, ...repository }] = [record.repositories[0]!, await describeRepository(top, store.caller)];
  const [refusal, unfinished] = [`${handle} cannot land on ${branch}`, unfinishedIn(repository)];
  if (unfinished)
    throw new AgentctlError(
      "changes.moved",
      `${refusal}, as ${top} is in the middle of ${unfinished}. Finish that first.`,
    );
  using users = new OwnConfig(store, repository);
  const [committed, index] = await Promise.all([usersEdits(users, from, to), readIndex(users)]);
  const [before, after] = [
    await asOnDisk(workspace, own, sideOf(committed, "before"), []),
    await asOnDisk(workspace, own, sideOf(committed, "after"), []),
  ];
  const edits = committed.map(({ path }) => ({ path, before: before.get(path)!, after: after.get(path)! }));
  const changes = await changesOf(store, edits);
  const plan = await planMerge(store, top, changes, { labels: ["yours", handle] });
  // The next commit would take the work out of such a file again.
  const staged = committed.filter(({ path, ...sides }) =>
    Object.values(sides).every((version) => !isSame(index.get(path)?.version ?? null, version)),
  );
  const conflicts = [
    ...plan.conflicts,
    ...staged.map(({ path }) => ({ path, why: "has staged changes", marked: false })),
  ];
  if (conflicts.length > 0)
    throw conflictError(top, refusal, conflicts, "Commit or stash your changes there, or land it on another branch.");
  if ((await users.branch()) !== branchRef(branch) || (await users.commitAt("HEAD")) !== from) return false;
  const [permissions, heads] = [permissionsOfRenamed(changes, plan), [{ repository, from, to, detaches: false }]];
  const [fault] = await transact(checkouts.services, { store, top, plan, permissions, heads, refusal });
  if (fault) throw new AgentctlError("changes.moved", `${fault}\nLanding it again finishes that.`);
  return await isAncestor(users, to, branchRef(branch));
}
