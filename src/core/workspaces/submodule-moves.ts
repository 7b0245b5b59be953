// An apply brings a submodule's files like any others. This takes the user's submodule to the commit that they are of.
import type { HeadMove } from "../../../adapters/git/head-move.ts";
import { type GitPath, shownPath } from "../../../adapters/git/paths.ts";
import { replay } from "../../../adapters/git/replay.ts";
import { transferCommit } from "../../../adapters/git/transfer.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { Apply } from "./applies.ts";
import type { Position } from "./base.ts";
import { ownGit, usersGit } from "./users-branch.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

async function moveFor(workspace: OpenWorkspace, { own, head, upstream, behind }: Position, applies: readonly Apply[]) {
  if (head === undefined || upstream === undefined || head === behind) return [];
  if (behind !== undefined) throw new Error("the agent's commits lack some of yours");
  using git = ownGit(workspace, own);
  using users = await usersGit(workspace, own);
  const { repository } = users;
  const earlier = applies.flatMap(({ heads }) => heads).findLast((move) => move.repository.top === repository.top);
  const from = earlier?.to ?? upstream;
  if (head === (own.base ?? own.start) && !earlier) return [];
  const to = await replay(git, own, head, { tips: [upstream], known: [] });
  const at = await users.commitAt("HEAD");
  if (to === undefined || to === from || to === at) return [];
  if (at !== from) throw new Error("you have moved it yourself");
  await transferCommit(git, users, to, [from]);
  return [{ repository, from, to, detaches: true }];
}

export async function submoduleMoves(
  workspace: OpenWorkspace,
  positions: readonly Position[],
  applies: readonly Apply[],
  isWanted: (folder: GitPath) => boolean,
): Promise<{ readonly heads: HeadMove[]; readonly notes: string[] }> {
  const [heads, notes] = [[] as HeadMove[], [] as string[]];
  for (const position of positions.filter(({ own }) => own.isSubmodule && isWanted(own.folder)))
    await moveFor(workspace, position, applies).then(
      (moves) => heads.push(...moves),
      (error: unknown) =>
        notes.push(`The submodule ${shownPath(position.own.folder)} stays at its commit: ${messageOf(error)}.`),
    );
  return { heads, notes };
}
