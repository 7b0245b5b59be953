import type { Attempt, RemoteJob, Transport } from "../../../adapters/agents/transport.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { cancelled, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Clock } from "../../api/options.ts";

/** A `remote` agent's job starts as it arrives. A `pooled` one's waits for a worker. */
export const REMOTE_AGENTS = ["remote", "pooled"] as const;
export type RemoteAgent = (typeof REMOTE_AGENTS)[number];

export const isRemoteAgent = (agent: string | undefined): boolean => REMOTE_AGENTS.some((name) => name === agent);

/** Returns what to call if the job arrives. */
export type OnSending = (job: RemoteJob) => () => void;

/** A job as its host has it. */
export interface HostedJob {
  readonly words: string[];
  placed: boolean;
  outcome?: Outcome;
}

export interface FakeCheckpoint {
  readonly job?: { readonly id: string };
  /** How many of the job's words have been passed on. */
  readonly cursor?: number;
}

/** Another machine in memory. Its jobs run on through the crashes of our supervisor. */
export class FakeHost {
  readonly #clock: Clock;
  readonly #onSending: OnSending;
  #nextChange = Promise.withResolvers<void>();

  /** By the id of our job. */
  readonly jobs = new Map<string, HostedJob>();
  /** For each job that the current supervisor has tried to reach the host for: since when that has failed, if it has. */
  readonly failingSince = new Map<string, number | undefined>();
  /** The jobs that the current supervisor has had an answer about. */
  readonly answered = new Set<string>();
  reachable = true;
  /** What keeps us from the host is our own config, and not the network. */
  ourFault = false;
  /** The next job arrives, and the answer to its sending is lost. */
  losesNextAnswer = false;

  constructor(clock: Clock, onSending: OnSending) {
    this.#clock = clock;
    this.#onSending = onSending;
  }

  /** Makes a change, and wakes the attempts that follow a job. */
  change(make: () => void): void {
    make();
    this.#nextChange.resolve();
    this.#nextChange = Promise.withResolvers();
  }

  transport(job: RemoteJob): Transport {
    let checkpoint: FakeCheckpoint = job.checkpoint;
    const save = (change: FakeCheckpoint): FakeCheckpoint => {
      job.host.checkpoint((checkpoint = { ...checkpoint, ...change }));
      return checkpoint;
    };
    return {
      attempt: (attempt) =>
        this.#follow(job, attempt, save).catch((error: unknown) => {
          if (!attempt.signal.aborted)
            this.failingSince.set(job.key, this.failingSince.get(job.key) ?? this.#clock.now());
          throw error;
        }),
    };
  }

  async #follow(job: RemoteJob, attempt: Attempt, save: (change: FakeCheckpoint) => FakeCheckpoint): Promise<Outcome> {
    const { key, host } = job;
    this.#throwIfCutOff(attempt);
    const hosted = this.jobs.get(key) ?? (attempt.cancelling ? undefined : await this.#send(job, attempt));
    if (!hosted) return cancelled("The prompt never reached its host.");
    host.saveSession({});
    let { cursor = 0 } = save({ job: { id: key } });
    host.delivery("accepted");
    host.reached();
    this.answered.add(key);
    this.failingSince.set(key, undefined);
    if (attempt.cancelling) hosted.outcome ??= cancelled("Its host stopped it.");
    for (; ; this.#throwIfCutOff(attempt)) {
      if (hosted.placed) host.placed();
      else host.waiting("a worker");
      for (const text of hosted.words.slice(cursor)) host.update({ type: "message", messageId: "m", text });
      if (cursor < hosted.words.length) save({ cursor: (cursor = hosted.words.length) });
      if (hosted.outcome) return hosted.outcome;
      await this.#nextChange.promise;
    }
  }

  async #send(job: RemoteJob, { signal }: Attempt): Promise<HostedJob> {
    const arrive = this.#onSending(job);
    await job.host.sending(signal);
    const hosted = { words: [], placed: job.agent !== "pooled" };
    this.jobs.set(job.key, hosted);
    arrive();
    if (!this.losesNextAnswer) return hosted;
    this.losesNextAnswer = false;
    throw new Error("the answer was lost");
  }

  #throwIfCutOff({ signal }: Attempt): void {
    signal.throwIfAborted();
    if (this.reachable) return;
    throw this.ourFault ? new AgentctlError("config.invalid", "The config has a typo.") : new Error("no answer");
  }
}
