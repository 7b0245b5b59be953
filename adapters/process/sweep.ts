import { setTimeout } from "node:timers/promises";
import treeKill from "tree-kill";
import { type Family, findMembers } from "./family.ts";
import { outlastShortage } from "./shortage.ts";
import { type ProcessId, table } from "./table.ts";

const MAX_SCANS = 50;
const DEATH_WAIT = { checks: 400, interval: 5 };

/** Returns false if the process has gone, or runs as another user. */
export function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

function isAlive({ pid, started }: ProcessId): boolean {
  return table.get(pid)?.started === started;
}

/** Waits for these processes to end, for two seconds or so. Returns those that have not. */
export async function outlive(processes: readonly ProcessId[]): Promise<ProcessId[]> {
  let left = [...processes];
  for (let check = 0; check < DEATH_WAIT.checks && left.length > 0; check++) {
    await setTimeout(DEATH_WAIT.interval);
    left = await outlastShortage(() => left.filter(isAlive));
  }
  return left;
}

/**
 * Kills a whole family, and returns any that would not die.
 * Members are frozen first: one that is killed at once could fork as it goes, or orphan a child that we have yet to see.
 */
export async function sweep(family: Family): Promise<ProcessId[]> {
  if (process.platform === "win32") return sweepWindows(family);

  const frozen = new Map<number, ProcessId>();
  for (let scan = 0; scan < MAX_SCANS; scan++) {
    const found = (await findMembers(family)).filter(({ pid }) => !frozen.has(pid));
    // One scan can miss a double fork: the parent is gone when we read it, and the child came after we listed.
    if (found.length === 0 && scan > 0) break;
    await outlastShortage(() => {
      for (const member of found) if (isAlive(member) && signal(member.pid, "SIGSTOP")) frozen.set(member.pid, member);
    });
  }

  return outlive([...frozen.values()].filter(({ pid }) => signal(pid, "SIGKILL")));
}

async function sweepWindows({ known, stale }: Family): Promise<ProcessId[]> {
  // Without a start time to check, a stored pid could be anyone's.
  if (!stale) await Promise.all(known.map(({ pid }) => new Promise((done) => treeKill(pid, "SIGKILL", done))));
  return [];
}
