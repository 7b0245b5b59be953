import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import type { Family } from "./family.ts";
import { requireDescriptors } from "./shortage.ts";

/** `sh` waits in under 2 MB where Node would take 50. It keeps the last line, and starts Node when the pipe closes. */
const WAIT = `while IFS= read -r line; do last=$line; done; [ -z "$last" ] || printf '%s\\n' "$last" | "$@"`;
/** The code travels in a variable: a file could be gone when it is needed, and an argument would fill the screen of `ps`. */
const SWEEP = [process.execPath, "-e", "eval(process.env.AGENTCTL_WATCHDOG)"];
/** Both ends of its stdin, and of the pipe on which a failed start is reported. */
const DESCRIPTORS_TO_SPAWN = 4;
const RESPAWN_DELAY = 100;

type WatchdogProcess = ChildProcessByStdio<Writable, null, null>;

export interface Leftovers {
  readonly families: readonly Family[];
  /** Those of the sandboxes' placeholders. */
  readonly holders: readonly string[];
}

/** A detached process that sweeps our children if we die without doing so. */
export class Watchdog {
  readonly #code: string;
  #process: WatchdogProcess | undefined;
  #respawn: NodeJS.Timeout | undefined;
  #leftovers: Leftovers = { families: [], holders: [] };

  /** `code` is the text of the built watchdog-main.ts. */
  constructor(code: string) {
    this.#code = code;
  }

  /** Replaces the families to sweep, and the holders to release then. Never throws: a watchdog that cannot be started is tried again. */
  watch(families: readonly Family[], holders: readonly string[] = []): void {
    this.#leftovers = { families, holders };
    // On Windows the kernel does this work, through job objects.
    const hasWork = families.length + holders.length > 0 && process.platform !== "win32";
    try {
      if (hasWork) this.#process ??= this.#spawn();
      this.#process?.stdin.write(hasWork ? `${JSON.stringify(this.#leftovers)}\n` : "\n");
    } catch {
      this.#respawnSoon();
    }
  }

  async dismiss(): Promise<void> {
    const watcher = this.#process;
    this.watch([]);
    this.#process = undefined;
    clearTimeout(this.#respawn);
    if (!watcher) return;
    watcher.ref();
    watcher.stdin.end();
    await once(watcher, "close").catch(() => {});
  }

  #respawnSoon(): void {
    this.#process = undefined;
    clearTimeout(this.#respawn);
    this.#respawn = setTimeout(
      () => this.watch(this.#leftovers.families, this.#leftovers.holders),
      RESPAWN_DELAY,
    ).unref();
  }

  #spawn(): WatchdogProcess {
    requireDescriptors(DESCRIPTORS_TO_SPAWN);
    const watcher = spawn("/bin/sh", ["-c", WAIT, "agentctl-watchdog", ...SWEEP], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      env: { AGENTCTL_WATCHDOG: this.#code },
      cwd: "/",
    });
    const replace = (): void => (this.#process === watcher ? this.#respawnSoon() : undefined);
    watcher.on("exit", replace).on("error", replace).unref();
    (watcher.stdin as Socket).on("error", () => {}).unref();
    return watcher;
  }
}
