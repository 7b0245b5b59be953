// A set-up copies files that git ignores, such as a `.env`. An agent can commit those by force, or after changing `.gitignore`.
import { editsBetween, isSame, versionsIn } from "../../../adapters/git/changes.ts";
import type { Commit } from "../../../adapters/git/history.ts";
import type { OwnConfig } from "../../../adapters/git/own-config.ts";
import { type GitPath, shownPath, statsOf, within } from "../../../adapters/git/paths.ts";
import { readPresent } from "../../../adapters/git/present-files.ts";
import { originOf } from "./find-workspace.ts";
import { firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";

/** A file up to this size is also known by its content, under any name. */
const MOST_BYTES = 256 * 1024;

async function byContent({ store, row }: OpenWorkspace, ignored: readonly GitPath[]) {
  const [origin, small] = [originOf(row)!, [] as { path: GitPath }[]];
  for (const path of ignored.filter((one) => !one.endsWith("/"))) {
    const stats = await statsOf(origin, path);
    if (stats?.isFile() && stats.size > 0 && stats.size <= MOST_BYTES) small.push({ path });
  }
  const present = await readPresent(store, origin, small);
  return new Map([...present].map(([path, { version }]) => [version?.oid, path]));
}

export async function refusePrivateFiles(
  workspace: OpenWorkspace,
  git: OwnConfig,
  commits: readonly Pick<Commit, "oid" | "parents">[],
) {
  const { ignored } = await firstSnapshotOf(workspace);
  if (ignored.length === 0 || commits.length === 0) return;
  const [isIgnored, known] = [within(ignored), await byContent(workspace, ignored)];
  for (const { oid, parents } of commits) {
    const [first, ...merged] = parents;
    for (const { path, before, after } of await editsBetween(git, first, oid)) {
      const source = after && (known.get(after.oid) ?? (!before && isIgnored(path) ? path : undefined));
      if (!source) continue;
      const inMerged = await Promise.all(merged.map((parent) => versionsIn(git, parent, [path])));
      if (!inMerged.some((versions) => isSame(versions.get(path)!, after)))
        throw new Error(`they hold ${shownPath(source)}, which git ignores in your checkout`);
    }
  }
}
