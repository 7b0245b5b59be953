import type { ChangedFile, ChangeSize, CheckResult } from "../../machines/domain/work.ts";
import { revealed } from "./safe.ts";

const LETTERS = { added: "A", modified: "M", deleted: "D", renamed: "R" } as const;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function describeSize({ files, added, removed }: ChangeSize): string {
  return files === 0 ? "none" : `${counted(files, "file")} +${added} -${removed}`;
}

/** A file's name may hold anything, a line break too. */
export const shownName = (path: string): string =>
  revealed(path).replace(/[\n\t]/g, (space) => JSON.stringify(space).slice(1, -1));

export function describeFile({ path, from, status, added, removed, binary }: ChangedFile): [string, string] {
  const name = (from === undefined ? [path] : [from, path]).map(shownName).join(" -> ");
  return [`${LETTERS[status]} ${name}`, binary ? "binary" : `+${added} -${removed}`];
}

export function describeCheck({ passed, rounds }: CheckResult): string {
  if (rounds === 0) return "not run";
  return (passed ? "passed" : "failed") + (rounds > 1 ? ` in round ${rounds}` : "");
}
