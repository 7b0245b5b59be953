import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { vi } from "vitest";
import { acquireDaemon } from "../../src/daemon/daemon.ts";
import { findHome } from "../../src/home.ts";
import { startCli } from "./cli-in-process.js";
import { NODE_FLAGS } from "./snapshot.js";
import { testIn } from "./test.ts";
import { launcher, Workspace } from "./workspace.js";

/**
 * A workspace whose CLI and daemon run in the test's process, which saves most starts of Node. The socket between
 * them, the journal and the agents are real. Where a process is the point, a test asks for one: `spawn` runs the
 * real binary, as does `start` with a terminal, and the `useReal…` methods hold for the whole test.
 */
export class InProcessWorkspace extends Workspace {
  cliInProcess = true;
  daemonInProcess = true;
  #daemon;
  #endings = [];
  #node = join(this.folder, "node-from-snapshot");

  constructor() {
    super();
    writeFileSync(this.#node, launcher(process.execPath, ...NODE_FLAGS), { mode: 0o700 });
    // For `~`, which Node looks up in the real environment.
    vi.stubEnv("HOME", this.folder);
  }

  /** For a test that stops, kills or restarts the daemon, or shows that none starts. */
  useRealDaemon() {
    if (this.#daemon) throw new Error("Call useRealDaemon() before the first command.");
    this.daemonInProcess = false;
  }

  /** For a test of the binary itself. Every command keeps at least one. */
  useRealProcesses() {
    this.useRealDaemon();
    this.cliInProcess = false;
  }

  #needRealDaemon(what) {
    if (this.daemonInProcess)
      throw new Error(`Call useRealDaemon() first: ${what} needs a daemon with its own process.`);
  }

  /** The daemon takes its lock at once, so a real CLI that starts meanwhile cannot put another in its place. */
  #hostDaemon() {
    if (!this.daemonInProcess) return undefined;
    return (this.#daemon ??= hostDaemon(findHome({}, this.env.AGENTCTL_HOME)));
  }

  spawn(args, options) {
    void this.#hostDaemon();
    return super.start(args, options);
  }

  start(args, options = {}) {
    if (!this.cliInProcess || options.terminal || options.program) return this.spawn(args, options);
    if (/\bdaemon (stop|restart)\b/.test(args.join(" "))) this.#needRealDaemon("stopping");
    const env = { ...this.env, ...options.env };
    const child = startCli(this.words(args), { cwd: this.cwd, env, execPath: this.#node, after: this.#hostDaemon() });
    const run = this.follow(child, options.input);
    this.#endings.push(() => (child.stdin.end(), run.done));
    return run;
  }

  daemonPid() {
    this.#needRealDaemon("daemonPid()");
    return super.daemonPid();
  }

  processes() {
    this.#needRealDaemon("processes()");
    return super.processes();
  }

  async stopDaemon() {
    const ended = Promise.all(this.#endings.map((end) => Promise.resolve(end())));
    await (
      await this.#daemon
    )?.();
    await super.stopDaemon();
    await ended;
    vi.unstubAllEnvs();
  }
}

/** Returns what stops the daemon. That throws if a fault had ended the daemon before. */
async function hostDaemon(home) {
  const scope = Scope.makeUnsafe();
  const daemon = await Effect.runPromise(Scope.provide(acquireDaemon(home, { managed: true }), scope));
  const ending = daemon && Effect.runFork(daemon.ended);
  return async () => {
    const exit = ending?.pollUnsafe();
    await Effect.runPromise(Scope.close(scope, Exit.void));
    if (exit) await Effect.runPromise(exit);
  };
}

export const test = testIn(InProcessWorkspace);
