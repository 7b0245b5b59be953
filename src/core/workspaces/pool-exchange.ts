// What git does for a plan on a pool: the branch goes out through a remote, and the work comes back as a patch.
import { resolve } from "node:path";
import { pushBranch, usersGit } from "../../../adapters/forges/users-git.ts";
import { branchRef, findBranch } from "../../../adapters/git/branches.ts";
import { editsBetween } from "../../../adapters/git/changes.ts";
import { isUrl } from "../../../adapters/git/clone.ts";
import { type GitCaller, gitText } from "../../../adapters/git/git.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { invalid } from "../policy/invalid.ts";
import { HIDDEN } from "../secrets/secrets.ts";
import type { Checkouts } from "./checkouts.ts";
import { withWorkspace } from "./open-workspace.ts";
import { programsIn } from "./publishing.ts";
import { snapshotOf } from "./work.ts";
import type { PoolExchange } from "./workplaces.ts";
import { firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";

/** The name under which a store notes that the files have the patch. */
const TAKEN = "patch-taken";

/** The URL is stored, and sent to the workers, which have credentials of their own. */
export const withoutCredentials = (url: string): string =>
  url.replace(/^(https?:\/\/)[^/]*@/i, "$1").replace(/^(\w[\w+]*:\/\/[^/:]*):[^/]*@/, "$1@");

async function urlOf(checkouts: Checkouts, top: string, remote: string, caller: GitCaller): Promise<string> {
  const programs = programsIn(checkouts, top, caller);
  const names = (await usersGit(programs, ["remote"])).split("\n").filter(Boolean);
  if (!names.includes(remote))
    throw invalid(
      `${top} has no remote "${remote}". ${names.length > 0 ? `It has: ${names.join(", ")}.` : "Add one with `git remote add NAME URL`."}`,
    );
  const url = (await usersGit(programs, ["remote", "get-url", "--", remote])).trim();
  return isUrl(url) ? withoutCredentials(url) : resolve(top, url);
}

/** A patch shows a placeholder for each credential. The hashes in its headers are those of the real files. */
async function hasLostCredential(workspace: OpenWorkspace, patch: string): Promise<boolean> {
  if (!patch.includes(HIDDEN)) return false;
  const [first, now] = [await firstSnapshotOf(workspace), await snapshotOf(workspace)];
  const made = (await editsBetween(workspace.store, first.tree, now.tree)).flatMap(({ after }) => after?.oid ?? []);
  return patch
    .matchAll(/(?<=\n)index \w+\.\.(?!0+\b)(\w+)/g)
    .some(([, hash]) => !made.some((oid) => oid.startsWith(hash!)));
}

/** Git refuses a patch that leads out of the worktree or into `.git`. */
async function takePatch(workspace: OpenWorkspace, patch: string): Promise<void> {
  const { store, path: workTree } = workspace;
  if (await store.load(TAKEN)) return;
  const apply = (...flags: string[]) =>
    store.write(["apply", "--whitespace=nowarn", ...flags], { workTree, input: Buffer.from(patch) });
  const refusal = (why: string) => new AgentctlError("repo.failed", `The worker's patch cannot be used: ${why}`);
  // A crash may have come between the patch and its note.
  await apply().catch((error: unknown) =>
    apply("--reverse", "--check").catch(() => Promise.reject(refusal(messageOf(error)))),
  );
  if (await hasLostCredential(workspace, patch))
    throw refusal("its agent has written a credential into a file, and no credential leaves a worker.");
  await store.save(TAKEN, {});
}

export const poolExchangeOf = (checkouts: Checkouts): PoolExchange => ({
  urlOf: (top, remote, caller) => urlOf(checkouts, top, remote, caller),
  async pushTip({ top, branch, remote, pushed }, caller) {
    const { tip } = await findBranch(top, caller, branch);
    if (tip !== undefined && tip !== pushed) await pushBranch(programsIn(checkouts, top, caller), remote, branch, tip);
    return tip;
  },
  hasCommit: async (top, branch, commit, caller) =>
    /^[\da-f]{40,64}$/.test(commit) &&
    (await gitText(top, caller, ["rev-list", "-1", commit, `^${branchRef(branch)}`, "--"]).catch(() => commit)) === "",
  takePatch: (row, patch, caller) => withWorkspace(checkouts, row, caller, (open) => takePatch(open, patch)),
});
