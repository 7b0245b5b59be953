import { hash } from "node:crypto";
import type { Change } from "../../../adapters/git/changes.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import type { ChangedFile } from "../../../machines/domain/work.ts";

export function changedFileOf({ path, from, before, after, added, removed }: Change): ChangedFile {
  return {
    path: shownPath(path),
    status: from !== undefined ? "renamed" : !before ? "added" : !after ? "deleted" : "modified",
    added: added ?? 0,
    removed: removed ?? 0,
    ...(added === null && { binary: true }),
    ...(from !== undefined && { from: shownPath(from) }),
  };
}

export const versionOf = (changes: readonly Change[]): string => hash("sha256", JSON.stringify(changes)).slice(0, 16);
