import { isDeepStrictEqual } from "node:util";
import { contentsOf } from "../../../../adapters/git/blobs.ts";
import { isSame } from "../../../../adapters/git/changes.ts";
import { shownPath } from "../../../../adapters/git/paths.ts";
import { readPresent } from "../../../../adapters/git/present-files.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { type Apply, appliesIn, countsOf, isPending, stampOf, standingOf } from "../../workspaces/applies.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { originOf } from "../../workspaces/find-workspace.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { withWorkspace } from "../../workspaces/open-workspace.ts";
import { LATEST, readWork, type Work } from "../../workspaces/work.ts";
import type { OpenWorkspace } from "../../workspaces/workspace-record.ts";

type Noted = WorkspaceRow["settings"]["inCheckout"];

/** Markers can only be where an apply has written something else than the work's own version. */
async function stillMarked({ store, row, handle }: OpenWorkspace, applies: readonly Apply[]): Promise<string[]> {
  const merged = applies.flatMap(({ brought, made }) => {
    const own = new Map(brought.map(({ path, after }) => [path, after]));
    return made.filter(({ path, after }) => !isSame(own.get(path) ?? null, after));
  });
  if (merged.length === 0) return [];
  const present = await readPresent(store, originOf(row)!, merged);
  const paths = [...new Set(merged.map(({ path }) => path))];
  const texts = await contentsOf(
    store,
    paths.map((path) => present.get(path)?.version ?? null),
  );
  return paths.filter((_, index) => texts[index]!.split(/\r?\n/).includes(`>>>>>>> ${handle}`)).map(shownPath);
}

async function look(workspace: OpenWorkspace, noted: Noted): Promise<Noted> {
  const { store, row } = workspace;
  const applies = await appliesIn(store);
  if (applies.length === 0) return undefined;
  const stamp = await stampOf(originOf(row)!, applies);
  // An apply, an undo or a turn notes only the three counts.
  if (noted?.stamp === stamp && noted.marked) return noted;
  const files = await standingOf(workspace, (await store.load<Work>(LATEST)) ?? (await readWork(workspace)), applies);
  const outdated = files.filter((file) => !file.takenOut && isPending(file) && !isSame(file.before, file.brought));
  return { ...countsOf(files), outdated: outdated.length, marked: await stillMarked(workspace, applies), stamp };
}

/** This starts no process unless the work or a file that was applied has changed. If the checkout cannot be read, nothing is said of it. */
export async function lookAtCheckout(checkouts: Checkouts, { id }: WorkspaceRow, env: Environment): Promise<void> {
  const { journal, interpreter } = checkouts.services;
  const row = journal.workspaces.get(id);
  if (!row) return;
  const noted = row.settings.inCheckout;
  const inCheckout = await withWorkspace(checkouts, row, { env }, (open) => look(open, noted)).catch(() => undefined);
  if (inCheckout === noted) return;
  await interpreter.request((step) => {
    // What an apply has noted meanwhile is newer.
    if (isDeepStrictEqual(journal.workspaces.get(id)?.settings.inCheckout, noted))
      amendWorkspace(step, id, { inCheckout });
  });
}
