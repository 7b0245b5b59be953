import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Server } from "../../temporal/address.ts";
import { reasonOf, STATUS, statusOf } from "../../temporal/connection.ts";
import { Deliverables, type Question, type Report, type Result, unpack } from "../../temporal/contract.ts";
import { Pool } from "../../temporal/pool.ts";
import { type Standing, Submission } from "../../temporal/submission.ts";
import { type Attempt, type RemoteJob, startParamsOf, type Transport } from "../transport.ts";
import * as endings from "./endings.ts";
import { type Ask, Follower } from "./follower.ts";
import { whileQueued } from "./waiting.ts";

/** Temporal cannot be asked to wait for a heartbeat. So we look, and with many jobs less often. */
const LOOK = { atMostEvery: 400, perJob: 5 };
/** No namespace forgets a workflow sooner. Within it, one that Temporal does not know has never arrived. */
const SHORTEST_RETENTION = 3_600_000;
const REFUSALS: Readonly<Record<number, "config.invalid" | "agent.auth_required">> = {
  [STATUS.invalid]: "config.invalid",
  [STATUS.denied]: "agent.auth_required",
  [STATUS.unauthenticated]: "agent.auth_required",
};

export interface PoolAccess {
  readonly server: Server;
  readonly pool: string;
  readonly agent: string;
  readonly cwd: string | undefined;
  readonly heartbeatTimeout: number;
}

/** Where a conversation's follow-ups go. */
interface Placement {
  readonly worker?: string;
  readonly conversation?: string;
}

/** One job in a pool. */
export class PoolTransport implements Transport<PoolAccess> {
  readonly #job: RemoteJob;
  readonly #placement: Placement;
  readonly #follower: Follower;
  /** Answers that the worker has yet to acknowledge. */
  readonly #outbox = new Set<{ readonly answer: Question; sending: boolean }>();

