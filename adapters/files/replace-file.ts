import { renameSync, writeFileSync } from "node:fs";

/** Another process that reads the file sees the old content or the new, and never a part. */
export function replaceFile(file: string, content: string, mode = 0o600): void {
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, content, { mode });
  renameSync(draft, file);
}
