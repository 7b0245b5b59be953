import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Child, Host } from "../../../adapters/agents/adapter.ts";
import { DEPTH_VARIABLE } from "../../../adapters/agents/scv/depth.ts";
import type { SupervisedProcess } from "../../../adapters/process/supervised.ts";
import type { ChildEvent } from "../../../machines/child.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import { findAgent, locate } from "../config/agents.ts";
import { CustomChild } from "../custom/child.ts";
import { agentEnvironment, toolServer, withDelegation } from "../endpoint.ts";
import { readCredential } from "../secrets/credentials.ts";
import { StreamRedactor } from "../secrets/stream-redactor.ts";
import type { Supervisor } from "../supervisor.ts";
import { askGate, recordRefusal } from "./approval.ts";
import { errandOf } from "./errand.ts";
import type { LiveJob } from "./job.ts";
import { LiveLink } from "./link.ts";

/** One life of a child: the adapter's object, its token, and all that must go when it does. */
export class ChildInstance {
  readonly #supervisor: Supervisor;
  readonly #tell: (event: ChildEvent) => void;
  readonly #veil: StreamRedactor;
  #canResume = false;
  #ending: Promise<void> | undefined;

  readonly token = randomBytes(24).toString("base64url");
  readonly processes = new Set<SupervisedProcess>();
  /** The depth that its environment tells it. A later turn of its conversation can be at another. */
  readonly toldDepth: number;
  background = 0;
  /** The job that its output belongs to. It changes with the next prompt, so text that trails a turn stays with it. */
  job: LiveJob;
  child: Child | undefined;

  constructor(supervisor: Supervisor, job: LiveJob, tell: (event: ChildEvent) => void) {
    this.#supervisor = supervisor;
    this.#tell = tell;
    this.#veil = new StreamRedactor(supervisor.secrets, (update) => supervisor.record(this.job, update));
    this.toldDepth = job.row.depth;
    this.job = job;
  }

  async open(): Promise<{ readonly canResume: boolean }> {
    const { endpoint, adapters, journal, inside } = this.#supervisor.options;
    const { row, settings, conversation, tree, config } = this.job;
    const agent = findAgent(config, row.agent);
    if (settings.remote && !agent.abilities.elsewhere)
      throw new AgentctlError(
        "agent.unknown",
        `${agent.name} is no longer a remote agent. Its job may run on at ${settings.remote}.`,
      );
    const rootEnv = tree.env ?? {};
    const { as } = agent.credential ?? {};
    const env = {
      ...agentEnvironment(rootEnv, agent),
      ...(as && { [as]: readCredential(agent, rootEnv, this.#supervisor.secrets) }),
      [DEPTH_VARIABLE]: String(row.depth),
    };
    const { cwd } = conversation;
    const program = {
      command: locate(agent, env, cwd),
      args: agent.args,
      cwd,
      env: withDelegation(env, endpoint, this.token),
    };
    const editors = conversation.mcpServers.filter(({ name }) => !agent.mcpServers.some((own) => own.name === name));
    if (editors.length > 0 && !agent.abilities.mcpServers)
      this.job.notice(`${agent.name} takes no MCP servers, so it runs without the editor's.`);
    try {
      const own = config.agents[row.agent]?.adapter;
      const surroundings = { now: () => this.#supervisor.interpreter.now(), inside: () => inside!(this.token, cwd) };
      const adapter: Adapter = own ? (launch) => new CustomChild(launch, own, surroundings) : adapters[agent.protocol]!;
      this.child = adapter({
        agent: agent.name,
        program,
        quirks: agent.quirks,
        format: agent.format,
        depth: row.depth,
        systemPrompt: agent.systemPrompt,
        mcpServers: agent.abilities.mcpServers ? [...agent.mcpServers, ...editors] : [],
        approve: settings.approve,
        model: settings.model,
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
    const { interpreter, secrets } = this.#supervisor;
    const { approve, model, effort, remote, cost } = job.settings;
    const errand = remote ? errandOf(this.#supervisor, job) : undefined;
    const prompt = remote ? secrets.hideIn(job.takePrompt()) : job.takePrompt();
    this.job = job;
    this.#veil.begin();
    const outcome = this.child!.prompt({ prompt, approve, model, effort, errand });
    // Either may stop the job, which needs a turn to cancel.
    if (errand?.checkpoint) job.actor.send({ type: "rejoined" });
    else if (cost && !errand) interpreter.step(() => job.use({}));
    return outcome.finally(() => this.job === job && this.#veil.end());
  }

  end(): Promise<void> {
    return (this.#ending ??= this.#end());
  }

  async #end(): Promise<void> {
    this.#veil.end();
    await this.child?.kill();
    await Promise.all([...this.processes].map((child) => this.#reap(child)));
  }

  async #reap(child: SupervisedProcess): Promise<void> {
    const survivors = await child.kill();
    if (!this.processes.delete(child)) return;
    if (survivors.length > 0) this.#supervisor.options.log("Some processes survived SIGKILL", { survivors });
    this.#supervisor.processes.forget(child.family.mark);
  }

  #host(): Host {
    const supervisor = this.#supervisor;
    const { interpreter, journal, options, secrets } = supervisor;
    const conversation = this.job.conversation.id;
    return {
      spawn: (program) => {
        const child = supervisor.processes.spawn(program);
        this.processes.add(child);
        options.log("Started a child", { conversation, pid: child.pid });
        return child;
      },
      reap: (child) => this.#reap(child),
      file(name, content) {
        const path = join(options.endpoint.folder, name);
        if (!existsSync(path)) writeFileSync(path, content, { mode: 0o600 });
        return path;
      },
      refused: (request, by) => recordRefusal(supervisor, this.job, request, by),
      answered: () => this.#tell({ type: "answered" }),
      background: (count) =>
        interpreter.step(() => {
          this.background = count;
          this.job.conversation.repin();
        }),
      saveSession: (state) =>
        interpreter.step(() => {
          journal.conversations.update(conversation, { session: { state, resumable: this.#canResume } });
          this.#tell({ type: "prompted" });
        }),
      checkpoint: (checkpoint) => interpreter.step(() => journal.jobs.update(this.job.id, { checkpoint })),
      unreachable: (reason) => (this.job.link ??= new LiveLink(supervisor, this.job)).failed(reason),
      reached: () => this.job.link?.actor.send({ type: "reached" }),
      waiting: (reason) => this.job.waitInPool(reason),
      placed: () => this.job.actor.send({ type: "placed" }),
      output: (value) => interpreter.step(() => journal.jobs.update(this.job.id, { output: { value } })),
      update: (update) => this.#veil.pass(update),
      usage: (usage, context) => interpreter.step(() => this.job.use(usage, context)),
      offer: (offer) => interpreter.step(() => journal.conversations.update(conversation, { offer })),
      ask: (request, signal) => askGate(supervisor, this.job, secrets.hideIn(request), signal),
      log: (message, details) => options.log(message, { conversation, ...details }),
    };
  }
}
