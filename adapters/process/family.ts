import { outlastShortage } from "./shortage.ts";
import { lineage, type ProcessEntry, type ProcessId, type ProcessView, same, table } from "./table.ts";

/** A list, so that a supervisor inside another's tree adds its own mark and keeps the outer one. */
export const MARKS_VARIABLE = "AGENTCTL_MARKS";

/** For this long after a process was seen, its pid cannot have come round to another that has then led a session. */
const FRESH = 10_000;

/** All that we know of the processes that one child has started. */
export interface Family {
  readonly mark: string;
  /** The child itself, and any descendants that were seen before their parents died. */
  readonly known: readonly ProcessId[];
  /** Its members at the last look while it ran, for those whose mark is hidden or gone. `at` is by the wall clock. */
  readonly seen?: { readonly members: readonly ProcessId[]; readonly at: number };
  /** The record may be old, so the pid of a leader that has gone may have served another session since. */
  readonly stale?: boolean;
}

const marksOf = (view: ProcessView, pid: number): string[] => view.variable(pid, MARKS_VARIABLE)?.split(",") ?? [];

/** Known processes, marked ones, and all that descends from those or sits in a session that they lead. */
export function findMembers(family: Family, view?: ProcessView): Promise<ProcessEntry[]> {
  return outlastShortage(async () => {
    const now = view ?? (await table.view(MARKS_VARIABLE));
    return membersAmong(await now.list(), family, (pid) => marksOf(now, pid).includes(family.mark));
  });
}

export function membersAmong(
  all: readonly ProcessEntry[],
  family: Family,
  isMarked: (pid: number) => boolean,
): ProcessEntry[] {
  const { known, seen, stale } = family;
  const entries = all.filter(({ pid }) => pid > 1 && pid !== process.pid);
  const oldest = known.length === 0 ? 0 : Math.min(...known.map(({ started }) => started));
  const candidates = entries.filter(({ started }) => started >= oldest);
  const recorded = [...known, ...(seen?.members ?? [])];
  const ours = new Set<number>();

  for (const entry of candidates)
    if (recorded.some((id) => same(id, entry)) || isMarked(entry.pid)) ours.add(entry.pid);
  // A session outlives its leader, and the system does not hand out the leader's pid while the session has members.
  for (const { pid, started } of seen && Math.abs(Date.now() - seen.at) < FRESH ? recorded : known) {
    const gone = !entries.some((entry) => entry.pid === pid);
    const isFromThen = (entry: ProcessEntry): boolean => Math.abs(entry.started - started) * table.startUnit < FRESH;
    const vouchedFor =
      !stale || candidates.some((entry) => entry.leader === pid && (ours.has(entry.pid) || isFromThen(entry)));
    if (gone && vouchedFor && pid !== process.pid) ours.add(pid);
  }
  for (let size = 0; size !== ours.size;) {
    size = ours.size;
    for (const { pid, parent, leader } of candidates) if (ours.has(parent) || ours.has(leader)) ours.add(pid);
  }
  return candidates.filter(({ pid }) => ours.has(pid));
}

/** The commands of the members whose parent has gone, as after `nohup … &`. `root` is the child itself. */
export function detachedAmong(members: readonly ProcessEntry[], root: number, view: ProcessView): string[] {
  const isDetached = ({ pid, parent, started }: ProcessEntry): boolean => {
    if (pid === root) return false;
    if (!members.some((member) => member.pid === parent)) return true;
    // In a sandbox, bubblewrap adopts them. Its eldest child is what it was told to run.
    const hasElder = members.some((other) => other.parent === parent && other.started < started);
    return hasElder && /^\S*\bbwrap /.test(view.command?.(parent) ?? "");
  };
  return members.filter(isDetached).flatMap(({ pid }) => view.command?.(pid) || []);
}

/** The nearest of these families that the process descends from. */
export function familyOf<F extends Family>(view: ProcessView, pid: number, families: readonly F[]): F | undefined {
  if (families.length === 0) return undefined;
  for (const entry of lineage(view, pid)) {
    const marks = marksOf(view, entry.pid);
    const family = families.find(
      ({ mark, known, seen }) =>
        marks.includes(mark) ||
        known.some((id) => same(id, entry) || id.pid === entry.leader) ||
        seen?.members.some((id) => same(id, entry)),
    );
    if (family) return family;
  }
  return undefined;
}
