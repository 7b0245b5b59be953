// Which of a plan's tasks are still to land, and what each of those waits for.
import type { TaskRow } from "../../../../adapters/journal/plans.ts";
import type { OpenTask } from "../../../../machines/plan.ts";

const isOpen = ({ spec, landed }: TaskRow): boolean => !landed && !spec.done && !spec.isLeftOut;

/** A task that is not open passes on what it waits for. */
export function openTasksIn(rows: readonly TaskRow[]): OpenTask[] {
  const byId = new Map(rows.map((row) => [row.spec.id, row]));
  const known = new Map<TaskRow, readonly string[]>();
  function waitsFor(row: TaskRow): readonly string[] {
    if (!known.has(row)) {
      const earlier = row.spec.after.flatMap((id) => byId.get(id) ?? []);
      known.set(row, [...new Set(earlier.flatMap((other) => (isOpen(other) ? other.id : waitsFor(other))))]);
    }
    return known.get(row)!;
  }
  // In the file's order, so that a long chain is never walked in one go.
  return rows.flatMap((row) => {
    const after = waitsFor(row);
    return isOpen(row) ? { key: row.id, after, state: row.failed ? "failed" : "waiting" } : [];
  });
}

/** The keys of the tasks that have failed, and of all that wait for one of those. */
export function failedOrBlocked(tasks: readonly OpenTask[]): Set<string> {
  const followers = Map.groupBy(
    tasks.flatMap(({ key, after }) => after.map((earlier) => ({ key, earlier }))),
    ({ earlier }) => earlier,
  );
  const found = new Set(tasks.flatMap(({ key, state }) => (state === "failed" ? key : [])));
  for (const key of found) for (const follower of followers.get(key) ?? []) found.add(follower.key);
  return found;
}
