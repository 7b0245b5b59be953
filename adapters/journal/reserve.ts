import { randomBytes } from "node:crypto";
import { appendFileSync, rmSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../files/read-file.ts";

/** Twice the write-ahead log's usual size: enough to empty the log into the journal, and then to work. */
export const MAX_RESERVE_BYTES = 8 * MIB;

/** With less than this free, the disk counts as full. Giving up the reserve does not lift a disk above it. */
export const FULL_BELOW_BYTES = 2 * MAX_RESERVE_BYTES;

const reserveFile = (folder: string): string => join(folder, "reserve");

export const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

/** Infinite where the file system does not say. */
export function freeBytes(folder: string): number {
  try {
    const { bavail, blocks, bsize } = statfsSync(folder);
    return blocks === 0 ? Infinity : bavail * bsize;
  } catch {
    return Infinity;
  }
}

/** The reserve is a file beside the journal that only holds room, so that a daemon can start and `gc` run on a full disk. */
export function releaseReserveIfFull(folder: string): void {
  if (freeBytes(folder) < FULL_BELOW_BYTES) rmSync(reserveFile(folder), { force: true });
}

/** Grows the reserve toward `bytes`, but to no more than `share` of the room that there would be without it. */
export function growReserve(folder: string, bytes: number, share = 0.5): void {
  try {
    const held = sizeOf(reserveFile(folder));
    if (held >= bytes) return;
    const missing = Math.floor(Math.min(bytes, (freeBytes(folder) + held) * share)) - held;
    // Random, since zeros take no room on a file system that compresses.
    if (missing > 0) appendFileSync(reserveFile(folder), randomBytes(missing), { mode: 0o600 });
  } catch {
    // A smaller reserve still helps, and no work should fail for the lack of one.
  }
}
