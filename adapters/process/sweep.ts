import { setTimeout } from "node:timers/promises";
import { type Family, findMembers, MARKS_VARIABLE } from "./family.ts";
import { outlastShortage } from "./shortage.ts";
import { type ProcessId, type ProcessView, table } from "./table.ts";

const MAX_SCANS = 50;
/** In milliseconds, and two seconds in all. They grow, since on macOS each look after one starts a program. */
const PAUSES = [5, 5, 10, 15, 25, 40, 60, 90, 150, 200, 300, 500, 600];

/** Returns false if the process has gone, or runs as another user. */
export function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

const isIn = (view: ProcessView, { pid, started }: ProcessId): boolean => view.get(pid)?.started === started;

export function stillAlive(processes: readonly ProcessId[]): Promise<ProcessId[]> {
  return outlastShortage(async () => {
    const view = await table.view();
    return processes.filter((id) => isIn(view, id));
  });
}

/** Looks after each pause until the wait is over, for two seconds or so. */
export async function waitBriefly(isOver: () => boolean | Promise<boolean>): Promise<void> {
  for (const pause of PAUSES) if (await setTimeout(pause).then(isOver)) return;
}

/** Waits briefly for these processes to end. Returns those that have not. */
export async function outlive(processes: readonly ProcessId[]): Promise<ProcessId[]> {
  let left = [...processes];
  if (left.length > 0) await waitBriefly(async () => (left = await stillAlive(left)).length === 0);
  return left;
}

/**
 * Kills a whole family, and returns any that would not die.
 * Members are frozen first: one that is killed at once could fork as it goes, or orphan a child that we have yet to see.
 */
export async function sweep(family: Family): Promise<ProcessId[]> {
  const frozen = new Map<number, ProcessId>();
  for (let scan = 0; scan < MAX_SCANS; scan++) {
    const view = await outlastShortage(() => table.view(MARKS_VARIABLE));
    const found = (await findMembers(family, view)).filter(({ pid }) => !frozen.has(pid));
    // One scan can miss a double fork: the parent is gone when we read it, and the child came after we listed.
    if (found.length === 0 && scan > 0) break;
    await outlastShortage(() => {
      for (const member of found)
        if (isIn(view, member) && signal(member.pid, "SIGSTOP")) frozen.set(member.pid, member);
    });
  }
  return outlive([...frozen.values()].filter(({ pid }) => signal(pid, "SIGKILL")));
}
