import { randomBytes } from "node:crypto";
import type { Child, Host } from "../../../adapters/agents/adapter.ts";
import type { SupervisedProcess } from "../../../adapters/process/supervised.ts";
import { AgentctlError, messageOf } from "../../../machines/failure.ts";
import type { Outcome } from "../../../machines/vocabulary.ts";
import { findAgent, locate } from "../config/agents.ts";
import { agentEnvironment, toolServer, withDelegation } from "../endpoint.ts";
import type { Supervisor } from "../supervisor.ts";
import { askGate } from "./approval.ts";
import type { LiveJob } from "./job.ts";

/** One life of a child: the adapter's object, its token, and all that must go when it does. */
export class Incarnation {
  readonly #supervisor: Supervisor;
  readonly #onPrompted: () => void;
  #canResume = false;
  #ending: Promise<void> | undefined;

  readonly token = randomBytes(24).toString("base64url");
  readonly processes: SupervisedProcess[] = [];
  /** The job that its output belongs to. It changes with the next prompt, so text that trails a turn stays with it. */
  job: LiveJob;
  child: Child | undefined;

  constructor(supervisor: Supervisor, job: LiveJob, onPrompted: () => void) {
    this.#supervisor = supervisor;
    this.#onPrompted = onPrompted;
    this.job = job;
  }

  async open(): Promise<{ readonly canResume: boolean }> {
    const { endpoint, adapters, journal } = this.#supervisor.options;
    const { row, settings, conversation, tree, config } = this.job;
    const agent = findAgent(config, row.agent);
    const env = agentEnvironment(tree.env!, agent);
    const { cwd } = conversation;
    const program = {
      command: locate(agent, env, cwd),
      args: agent.args,
      cwd,
      env: withDelegation(env, endpoint, this.token),
    };
    try {
      this.child = adapters[agent.protocol]!({
        agent: agent.name,
        program,
        quirks: agent.quirks,
        approve: settings.approve,
        session: journal.conversations.get(conversation.id)!.session?.state ?? null,
        tools: row.depth < settings.limits.maxDepth ? toolServer(endpoint, this.token) : null,
        host: this.#host(),
      });
    } catch (error) {
      throw error instanceof AgentctlError
        ? error
        : new AgentctlError("agent.exited", `${agent.name} could not be started: ${messageOf(error)}`);
    }
    const opened = await this.child.open();
    this.#canResume = opened.canResume;
    return opened;
  }

  prompt(job: LiveJob): Promise<Outcome> {
    this.job = job;
    const { approve, model, effort } = job.settings;
    return this.child!.prompt({ prompt: job.takePrompt(), approve, model, effort });
  }

  end(): Promise<void> {
    return (this.#ending ??= this.#end());
  }

  async #end(): Promise<void> {
    await this.child?.kill();
    for (const { family } of this.processes) this.#supervisor.processes.forget(family.mark);
  }

  #host(): Host {
    const supervisor = this.#supervisor;
    const { interpreter, journal, options } = supervisor;
    const conversation = this.job.conversation.id;
    return {
      spawn: (program) => {
        const child = supervisor.processes.spawn(program);
        this.processes.push(child);
        options.log("Started a child", { conversation, pid: child.pid });
        return child;
      },
      saveSession: (state) =>
        interpreter.step(() => {
          journal.conversations.update(conversation, { session: { state, resumable: this.#canResume } });
          this.#onPrompted();
        }),
      checkpoint: (checkpoint) => interpreter.step(() => journal.jobs.update(this.job.id, { checkpoint })),
      update: (update) => supervisor.record(this.job, update),
      usage: (usage) => interpreter.step(() => this.job.use(usage)),
      ask: (request, signal) => askGate(supervisor, this.job, request, signal),
      log: (message, details) => options.log(message, { conversation, ...details }),
    };
  }
}
