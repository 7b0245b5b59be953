// A conflict that an agent has left open goes neither into the user's files nor onto their branch.
import { contentsOf } from "../../../adapters/git/blobs.ts";
import { type Edit, versionsIn } from "../../../adapters/git/changes.ts";
import { statusOf } from "../../../adapters/git/fill-checkout.ts";
import type { OwnConfig } from "../../../adapters/git/own-config.ts";
import { repositoryIn } from "../../../adapters/git/own-repository.ts";
import { type GitPath, shownPath } from "../../../adapters/git/paths.ts";
import { unfinishedIn } from "../../../adapters/git/repository.ts";
import { someOf } from "../../text/some-of.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

const countMarkers = (text: string): number => text.match(/^<{7} /gm)?.length ?? 0;

/** Only files that an update or the agent's own git may have marked are read, since a test of a merge tool has markers by right. */
export async function withMarkersAmong({ store, path, record }: OpenWorkspace, edits: readonly Edit[]) {
  const isMerging = record.repositories.some((own) => unfinishedIn(repositoryIn(path, own)));
  const marked: GitPath[] = [];
  for (const edit of edits.filter((one) => isMerging || record.marked?.includes(one.path))) {
    const [before, after] = (await contentsOf(store, [edit.before, edit.after])).map(countMarkers);
    if (after! > before!) marked.push(edit.path);
  }
  return marked;
}

/** An update takes what conflicts out of the agent's commits, so they are not whole until it commits those files again. */
export async function refuseUnresolved(workspace: OpenWorkspace, git: OwnConfig, head: string): Promise<void> {
  const { cutFromCommits = [] } = workspace.record;
  if (cutFromCommits.length === 0) return;
  const uncommitted = (await statusOf(git)).map((entry) => entry.slice(3));
  const versions = await versionsIn(git, head, cutFromCommits);
  const texts = await contentsOf(
    git,
    cutFromCommits.map((path) => versions.get(path)!),
  );
  const open = cutFromCommits.filter((path, index) => uncommitted.includes(path) || countMarkers(texts[index]!) > 0);
  if (open.length > 0) throw new Error(`no commit has yet resolved the conflict in ${someOf(open.map(shownPath))}`);
  await workspace.amend({ cutFromCommits: [] });
}
