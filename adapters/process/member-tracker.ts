import type { SupervisedProcess } from "./supervised.ts";
import { table } from "./table.ts";

const INTERVAL = 1000;

export interface TrackerOptions {
  readonly children: () => Iterable<SupervisedProcess>;
  /** While nothing is at work, no look is worth its cost. */
  readonly isAtWork: () => boolean;
  readonly onChange: (changed: readonly SupervisedProcess[]) => void;
}

/**
 * Looks each second at who descends from each child, with one reading of the process table for all.
 * A process that shows no mark is then still known after its parent has gone.
 */
export function trackMembers({ children, isAtWork, onChange }: TrackerOptions): Disposable {
  let [isLooking, wasAtWork] = [false, false];
  async function look(): Promise<void> {
    // One more look follows the work, for what it started last.
    const isDue = wasAtWork || isAtWork();
    wasAtWork = isAtWork();
    const all = [...children()];
    if (isLooking || !isDue || all.length === 0) return;
    isLooking = true;
    // After a shortage, the next look will do.
    const entries = await table.list().catch(() => undefined);
    isLooking = false;
    const changed = entries ? all.filter((child) => child.noteMembers(entries)) : [];
    if (changed.length > 0) onChange(changed);
  }
  return setInterval(() => void look(), INTERVAL).unref();
}
