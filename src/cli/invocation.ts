import { parseDuration } from "../../machines/domain/duration.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { administration } from "../administration.ts";
import { orchestratorOver } from "../api/client.ts";
import type { Administration, Duration, Orchestrator } from "../api/orchestrator.ts";
import { sharedPath } from "../api/shared-path.ts";
import type { FollowingBackend } from "../api/start-and-follow.ts";
import { expandPath, findHome } from "../home.ts";
import { type Destination, enclosingSocket, reach, reachRunning } from "../socket/reach.ts";
import { usageError } from "./command.ts";
import type { Output } from "./output.ts";
import type { Parsed } from "./parse.ts";

/** Ctrl-C reaches a wrapper such as npm too, which passes it on. That echo is not a second Ctrl-C. */
const ECHO_TIME = 500;

interface ConnectOptions {
  /** A command that only looks can do with a core of its own, if no daemon runs. */
  readonly needsDaemon?: boolean;
  /** The command's own. Once it has passed, the command gives up on a daemon that does not answer. */
  readonly timeout?: Duration;
}

/** One run of one command: its arguments, its output, and what it has opened. */
export class Invocation {
  readonly args: readonly string[];
  readonly output: Output;
  readonly destination: Destination;
  readonly #flags: Parsed["flags"];
  #backend: FollowingBackend | undefined;
  #interrupt: (() => void) | undefined;
  /** Jobs that go on if this command ends early. The user is told how to collect them. */
  unfinished: readonly string[] = [];
  /** What a summary tells of if this command ends early. */
  soFar: object | undefined;

  constructor({ args, flags }: Parsed, output: Output) {
    this.args = args;
    this.output = output;
    this.#flags = flags;
    const home = findHome(process.env);
    try {
      // For a remote agent, --cwd names a directory of another machine.
      if (flags.cwd !== undefined && !["remote", "temporal"].includes(flags.protocol ?? ""))
        process.chdir(expandPath(flags.cwd));
      process.cwd();
    } catch (error) {
      throw usageError(
        `${flags.cwd ?? "The current directory"} is not a directory to work in (${messageOf(error).split(",")[0]}).`,
      );
    }
    this.destination = { home, configFile: flags.config === undefined ? undefined : sharedPath(flags.config) };
  }

  get administration(): Administration {
    const { home, configFile } = this.destination;
    return administration(home, { userConfig: home.configFile, configFile });
  }

  has(flag: string): boolean {
    return this.#flags[flag] !== undefined;
  }

  value(flag: string): string | undefined {
    return this.#flags[flag];
  }

  values(flag: string): string[] | undefined {
    return this.#flags[flag]?.split("\0");
  }

  count(flag: string): number | undefined {
    const text = this.#flags[flag];
    if (text !== undefined && !/^\d{1,15}$/.test(text))
      throw usageError(`--${flag} takes a whole number, not "${text}".`);
    return text === undefined ? undefined : Number(text);
  }

  /** Fires on SIGINT or SIGTERM. A second one, later, ends the command at once. */
  interruption(): AbortSignal {
    const controller = new AbortController();
    let first = Infinity;
    const interrupt = (this.#interrupt = (): void => {
      if (performance.now() - first > ECHO_TIME) process.exit(130);
      first = Math.min(first, performance.now());
      controller.abort();
    });
    process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
    return controller.signal;
  }

  refuseInsideTree(action: string): void {
    if (enclosingSocket() !== undefined)
      throw new AgentctlError("access.denied", `An agent inside a tree cannot ${action}.`);
  }

  async connect(options?: ConnectOptions): Promise<Orchestrator> {
    return orchestratorOver(await this.openBackend(options));
  }

  async openBackend({ needsDaemon = true, timeout }: ConnectOptions = {}): Promise<FollowingBackend> {
    if (this.#backend) return this.#backend;
    const { home, configFile } = this.destination;
    // Inside a tree, a supervisor of one's own would be a way around the tree's limits.
    const alone = this.has("no-daemon") && enclosingSocket() === undefined;
    const destination = {
      ...this.destination,
      command: true,
      timeout: timeout === undefined ? undefined : parseDuration(timeout),
    };
    const connection = alone ? undefined : await (needsDaemon ? reach : reachRunning)(destination);
    if (!connection) {
      const { embed } = await import("../host/embedded.ts");
      return (this.#backend = await embed({ userConfig: home.configFile, configFile }));
    }
    return (this.#backend = connection);
  }

  /** For a command that goes on after a turn: signals end it again, and the next turn connects anew. */
  async endTurn(): Promise<void> {
    if (this.#interrupt) process.off("SIGINT", this.#interrupt).off("SIGTERM", this.#interrupt);
    await this.close();
    this.#backend = undefined;
  }

  async close(): Promise<void> {
    await this.#backend?.close();
  }
}
