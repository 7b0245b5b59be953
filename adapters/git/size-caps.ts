import type { BigIntStats } from "node:fs";

const MIB = 1024 * 1024;

/** For what one snapshot adds to its store. */
export interface SizeCaps {
  readonly files: number;
  readonly bytes: number;
  /** Larger files are left out. The first of these that keeps the rest within `bytes` applies. */
  readonly bytesPerFile: readonly number[];
}

export const TURN_CAPS: SizeCaps = { files: 20_000, bytes: 256 * MIB, bytesPerFile: [32 * MIB, MIB] };
export const NO_CAPS: SizeCaps = { files: Infinity, bytes: Infinity, bytesPerFile: [Infinity] };

export class OverCaps extends Error {
  constructor(amount: string) {
    super(`the checkout has more than ${amount} that git neither ignores nor has committed`);
  }
}

export function validateCount(files: number, caps: SizeCaps): void {
  if (files > caps.files) throw new OverCaps(`${caps.files.toLocaleString("en")} files`);
}

/** The size up to which these files are stored. */
export function largestStored(files: readonly BigIntStats[], caps: SizeCaps): number {
  const totalUpTo = (limit: number): number =>
    files.reduce((sum, { size }) => (size <= limit ? sum + Number(size) : sum), 0);
  const limit = caps.bytesPerFile.find((candidate) => totalUpTo(candidate) <= caps.bytes);
  if (limit === undefined) throw new OverCaps(`${caps.bytes / MIB} MiB`);
  return limit;
}
