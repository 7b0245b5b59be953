import * as Effect from "effect/Effect";
import type { Host, Turn } from "../../../../adapters/agents/adapter.ts";
import { isRemote } from "../../../../adapters/agents/protocol.ts";
import type { Attempt, RemoteJob, Transport, TransportHost } from "../../../../adapters/agents/transport.ts";
import { AgentctlError, messageOf } from "../../../../machines/domain/failure.ts";
import { removedFromConfig } from "../../../../machines/domain/job-endings.ts";
import type { Outcome } from "../../../../machines/domain/outcome.ts";
import { type RemoteTurnCommand, type RemoteTurnEvent, remoteTurnMachine } from "../../../../machines/remote-turn.ts";
import { findAgent } from "../../config/agents.ts";
import { loadConfig } from "../../config/load.ts";
import { type Actor, type Operation, operation } from "../../runtime/actor.ts";
import type { Step } from "../../runtime/step.ts";
import { credentialReader } from "../../secrets/credential-reader.ts";
import type { Services } from "../../services.ts";
import type { LiveJob } from "../live/live-job.ts";
import { storeFacts } from "../store-job.ts";
import { describeRemoteJob } from "./describe-job.ts";

export type RemoteServices = Pick<Services, "interpreter" | "journal" | "secrets" | "options">;

/** Carries out what the remote turn's chart decides, over its protocol's transport. */
export class LiveRemoteTurn {
  readonly #services: RemoteServices;
  readonly #job: LiveJob;
  readonly #remoteJob: RemoteJob;
  readonly #endTurn: (outcome: Outcome) => void;
  #transport: Promise<Transport> | undefined;
  readonly actor: Actor<typeof remoteTurnMachine, RemoteTurnEvent>;

  constructor(
    { journal }: Step,
    services: RemoteServices,
    job: LiveJob,
    turn: Turn,
    host: Host,
    endTurn: (outcome: Outcome) => void,
  ) {
    const { interpreter } = (this.#services = services);
    const { rejoins } = job.actor.snapshot.context;
    this.#job = job;
    this.#endTurn = endTurn;
    const described = describeRemoteJob(services, job, turn);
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
      project: () => job.noteProgress(),
      perform: (command: RemoteTurnCommand) => this.#perform(command),
      onFailure: (failure) => ({ type: "failed", failure: services.secrets.hideIn(failure) }),
    });
    if (rejoins) job.actor.send({ type: "rejoined" });
  }

  #perform(command: RemoteTurnCommand): Operation<RemoteTurnEvent> | void {
    const job = this.#job;
    switch (command.type) {
      case "attempt":
        return operation((signal) => this.#attempt({ ...command, signal }));
      case "holdClocks":
      case "releaseClocks":
        return job.lineage.forEach(({ actor }) =>
          actor.send({ type: command.type === "holdClocks" ? "hold" : "release" }),
        );
      case "notice": {
        const { lastFailure, waitsFor } = this.actor.snapshot.context;
        const away = `${job.settings.placement.url} cannot be reached (${lastFailure}). agentctl keeps trying.`;
        return job.notice(
          { away, back: `${job.settings.placement.url} answers again.`, waiting: `Waits for ${waitsFor}.` }[command.of],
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
    const { options, secrets } = this.#services;
    const { row, settings, tree } = this.#job;
    const config = loadConfig(options.config, settings.configFile, settings.root);
    const agent = Object.hasOwn(config.agents, row.agent) ? findAgent(config, row.agent) : undefined;
    const protocol = agent?.abilities.elsewhere === this.#job.placement ? agent.protocol : undefined;
    if (!agent || !protocol || !isRemote(protocol)) return { type: "concluded", outcome: removedFromConfig(row.agent) };
    const access = protocol.access(agent.name, agent.entry, credentialReader(agent, tree.env ?? {}, secrets));
    const transport = await (this.#transport ??= protocol.transport(this.#remoteJob));
    attempt.signal.throwIfAborted();
    return { type: "concluded", outcome: await transport.attempt({ ...attempt, access }).catch(asUnreachable) };
  }

  #transportHost(host: Host): TransportHost {
    const { interpreter } = this.#services;
    const { id, actor: job } = this.#job;
    return {
      ...host,
      checkpoint: (checkpoint) => interpreter.step(({ journal }) => journal.jobs.update(id, { checkpoint })),
      output: (value) => interpreter.step(({ journal }) => journal.jobs.update(id, { output: { value } })),
      worked: ({ check, review, changes }) =>
        interpreter.step((step) =>
          storeFacts(step, id, { checked: check, reviewed: review && { ...review, history: [] }, changes }),
        ),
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
