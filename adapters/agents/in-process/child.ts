import { inFormsTaken, textOf } from "../../../machines/domain/content.ts";
import { AgentctlError, errorOf, type Failure, messageOf } from "../../../machines/domain/failure.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { SupervisedProcess } from "../../process/supervised.ts";
import type { Child, Launch, Turn } from "../adapter.ts";
import { outcomeOf } from "../failures.ts";
import type { OwnAdapter, OwnSession, SessionContext } from "./contract.ts";
import { storable, TurnOutput } from "./turn-output.ts";

/** An embedder's adapter, held to the contract of our own. Code in this process cannot be killed, only disowned. */
export class InProcessChild implements Child {
  readonly #launch: Launch;
  readonly #adapter: OwnAdapter;
  readonly #processes = new Set<SupervisedProcess>();
  readonly #death = Promise.withResolvers<Failure>();
  #starting: Promise<OwnSession> | undefined;
  #closing: Promise<void> | undefined;
  #saved: unknown;
  #disowned = false;
  #turn: { readonly output: TurnOutput; readonly stop: AbortController } | undefined;

  readonly died: Promise<Failure> = this.#death.promise;

  constructor(launch: Launch, adapter: OwnAdapter) {
    this.#launch = launch;
    this.#adapter = adapter;
    this.#saved = launch.session;
  }

  get pid(): number | null {
    return this.#processes.values().next().value?.pid ?? null;
  }

  async open(): Promise<{ readonly canResume: boolean }> {
    this.#starting = Promise.try(() => this.#adapter.start(this.#context()));
    const dead = this.died.then((failure) => Promise.reject(errorOf(failure)));
    await Promise.race([this.#starting.catch((error: unknown) => Promise.reject(errorOf(this.#failure(error)))), dead]);
    return { canResume: this.#adapter.resumes ?? false };
  }

  diagnose(): undefined {}

  async prompt({ prompt: content, ...settings }: Turn): Promise<Outcome> {
    const { host, program } = this.#launch;
    const { output, stop } = (this.#turn = {
      output: new TurnOutput(host),
      stop: new AbortController(),
    });
    const { say, emit, ask, use } = output;
    host.saveSession(this.#saved);
    try {
      const session = await this.#starting!;
      const given = {
        prompt: textOf(inFormsTaken(content)),
        content,
        cwd: program.cwd,
        signal: stop.signal,
        agents: host.orchestrator(),
      };
      const reply = await session.prompt({ ...given, ...settings, say, emit, ask, use });
      if (typeof reply === "string") say(reply);
      return outcomeOf(this.#launch, "end_turn");
    } catch (error) {
      return failed(this.#failure(error));
    } finally {
      output.end();
    }
  }

  async steer(): Promise<boolean> {
    return false;
  }

  quietFor(): number {
    return this.#turn?.output.quietFor ?? 0;
  }

  cancel(): void {
    this.#turn?.stop.abort(new AgentctlError("operation.cancelled", "The turn was stopped."));
  }

  async hangUp(): Promise<void> {
    void this.#close()
      .then(() => Promise.all(this.#processes.values().map((child) => child.hangUp().then(() => child.exited))))
      .then(() => this.#die("was stopped"));
  }

  async terminate(): Promise<void> {
    void this.#close();
    await Promise.all(this.#processes.values().map((child) => child.terminate().then(() => child.exited)));
    this.#die("was stopped");
  }

  /** The supervisor sweeps its processes. */
  async kill(): Promise<void> {
    this.#disowned = true;
    this.cancel();
    this.#turn?.output.end();
    void this.#close();
  }

  #close(): Promise<void> {
    const failure = (error: unknown): void =>
      this.#launch.host.log("An adapter did not close", { cause: messageOf(error) });
    const close = (session: OwnSession): void | Promise<void> => session.close?.();
    return (this.#closing ??= this.#starting?.then(close, () => {}).catch(failure) ?? Promise.resolve());
  }

  #die(how: string): void {
    this.#death.resolve({ code: "agent.exited", message: `${this.#launch.agent} ${how}.` });
  }

  /** An `agent.` error of its own keeps its code. Any other, such as a refusal to delegate, is not this job's. */
  #failure(error: unknown): Failure {
    const own = error instanceof AgentctlError && /^agent\.(auth_required|quota)|^conversation\.lost/.test(error.code);
    return { code: own ? error.code : "agent.failed", message: `${this.#launch.agent} failed: ${messageOf(error)}` };
  }

  #context(): SessionContext {
    const { host, program, tools, mcpServers, urlServers, systemPrompt, session: saved } = this.#launch;
    return {
      cwd: program.cwd,
      env: program.env,
      mcpServers: [...(tools ? [tools] : []), ...mcpServers].map(({ name, command, args, env }) => ({
        name,
        command,
        args,
        env,
      })),
      urlServers,
      systemPrompt,
      saved,
      save: (state) => {
        this.#saved = storable(state);
        if (this.#turn && !this.#disowned) host.saveSession(this.#saved);
      },
      spawn: (command, args = []) => {
        if (this.#closing) throw new AgentctlError("operation.cancelled", "The session has been stopped.");
        const child = host.spawn({ ...program, command, args });
        this.#processes.add(child);
        const exited = child.exited.then(async (ending) => {
          await host.reap(child);
          this.#processes.delete(child);
          return ending;
        });
        return { stdin: child.stdin, stdout: child.stdout, exited };
      },
      died: (reason) => this.#die(`has stopped: ${reason}`),
    };
  }
}
