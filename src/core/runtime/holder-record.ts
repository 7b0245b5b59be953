// The holders of placeholders, in a file beside the journal. If the supervisor and its watchdog both die, the next start releases them.
import { readFileSync, rmSync } from "node:fs";
import { release } from "../../../adapters/files/placeholders.ts";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";

const recordBeside = (journal: string): string => `${journal}.holders`;

/** Never throws. Without the record, placeholders are at worst left to the next sandbox in their checkout. */
export function recordHolders(journal: string, holders: readonly string[]): void {
  if (journal === IN_MEMORY) return;
  try {
    if (holders.length > 0) replaceFile(recordBeside(journal), JSON.stringify(holders));
    else rmSync(recordBeside(journal), { force: true });
  } catch {
    // The disk is full.
  }
}

/** Call once the processes of their sandboxes are gone. */
export function releaseRecordedHolders(journal: string): void {
  if (journal === IN_MEMORY) return;
  try {
    (JSON.parse(readFileSync(recordBeside(journal), "utf8")) as string[]).forEach(release);
  } catch {
    // There is no record, or a power cut has left it empty.
  }
  recordHolders(journal, []);
}
