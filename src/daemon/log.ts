import { appendFileSync, renameSync, statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const MAX_BYTES = 5 << 20;
/** Loading pino takes about 20 ms. By then, the command that started the daemon is waiting for its agent instead. */
const LOAD_DELAY = 80;

/** Resolves once the line is in the file. */
export type Log = (level: "info" | "error", details: object, message: string) => Promise<void>;

/** JSON lines, rotated to one older file. Nothing is buffered, so the last words before a crash are there. */
export function openLog(file: string): Log {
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
    timestamp: false,
    formatters: { level: (level: string) => ({ level }) },
    redact: ["env", "token", "*.env", "*.token"],
  };
  const loading = setTimeout(LOAD_DELAY).then(async () => ({
    logger: (await import("pino")).pino(options, { write }),
  }));
  return async (level, details, message) => {
    const time = new Date().toISOString();
    (await loading).logger[level]({ time, ...details }, message);
  };
}
