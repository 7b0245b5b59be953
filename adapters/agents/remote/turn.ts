import { AgentctlError, failureOf, messageOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { flawIn } from "../../receipts/signature.ts";
import { type Job, readApprovals, readEvent, readJob, readJobs } from "../../wire/remote-records.ts";
import type { Errand, Launch, RemoteHost, Turn } from "../adapter.ts";
import type { FarTurn } from "./child.ts";
import { ask, type Asking, open, Refused, serverSent } from "./client.ts";
import { interrupted, removed } from "./endings.ts";
import { Relay } from "./relay.ts";
import { updateFor } from "./updates.ts";

/** All that a later supervisor needs to take the job up. */
export interface Checkpoint {
  /** The host's job, once it has acknowledged one. */
  readonly job?: Pick<Job, "id" | "depth">;
  /** The `seq` of the last of its events that we have stored. */
  readonly cursor: number;
  /** The host's, checked against the pinned key. */
  readonly receipt?: unknown;
}

/** One job on another agentctl. Each attempt starts from the checkpoint, so any of them can be cut at any point. */
export class RemoteTurn implements FarTurn {
  readonly #launch: Launch;
  readonly #turn: Turn;
  readonly #errand: Errand;
  readonly #session: { conversation?: string };
  readonly #relay: Relay;
  /** By path: what the host has yet to acknowledge. */
  readonly #outbox = new Map<string, object>();
  #checkpoint: Checkpoint;
  #mayHaveArrived: boolean;
  #attempt = new AbortController();
  #there!: RemoteHost;
  #cancelled = false;
  #left = false;

  constructor(launch: Launch, turn: Turn, session: { conversation?: string }) {
    [this.#launch, this.#turn, this.#errand, this.#session] = [launch, turn, turn.errand!, session];
    this.#relay = new Relay(launch.host, (id, answer) => this.#tell(`/approvals/${id}`, { answer }));
    this.#mayHaveArrived = this.#errand.checkpoint !== null;
    this.#checkpoint = (this.#errand.checkpoint as Checkpoint | null) ?? { cursor: 0 };
  }

  async run(): Promise<Outcome> {
    const { host, agent } = this.#launch;
    this.#save({});
    // A cancel that was stored before a restart comes in this moment.
    await Promise.resolve();
    while (!this.#left) {
      if (this.#cancelled && !this.#mayHaveArrived) break;
      const { signal } = (this.#attempt = new AbortController());
      try {
        this.#there = this.#errand.locate("remote");
        return await this.#try();
      } catch (error) {
        const ending = this.#endingFor(error);
        if (ending) return ending;
        const cause: unknown = signal.aborted ? signal.reason : error;
        this.#attempt.abort();
        if (!this.#left) await host.unreachable(messageOf(cause) || ((cause as { code?: string }).code ?? "no answer"));
      }
    }
    return cancelled(`The prompt was never sent to ${agent}.`);
  }

  cancel(): void {
    this.#cancelled = true;
    if (!this.#mayHaveArrived) this.#attempt.abort();
    if (this.#checkpoint.job) this.#tell(`/jobs/${this.#checkpoint.job.id}/cancel`, {});
  }

  leave(): void {
    this.#left = true;
    this.#attempt.abort();
  }

  #endingFor(error: unknown): Outcome | undefined {
    if (!(error instanceof AgentctlError)) return undefined;
    const { agent } = this.#launch;
    if (!(error instanceof Refused)) return error.code === "agent.unknown" ? removed(agent) : undefined;
    if (this.#checkpoint.job)
      return error.code === "job.unknown" ? interrupted(`The host of ${agent} no longer has this job.`) : undefined;
    // The host looks for the key before it refuses anything, unless it does not let us in at all.
    if (this.#mayHaveArrived && (error.status < 400 || error.status === 401)) return undefined;
    const hint = error.code === "cost.unconfirmed" ? ` For a remote agent, give its entry the same "price".` : "";
    return failed({ ...failureOf(error), message: `The host of ${agent} refused: ${error.message}${hint}` });
  }

  #ask(path: string, asking?: Asking): Promise<unknown> {
    return ask(this.#there, path, { ...asking, signal: this.#attempt.signal });
  }

  #save(change: Partial<Checkpoint>): void {
    this.#launch.host.checkpoint((this.#checkpoint = { ...this.#checkpoint, ...change }));
  }

  async #try(): Promise<Outcome> {
    const { host } = this.#launch;
    const job = this.#checkpoint.job ?? (await this.#submit());
    if (!job) return cancelled("The prompt never reached its host.");
    const { approvals } = readApprovals(await this.#ask(`/approvals?job=${job.id}`));
    host.reached();
    if (this.#cancelled) this.#outbox.set(`/jobs/${job.id}/cancel`, {});
    for (const [path, body] of this.#outbox) this.#tell(path, body);
    const machine = new URL(this.#there.url).host;
    for (const approval of approvals) this.#relay.ask(approval, machine);

    const stream = await open(this.#there, `/events?id=${job.id}&after=${this.#checkpoint.cursor}`, this.#attempt);
    for await (const batch of serverSent(stream)) {
      const events = batch.flatMap(readEvent);
      for (const event of events) {
        const update = updateFor(event, job.depth);
        if (update) host.update(update);
        if ("approval" in event && event.type === "approval_requested") this.#relay.ask(event.approval, machine);
        else if ("approval" in event) this.#relay.resolve(event.approval, machine);
      }
      if (events.length > 0) this.#save({ cursor: events.at(-1)!.seq });
      if (events.some(({ type }) => type === "usage")) await this.#look(job.id);
    }
    return this.#conclude(await this.#look(job.id));
  }

  async #submit(): Promise<Job | undefined> {
    const { host, depth } = this.#launch;
    const { prompt, approve, model, effort } = this.#turn;
    const { key, terms, workplace } = this.#errand;
    const { conversation } = this.#session;
    const { agent, cwd } = this.#there;
    const body = {
      ...(conversation === undefined ? { agent, cwd: workplace.cwd ?? cwd } : { conversation }),
      ...terms,
      prompt,
      approve,
      model: model ?? undefined,
      effort: effort ?? undefined,
      callerDepth: depth - 1,
      idempotencyKey: key,
    };
    const before = this.#mayHaveArrived;
    // To send it again would start it, if it had not arrived.
    const job = this.#cancelled
      ? readJobs(await this.#ask(`/jobs?key=${key}`)).jobs[0]
      : readJob(
          await this.#ask("/jobs", { body, onConnect: () => (this.#mayHaveArrived = true) }).catch((error: unknown) => {
            if (error instanceof Refused) this.#mayHaveArrived = before;
            throw error;
          }),
        );
    if (!job) return undefined;
    host.saveSession(Object.assign(this.#session, { conversation: job.conversation }));
    this.#save({ job: { id: job.id, depth: job.depth } });
    // A price is due from here on.
    host.usage(job.usage.total);
    return job;
  }

  async #look(id: string): Promise<Job> {
    const job = readJob(await this.#ask(`/jobs/${id}`));
    this.#launch.host.usage(job.usage.total);
    return job;
  }

  async #conclude(job: Job): Promise<Outcome> {
    if (!job.settled) throw new Error("its events ended early");
    const { host, agent } = this.#launch;
    const { publicKey } = this.#there;
    if (publicKey === undefined) {
      host.update({
        type: "notice",
        text: `${agent} has no "publicKey" in the config, so its host's receipt was not taken.`,
      });
    } else {
      const receipt = await this.#ask(`/jobs/${job.id}/receipt`);
      const flaw =
        flawIn(receipt, publicKey) ??
        ((receipt as { job: unknown }).job === job.id ? undefined : "it is for another job");
      if (flaw)
        return failed({
          code: "receipt.invalid",
          message: `The job has ended, but its host's receipt does not hold: ${flaw}. If the host has a new key, add ${agent} again.`,
        });
      this.#save({ receipt });
    }
    if (job.output !== undefined) host.output(job.output);
    const { status, stopReason, error } = job.reports.at(-1) ?? job;
    return { status, stopReason: stopReason ?? undefined, error };
  }

  /** If it does not get through, the attempt is given up, and the next one sends it again. */
  #tell(path: string, body: object): void {
    const attempt = this.#attempt;
    this.#outbox.set(path, body);
    this.#ask(path, { body }).then(
      () => this.#outbox.delete(path),
      (error: unknown) =>
        error instanceof Refused && error.status !== 401 ? this.#outbox.delete(path) : attempt.abort(error),
    );
  }
}
