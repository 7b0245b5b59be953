// An update meets files that the agent has renamed or deleted.
import type { Change } from "../../../adapters/git/changes.ts";
import type { Conflict } from "../../../adapters/git/merge.ts";
import { shownPath } from "../../../adapters/git/paths.ts";

/** The user's edit of a file goes to the name that the agent has given it. If the two disagree on its name, both files stay. */
export function acrossRenames(users: readonly Change[], agents: readonly Change[]) {
  const gone = new Map(agents.flatMap((one) => (one.from || !one.after ? [[one.from ?? one.path, one] as const] : [])));
  const conflicts: Conflict[] = [];
  const changes = users.map((change) => {
    const { from, path, after } = change;
    const own = gone.get(from ?? path);
    if (!own || (own.from ? own.path === path : !from)) return change;
    if (after && !from) return { ...change, path: own.path };
    const why = from ? `renamed to ${shownPath(path)}` : `deleted, under the name ${shownPath(path)}`;
    conflicts.push({ path: own.path, why, marked: false });
    return change;
  });
  return { changes, conflicts };
}
