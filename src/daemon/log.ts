import { appendFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { Logger } from "pino";
import { withSpareDescriptor } from "../../adapters/process/shortage.ts";

const MAX_BYTES = 5 << 20;
/** Loading pino takes about 20 ms. By then, the command that started the daemon is waiting for its agent instead. */
const LOAD_DELAY = 80;
const OPTIONS = {
  base: undefined,
  timestamp: false,
  formatters: { level: (level: string) => ({ level }) },
  redact: ["env", "token", "*.env", "*.token"],
};

/** Never throws, since the log is where uncaught errors go. */
export type Log = (level: "info" | "error", details: object, message: string) => void;

function append(file: string, line: string): void {
  try {
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) renameSync(file, `${file}.1`);
    withSpareDescriptor(() => appendFileSync(file, line, { mode: 0o600 }));
  } catch {
    // On a full disk it is the journal that tells the user.
  }
}

/** Takes out the lines about conversations that are gone, since those can quote an agent. */
export function dropFromLog(file: string, isGone: (conversation: string) => boolean): void {
  for (const part of [file, `${file}.1`].filter((path) => existsSync(path))) {
    const lines = readFileSync(part, "utf8").split("\n");
    const kept = lines.filter((line) => {
      const conversation = /"conversation":"([^"]+)"/.exec(line)?.[1];
      return conversation === undefined || !isGone(conversation);
    });
    // In place, since the daemon's own stderr may be open on the file.
    if (kept.length < lines.length) writeFileSync(part, kept.join("\n"));
  }
}

/** JSON lines, rotated to one older file. Nothing is buffered, and the scope waits for the last line. */
export const acquireLog = Effect.fnUntraced(function* (file: string): Effect.fn.Return<Log, never, Scope.Scope> {
  let logger: Logger | undefined;
  let written: Promise<void> = setTimeout(LOAD_DELAY);
  yield* Effect.addFinalizer(() => Effect.promise(() => written));
  return (level, details, message) => {
    const time = new Date().toISOString();
    written = written.then(async () => {
      try {
        logger ??= (await import("pino")).pino(OPTIONS, { write: (line) => append(file, line) });
        logger[level]({ time, ...details }, message);
      } catch {
        // pino's file has gone, or cannot be opened just now. Details are left out, since nothing would redact them.
        append(file, `${JSON.stringify({ level, time, msg: message })}\n`);
      }
    });
  };
});
