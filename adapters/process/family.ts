import { outlastShortage } from "./shortage.ts";
import { lineage, type ProcessEntry, type ProcessId, same, table } from "./table.ts";

/** A list, so that a supervisor inside another's tree adds its own mark and keeps the outer one. */
export const MARKS_VARIABLE = "AGENTCTL_MARKS";

/** All that we know of the processes that one child has started. */
export interface Family {
  readonly mark: string;
  /** The child itself, and any descendants that were seen before their parents died. */
  readonly known: readonly ProcessId[];
  /** The record may be old, so the pid of a leader that has gone may have served another session since. */
  readonly stale?: boolean;
}

function marksOf(pid: number): string[] {
  return table.variable(pid, MARKS_VARIABLE)?.split(",") ?? [];
}

/** Known processes, marked ones, and all that descends from those or sits in a session that they lead. */
export function findMembers(family: Family): Promise<ProcessEntry[]> {
  return outlastShortage(() => scan(family));
}

async function scan(family: Family): Promise<ProcessEntry[]> {
  const entries = (await table.list()).filter(({ pid }) => pid > 1 && pid !== process.pid);
  const oldest = family.known.length === 0 ? 0 : Math.min(...family.known.map(({ started }) => started));
  const candidates = entries.filter(({ started }) => started >= oldest);
  const ours = new Set<number>();

  for (const entry of candidates) {
    if (family.known.some((id) => same(id, entry)) || marksOf(entry.pid).includes(family.mark)) ours.add(entry.pid);
  }
  // A session outlives its leader, and the system does not hand out the leader's pid while the session has members.
  for (const { pid } of family.known) {
    const gone = !entries.some((entry) => entry.pid === pid);
    const vouchedFor = !family.stale || candidates.some((entry) => entry.leader === pid && ours.has(entry.pid));
    if (gone && vouchedFor && pid !== process.pid) ours.add(pid);
  }
  for (let size = 0; size !== ours.size;) {
    size = ours.size;
    for (const { pid, parent, leader } of candidates) if (ours.has(parent) || ours.has(leader)) ours.add(pid);
  }
  return candidates.filter(({ pid }) => ours.has(pid));
}

/** The nearest of these families that the process descends from. */
export function familyOf<F extends Family>(pid: number, families: readonly F[]): F | undefined {
  if (families.length === 0) return undefined;
  for (const entry of lineage(pid)) {
    const marks = marksOf(entry.pid);
    const family = families.find(
      ({ mark, known }) => marks.includes(mark) || known.some((id) => same(id, entry) || id.pid === entry.leader),
    );
    if (family) return family;
  }
  return undefined;
}
