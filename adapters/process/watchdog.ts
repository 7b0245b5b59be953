import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import type { Family } from "./family.ts";

/** `sh` waits in under 2 MB where Node would take 50. It keeps the last line, and starts Node when the pipe closes. */
const WAIT = `while IFS= read -r line; do last=$line; done; [ -z "$last" ] || printf '%s\\n' "$last" | "$@"`;
const RESPAWN_DELAY = 100;

/** A detached process that sweeps our children if we die without doing so. */
export class Watchdog {
  readonly #command: readonly string[];
  #process: ChildProcessByStdio<Writable, null, null> | undefined;
  #families: readonly Family[] = [];

  /** `program` is the built watchdog-main.ts. */
  constructor(program: string) {
    this.#command = [process.execPath, program];
  }

  /** Replaces the list of families to sweep. */
  watch(families: readonly Family[]): void {
    this.#families = families;
    if (families.length > 0) this.#process ??= this.#spawn();
    this.#process?.stdin.write(families.length > 0 ? `${JSON.stringify(families)}\n` : "\n");
  }

  async dismiss(): Promise<void> {
    const watcher = this.#process;
    this.watch([]);
    this.#process = undefined;
    if (!watcher) return;
    watcher.ref();
    watcher.stdin.end();
    await once(watcher, "close").catch(() => {});
  }

  #spawn(): ChildProcessByStdio<Writable, null, null> {
    const [command, ...args] =
      process.platform === "win32" ? this.#command : ["/bin/sh", "-c", WAIT, "agentctl-watchdog", ...this.#command];
    const watcher = spawn(command!, args, {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      env: {},
      cwd: "/",
      windowsHide: true,
    });
    const replace = (): void => {
      if (this.#process !== watcher) return;
      this.#process = undefined;
      setTimeout(() => this.watch(this.#families), RESPAWN_DELAY).unref();
    };
    watcher.on("exit", replace).on("error", replace).unref();
    (watcher.stdin as Socket).on("error", () => {}).unref();
    return watcher;
  }
}
