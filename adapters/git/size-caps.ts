import { statfsSync } from "node:fs";
import type { GitPath } from "./paths.ts";

const MIB = 1024 * 1024;
/** What a snapshot leaves free on the disk, for the journal. */
const RESERVE = 16 * MIB;

/** For what one snapshot adds to its store. */
export interface SizeCaps {
  readonly files: number;
  readonly bytes: number;
  readonly bytesPerFile: number;
}

export const TURN_CAPS: SizeCaps = { files: 20_000, bytes: 256 * MIB, bytesPerFile: 32 * MIB };
export const NO_CAPS: SizeCaps = { files: Infinity, bytes: Infinity, bytesPerFile: Infinity };

export interface Candidate {
  readonly path: GitPath;
  readonly size: number;
  /** The store has no earlier version of it. */
  readonly isNew: boolean;
}

/** Those that fit. Files that were there before come first, then those of the folders with the fewest, then the smallest. */
export function withinCaps<File extends Candidate>(files: readonly File[], caps: SizeCaps): File[] {
  const small = files.filter(({ size }) => size <= caps.bytesPerFile);
  if (small.length <= caps.files && small.reduce((sum, { size }) => sum + size, 0) <= caps.bytes) return small;
  const folderOf = ({ path }: File): GitPath => path.slice(0, Math.max(0, path.indexOf("/")));
  const folders = Map.groupBy(small, folderOf);
  const rankOf = (file: File): number => (file.isNew ? folders.get(folderOf(file))!.length : 0);
  let bytes = 0;
  return small
    .sort((a, b) => rankOf(a) - rankOf(b) || a.size - b.size)
    .filter(({ size }) => bytes + size <= caps.bytes && (bytes += size) >= 0)
    .slice(0, caps.files);
}

export class DiskTooFull extends Error {}

/** A file takes at least a block. It is stored twice: for its checkout, and in the record of its turn. */
export function requireRoom(folder: string, files: readonly Candidate[]): void {
  const { bavail, bsize } = statfsSync(folder);
  const needed = 2 * files.reduce((sum, { size }) => sum + Math.max(size, bsize), 0);
  if (needed > 0 && needed > bavail * bsize - RESERVE)
    throw new DiskTooFull(`the disk of ${folder} has too little room for ${Math.ceil(needed / MIB)} MiB more`);
}
