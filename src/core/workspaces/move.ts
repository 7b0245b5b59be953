import { dirname } from "node:path";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { type Move, realPathOf } from "../../../adapters/relocation/move.ts";
import { originOf, type WorkspaceRows } from "./find-workspace.ts";

function originsOf(journal: WorkspaceRows, workspace: WorkspaceRow): string[] {
  const origin = originOf(workspace);
  if (origin === undefined || origin === workspace.path) return [];
  const above = journal.workspaces.around(origin);
  return [origin, ...(above ? originsOf(journal, above) : [])];
}

/** Undefined if it stands in for no checkout on this machine. */
export function moveTo(
  journal: WorkspaceRows,
  workspace: WorkspaceRow | undefined,
  env: Environment,
): Move | undefined {
  const origins = workspace ? originsOf(journal, workspace) : [];
  if (origins.length === 0) return undefined;
  const to = workspace!.path;
  return { origins, to, state: dirname(dirname(to)), home: realPathOf(env.HOME ?? env.USERPROFILE ?? "") };
}
