import { readFileSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { AgentctlError } from "../machines/domain/failure.ts";

const MISSING_FILE = ["MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND", "ENOENT"];

export const thisFile = import.meta.filename;
/** The package's folder, with its last separator. This file is in `src`, or in a bundle somewhere in `dist`. */
export const installation = /^.*[\\/](?=(?:src|dist)[\\/])/.exec(thisFile)?.[0] ?? thisFile;

function versionOnDisk(): string | undefined {
  const stats = statSync(thisFile, { throwIfNoEntry: false });
  return stats && `${stats.ino}/${stats.ctimeMs}`;
}
const versionLoaded = versionOnDisk();

function lacksOwnFile(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { code = "", path, message } = error as NodeJS.ErrnoException;
  if (!MISSING_FILE.includes(code)) return lacksOwnFile(error.cause);
  // Node quotes what it looked for. Unless that is a full path, the message also names the file that asked.
  const missing = path ?? /'(.*?)'/.exec(message)?.[1] ?? "";
  return isAbsolute(missing) ? missing.startsWith(installation) : message.includes(installation);
}

/** An error that says to restart, if this one comes from our own files having gone since we started. Else the error itself. */
export function explainMissingInstallation(error: unknown): unknown {
  if (!lacksOwnFile(error) || versionOnDisk() === versionLoaded) return error;
  return new AgentctlError(
    "daemon.version",
    `agentctl's files in ${installation} were moved, removed or replaced while it ran, as by an upgrade. Run \`agentctl daemon restart\`, with --when-idle to let jobs finish first.`,
    { cause: error },
  );
}

/** A built file of our own, by its entry in the package's `imports`. It is found the same way from the source and any bundle. */
export function ownFile(name: `#${string}`): string {
  try {
    // Most commands need no such file, and node:module takes a millisecond to load.
    return process.getBuiltinModule("node:module").createRequire(thisFile).resolve(name);
  } catch (error) {
    throw explainMissingInstallation(error);
  }
}

export function programPath(name: "cli" | "daemon" | "demo-agent" | "runner" | "thread" | "watchdog"): string {
  return ownFile(`#programs/${name}`);
}

let watchdog: string | undefined;

/** Read once and kept, so that the watchdog works whatever becomes of the installation. */
export function watchdogCode(): string {
  return (watchdog ??= readFileSync(programPath("watchdog"), "utf8"));
}
