import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { flawIn } from "../../receipts/signature.ts";
import { type Job, readApprovals, readEvent, readHealth, readJob, readJobs } from "../../wire/remote-records.ts";
import { VERSION } from "../../wire/version.ts";
import { type Attempt, type RemoteJob, startParamsOf, type Transport } from "../transport.ts";
import { ApprovalRelay } from "./approval-relay.ts";
import { type Address, ask, type Asking, open, Refused, serverSent } from "./client.ts";
import { interrupted } from "./endings.ts";
import { updateFor } from "./updates.ts";

const SAME_VERSION =
  "Nothing has run. Install one version on both machines, and run `agentctl daemon restart` on each.";

export interface HostAccess extends Address {
  readonly agent: string;
  readonly cwd: string | undefined;
  readonly publicKey: string | undefined;
}

/** All that a later supervisor needs to take the job up. */
export interface Checkpoint {
  /** The host's job, once it has acknowledged one. */
  readonly job?: Pick<Job, "id" | "depth">;
  /** The `seq` of the last of its events that we have stored. */
  readonly cursor: number;
  /** The host's, checked against the pinned key. */
  readonly receipt?: unknown;
}

interface OpenAttempt extends Attempt<HostAccess> {
  /** Gives the attempt up. */
  readonly fail: (error: unknown) => void;
}

const askIn = ({ access, signal }: OpenAttempt, path: string, asking?: Asking): Promise<unknown> =>
  ask(access, path, { ...asking, signal });

/** One job on another agentctl. */
export class HostTransport implements Transport<HostAccess> {
  readonly #job: RemoteJob;
  readonly #relay: ApprovalRelay;
  /** By path: what the host has yet to acknowledge. */
  readonly #outbox = new Map<string, object>();
  #checkpoint: Checkpoint;
  #latest: OpenAttempt | undefined;

  constructor(job: RemoteJob) {
    this.#job = job;
    this.#relay = new ApprovalRelay(job.host, (id, answer) => this.#post(`/approvals/${id}`, answer));
    this.#checkpoint = { cursor: 0, ...job.checkpoint };
  }

  async attempt(given: Attempt<HostAccess>): Promise<Outcome> {
    const failure = Promise.withResolvers<never>();
    const attempt = (this.#latest = { ...given, fail: failure.reject });
    try {
      return await Promise.race([this.#follow(attempt), failure.promise]);
    } catch (error) {
      const ending = error instanceof Refused && this.#endingFor(error, attempt);
      if (ending) return ending;
      throw error;
    }
  }

  #endingFor({ code, status, message }: Refused, { mayHaveArrived }: OpenAttempt): Outcome | undefined {
    const { agent } = this.#job;
    if (this.#checkpoint.job)
      return code === "job.unknown" ? interrupted(`The host of ${agent} no longer has this job.`) : undefined;
    // The host looks for the key before it refuses anything, unless it does not let us in at all.
    if (mayHaveArrived && (status < 400 || status === 401)) return undefined;
    const hint = code === "cost.unconfirmed" ? ` For a remote agent, give its entry the same "price".` : "";
    return failed({ code, message: `The host of ${agent} refused: ${message}${hint}` });
  }

  #save(change: Partial<Checkpoint>): void {
    this.#job.host.checkpoint((this.#checkpoint = { ...this.#checkpoint, ...change }));
  }

  async #follow(attempt: OpenAttempt): Promise<Outcome> {
    const { host } = this.#job;
    const job = this.#checkpoint.job ?? (await this.#submit(attempt));
    if (!job) return cancelled("The prompt never reached its host.");
    host.delivery("accepted");
    const { approvals } = readApprovals(await askIn(attempt, `/approvals?job=${job.id}`));
    host.reached();
    if (attempt.cancelling) this.#outbox.set(`/jobs/${job.id}/cancel`, {});
    for (const [path, body] of this.#outbox) this.#post(path, body);
    const machine = new URL(attempt.access.url).host;
    for (const approval of approvals) this.#relay.ask(approval, machine);

    const stream = await open(attempt.access, `/events?id=${job.id}&after=${this.#checkpoint.cursor}`, attempt);
    for await (const batch of serverSent(stream)) {
      attempt.signal.throwIfAborted();
      const events = batch.flatMap(readEvent);
      for (const event of events) {
        const update = updateFor(event, job.depth);
        if (update) host.update(update);
        if ("approval" in event && event.type === "approval_requested") this.#relay.ask(event.approval, machine);
        else if ("approval" in event) this.#relay.resolve(event.approval, machine);
      }
      const last = events.at(-1);
      if (last) this.#save({ cursor: last.seq });
      if (events.some(({ type }) => type === "usage")) await this.#read(attempt, job.id);
    }
    return this.#conclude(attempt, await this.#read(attempt, job.id));
  }

  async #submit(attempt: OpenAttempt): Promise<Job | undefined> {
    const { host, key, workplace, session } = this.#job;
    const { conversation } = session as { readonly conversation?: string };
    const { agent, cwd } = attempt.access;
    const body = {
      ...(conversation === undefined ? { agent, cwd: workplace.cwd ?? cwd } : { conversation }),
      ...startParamsOf(this.#job),
      idempotencyKey: key,
    };
    const { version } = readHealth(await askIn(attempt, "/health"));
    // To send the job again would start it, if it had not arrived.
    const job =
      attempt.cancelling || version !== VERSION
        ? readJobs(await askIn(attempt, `/jobs?key=${key}`)).jobs[0]
        : readJob(await askIn(attempt, "/jobs", { body, beforeSending: () => host.sending(attempt.signal) }));
    if (!job && attempt.cancelling) return undefined;
    if (!job)
      throw new Refused(409, "daemon.version", `It runs agentctl ${version}, and this is ${VERSION}. ${SAME_VERSION}`);
    host.saveSession({ conversation: job.conversation });
    this.#save({ job: { id: job.id, depth: job.depth } });
    // A price is due from here on.
    host.usage(job.usage.total);
    return job;
  }

  async #read(attempt: OpenAttempt, id: string): Promise<Job> {
    const job = readJob(await askIn(attempt, `/jobs/${id}`));
    this.#job.host.usage(job.usage.total);
    return job;
  }

  async #conclude(attempt: OpenAttempt, job: Job): Promise<Outcome> {
    if (!job.outcome) throw new Error(job.settled ? "its agentctl must be upgraded" : "its events ended early");
    const { host, agent } = this.#job;
    const { publicKey } = attempt.access;
    if (publicKey === undefined) {
      host.update({
        type: "notice",
        text: `${agent} has no "publicKey" in the config, so its host's receipt was not taken.`,
      });
    } else {
      const receipt = await askIn(attempt, `/jobs/${job.id}/receipt`);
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
    host.worked(job);
    return job.outcome;
  }

  /** If the post does not get through, the attempt is given up, and the next one posts again. */
  #post(path: string, body: object): void {
    const attempt = this.#latest;
    this.#outbox.set(path, body);
    if (!attempt) return;
    askIn(attempt, path, { body }).then(
      () => this.#outbox.delete(path),
      (error: unknown) =>
        error instanceof Refused && error.status !== 401 ? this.#outbox.delete(path) : attempt.fail(error),
    );
  }
}
