import { appendFileSync, renameSync, statSync } from "node:fs";
import { type Logger, pino, stdTimeFunctions } from "pino";

const MAX_BYTES = 5 << 20;

/** JSON lines, rotated to one older file. Written at once, so the last words before a crash are there. */
export function openLog(file: string): Logger {
  function write(line: string): void {
    try {
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) renameSync(file, `${file}.1`);
      appendFileSync(file, line, { mode: 0o600 });
    } catch {
      // On a full disk it is the journal that tells the user.
    }
  }
  const options = {
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
    redact: ["env", "token", "*.env", "*.token"],
  };
  return pino(options, { write });
}
