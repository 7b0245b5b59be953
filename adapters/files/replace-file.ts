import { renameSync, rmSync, writeFileSync } from "node:fs";

// Not write-file-atomic: that writes through a link, which an agent may have put in the file's place.
/** Whoever reads the file, even after a power cut, sees the old content or the new, and never a part. */
export function replaceFile(file: string, content: string | Uint8Array, mode = 0o600): void {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, content, { mode, flush: true });
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
