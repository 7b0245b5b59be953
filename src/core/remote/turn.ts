import * as Effect from "effect/Effect";
import type { Host, Turn } from "../../../adapters/agents/adapter.ts";
import { isRemote } from "../../../adapters/agents/protocol.ts";
import type { Attempt, RemoteJob, Transport, TransportHost } from "../../../adapters/agents/transport.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { removedFromConfig } from "../../../machines/domain/job-endings.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import { type RemoteTurnCommand, type RemoteTurnEvent, remoteTurnMachine } from "../../../machines/remote-turn.ts";
import { type Actor, type Task, task } from "../actor.ts";
import type { LiveJob } from "../actors/job.ts";
import { findAgent } from "../config/agents.ts";
import { loadConfig } from "../config/load.ts";
import { credentialReader } from "../secrets/credential-reader.ts";
import type { Supervisor } from "../supervisor.ts";
import { describeRemoteJob } from "./describe-job.ts";

/** Carries out what the remote turn's chart decides, over its protocol's transport. */
export class LiveRemoteTurn {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  readonly #remoteJob: RemoteJob;
  readonly #endTurn: (outcome: Outcome) => void;
  #transport: Promise<Transport> | undefined;
  readonly actor: Actor<typeof remoteTurnMachine, RemoteTurnEvent>;

  /** Call within a step. */
  constructor(supervisor: Supervisor, job: LiveJob, turn: Turn, host: Host, endTurn: (outcome: Outcome) => void) {
    const { interpreter, journal, projection } = (this.#supervisor = supervisor);
    const { rejoins } = job.actor.snapshot.context;
    this.#job = job;
    this.#endTurn = endTurn;
    const described = describeRemoteJob(supervisor, job, turn);
    this.#remoteJob = {
      ...described,
      // The mode can change while the host is out of reach.
      get turn() {
        return { ...described.turn, approve: job.settings.approve };
      },
      host: this.#transportHost(host),
    };
    // A checkpoint, however empty, tells the next supervisor to take the job up.
    if (!rejoins) journal.jobs.update(job.id, { checkpoint: {} });
    this.actor = interpreter.spawn(remoteTurnMachine, {
      input: { delivery: rejoins ? "uncertain" : "unsent" },
      parent: job.actor.scope,
      project: () => projection.progress(job),
      perform: (command: RemoteTurnCommand) => this.#perform(command),
      onFailure: (failure) => ({ type: "failed", failure: supervisor.secrets.hideIn(failure) }),
    });
    if (rejoins) job.actor.send({ type: "rejoined" });
  }

  /** Why the host counts as away, if it does. */
  get outage(): string | null {
    const { away, lastFailure } = this.actor.snapshot.context;
    return away ? lastFailure : null;
  }

  #perform(command: RemoteTurnCommand): Task<RemoteTurnEvent> | void {
    const job = this.#job;
    switch (command.type) {
      case "attempt":
        return task((signal) => this.#attempt({ ...command, signal }));
      case "holdClocks":
      case "releaseClocks":
        return job.lineage.forEach(({ actor }) =>
          actor.send({ type: command.type === "holdClocks" ? "hold" : "release" }),
        );
      case "notice": {
        const { lastFailure, waitsFor } = this.actor.snapshot.context;
        const away = `${job.settings.remote} cannot be reached (${lastFailure}). agentctl keeps trying.`;
        return job.notice(
          { away, back: `${job.settings.remote} answers again.`, waiting: `Waits for ${waitsFor}.` }[command.of],
        );
      }
      case "endTurn":
        // The prompt may have run unseen, so the job must not look as if it never began, whatever outcome it keeps.
        if (command.outcome.status === "interrupted") job.actor.send({ type: "placed" });
        return Effect.sync(() => this.#endTurn(command.outcome));
      case "interrupt":
        return;
    }
  }

  /** The config is read anew each time, so a job waits for a broken one to be mended. */
  async #attempt(attempt: Omit<Attempt, "access">): Promise<RemoteTurnEvent> {
    const { options, secrets } = this.#supervisor;
    const { row, settings, tree } = this.#job;
    const config = loadConfig(options.config, settings.configFile, settings.root);
    const agent = Object.hasOwn(config.agents, row.agent) ? findAgent(config, row.agent) : undefined;
    const protocol = agent?.abilities.elsewhere === (settings.pooled ? "pool" : "host") ? agent.protocol : undefined;
    if (!agent || !protocol || !isRemote(protocol)) return { type: "concluded", outcome: removedFromConfig(row.agent) };
    const access = protocol.access(agent.name, agent.entry, credentialReader(agent, tree.env ?? {}, secrets));
    const transport = await (this.#transport ??= protocol.transport(this.#remoteJob));
    attempt.signal.throwIfAborted();
    return { type: "concluded", outcome: await transport.attempt({ ...attempt, access }).catch(asUnreachable) };
  }

  #transportHost(host: Host): TransportHost {
    const { interpreter, journal } = this.#supervisor;
    const { id, actor: job } = this.#job;
    return {
      ...host,
      checkpoint: (checkpoint) => interpreter.step(() => journal.jobs.update(id, { checkpoint })),
      output: (value) => interpreter.step(() => journal.jobs.update(id, { output: { value } })),
      worked: ({ check, changes }) => interpreter.step(() => this.#job.storeSettings({ checked: check, changes })),
      sending: async (signal) => {
        await interpreter.request(() => signal.aborted || this.actor.send({ type: "delivery", delivery: "sending" }));
        signal.throwIfAborted();
      },
      delivery: (delivery) => this.actor.send({ type: "delivery", delivery }),
      reached: () => this.actor.send({ type: "reached" }),
      waiting: (waitsFor) => this.actor.send({ type: "waiting", waitsFor }),
      placed: () => job.send({ type: "placed" }),
    };
  }
}

function asUnreachable(error: unknown): never {
  if (error instanceof AgentctlError) throw error;
  throw new AgentctlError("remote.unreachable", messageOf(error) || ((error as { code?: string }).code ?? "no answer"));
}