  constructor(job: RemoteJob) {
    [this.#job, this.#placement] = [job, job.session];
    this.#follower = new Follower(job.host, job.checkpoint, (answer) => this.#outbox.add({ answer, sending: false }));
  }

  async attempt(attempt: Attempt<PoolAccess>): Promise<Outcome> {
    const { host, agent } = this.#job;
    const { sentAt, submitted, job } = this.#follower.checkpoint;
    if (job) host.placed();
    if (submitted || sentAt === undefined) host.delivery(submitted ? "accepted" : "unsent");
    setMaxListeners(0, attempt.signal);
    attempt.signal.throwIfAborted();
    using pool = Pool.use(attempt.access.server, attempt.access.pool);
    try {
      return await this.#follow(pool, attempt);
    } catch (error) {
      const code = sentAt === undefined && !this.#follower.checkpoint.submitted && REFUSALS[statusOf(error) ?? 0];
      if (!code) throw error instanceof AgentctlError ? error : new Error(reasonOf(error));
      const message = `Temporal refused the job: ${reasonOf(error)}. Check the entry of ${agent} in the config.`;
      return failed({ code, message });
    }
  }

  async #follow(pool: Pool, attempt: Attempt<PoolAccess>): Promise<Outcome> {
    const { host, key } = this.#job;
    const { signal, cancelling } = attempt;
    const submission = new Submission(pool, key, signal);
    const ask: Ask = (worker, question) => pool.ask(worker, question, signal);
    for (let unbegunLooks = 0, cancelSent = false; ;) {
      const standing = await submission.look();
      signal.throwIfAborted();
      host.reached();
      if (standing.is === "unknown") {
        const { sentAt = Date.now(), submitted } = this.#follower.checkpoint;
        if (submitted || Date.now() - sentAt > SHORTEST_RETENTION) return endings.FORGOTTEN;
        await (cancelling ? submission.forestall() : this.#submit(submission, pool, attempt, sentAt));
        continue;
      }
      this.#noteSubmitted();
      const { report } = standing;
      if (report?.job) this.#notePlace(report.worker, report.job);
      const whole = !report?.job || (await this.#follower.catchUp(report, ask));
      if (standing.is !== "queued" && standing.is !== "taken") return this.#conclude(standing, whole, submission, ask);

      if (cancelling && !cancelSent) {
        await submission.cancel();
        cancelSent = true;
      } else if (cancelling && !report) {
        await submission.discard("Cancelled before it began");
        return endings.NEVER_BEGAN;
      } else if (standing.is === "taken") {
        if (!report?.job && ++unbegunLooks > 4) host.waiting("its worker, which is cloning or has no free place");
        if (whole) this.#follower.relayRequests();
        this.#sendAnswers(ask);
        pool.followed++;
        const pause = Math.max(LOOK.atMostEvery, LOOK.perJob * pool.followed);
        await setTimeout(pause, undefined, { signal }).finally(() => pool.followed--);
      } else {
        await whileQueued(submission, pool, this.#placement.worker, host);
      }
    }
  }

  async #submit(
    submission: Submission,
    pool: Pool,
    { access, signal }: Attempt<PoolAccess>,
    sentAt: number,
  ): Promise<void> {
    const { host, key, workplace, closes } = this.#job;
    const { worker, conversation } = this.#placement;
    const { agent, cwd, heartbeatTimeout } = access;
    const dispatch =
      worker === undefined
        ? { queue: pool.queues.jobs, heartbeatTimeout }
        : { queue: pool.queues.own(worker), heartbeatTimeout, startWithin: heartbeatTimeout };
    const turn = { ...startParamsOf(this.#job), close: closes };
    this.#follower.save({ sentAt });
    await host.sending(signal);
    await submission.submit(dispatch, {
      key,
      agent,
      conversation,
      workplace: { ...workplace, cwd: workplace.cwd ?? cwd },
      turn,
    });
    this.#noteSubmitted();
  }

  #noteSubmitted(): void {
    if (this.#follower.checkpoint.submitted) return;
    this.#follower.save({ submitted: true });
    this.#job.host.delivery("accepted");
  }

  #notePlace(worker: string, job: NonNullable<Report["job"]>): void {
    if (this.#follower.checkpoint.job) return;
    const { host } = this.#job;
    host.saveSession({ worker, conversation: job.conversation } satisfies Placement);
    this.#follower.save({ worker, job });
    host.placed();
    host.update({ type: "notice", text: `Runs on ${worker}.` });
  }

  /** Beside the following, which a worker that is slow to answer must not hold up. */
  #sendAnswers(ask: Ask): void {
    for (const entry of this.#outbox) {
      if (entry.sending) continue;
      entry.sending = true;
      void ask(this.#follower.checkpoint.worker!, entry.answer)
        .catch(() => undefined)
        .then((reply) => (reply === undefined ? (entry.sending = false) : this.#outbox.delete(entry)));
    }
  }

  async #conclude(standing: Standing, whole: boolean, submission: Submission, ask: Ask): Promise<Outcome> {
    if (standing.is === "done") return this.#collect(standing.result, whole, ask);
    if (!whole) this.#follower.makeDo(standing.report!, undefined);
    if (standing.is === "broken") return endings.broken(standing.reason);
    if (standing.is === "unclaimed") return endings.unclaimed(this.#placement.worker!);
    if (standing.is === "cancelled") return cancelled("Its workflow was cancelled in Temporal.");
    await submission.discard("Its worker was lost");
    return endings.workerLost(standing.report!.worker);
  }

  async #collect({ outcome, report, belongings: packed }: Result, whole: boolean, ask: Ask): Promise<Outcome> {
    const { worker, job } = report ?? {};
    const given = packed === null ? await ask(worker!, { type: "belongings", job: job!.id }) : packed && unpack(packed);
    const belongings = Deliverables.optional().parse(given);
    if (!whole) this.#follower.makeDo(report!, belongings?.messages);
    if (packed === null && !belongings && !outcome.error) return endings.stranded(worker!, job!.id);
    if (belongings?.output !== undefined) this.#job.host.output(belongings.output);
    if (belongings) this.#job.host.worked(belongings);
    this.#follower.save({ patch: belongings?.patch, approvals: [], questions: [] });
    return { ...outcome, stopReason: outcome.stopReason ?? undefined };
  }
}
