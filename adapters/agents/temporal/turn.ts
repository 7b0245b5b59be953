import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { Answer } from "../../../machines/domain/approval.ts";
import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { reasonOf, STATUS, statusOf } from "../../temporal/connection.ts";
import { Deliverables, type Report, type Result, unpack } from "../../temporal/contract.ts";
import { Pool } from "../../temporal/pool.ts";
import { type Standing, Submission } from "../../temporal/submission.ts";
import type { Errand, Launch, PoolAccess, Turn } from "../adapter.ts";
import type { FarTurn } from "../remote/child.ts";
import { removed } from "../remote/endings.ts";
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

/** Tells a try that ended by itself from one that a cancel or our leaving cut short. */
const ENDED = Symbol("ended");

interface Session {
  worker?: string;
  conversation?: string;
}

/** One job in a pool. Each try starts from the checkpoint, so any of them can be cut at any point. */
export class PooledTurn implements FarTurn {
  readonly #launch: Launch;
  readonly #turn: Turn;
  readonly #errand: Errand;
  readonly #session: Session;
  readonly #follower: Follower;
  /** Answers that the worker has yet to acknowledge. */
  readonly #outbox = new Map<string, { readonly answer: Answer; sending: boolean }>();
  #try = new AbortController();
  #cancel: "wanted" | "requested" | undefined;
  #left = false;

  constructor(launch: Launch, turn: Turn, session: Session) {
    [this.#launch, this.#turn, this.#errand, this.#session] = [launch, turn, turn.errand!, session];
    this.#follower = new Follower(launch.host, this.#errand.checkpoint, (approval, answer) =>
      this.#outbox.set(approval, { answer, sending: false }),
    );
  }

  async run(): Promise<Outcome> {
    const outcome = await this.#keepTrying();
    // Its prompt may have run unseen, so it must not look as if it never began, whatever outcome the job keeps.
    if (outcome.status === "interrupted" && !this.#follower.checkpoint.job) this.#launch.host.placed();
    return outcome;
  }

  async #keepTrying(): Promise<Outcome> {
    const { host, agent } = this.#launch;
    this.#follower.save({});
    if (this.#follower.checkpoint.job) host.placed();
    // A cancel that was stored before a restart comes in this moment.
    await Promise.resolve();
    while (!this.#left && !(this.#cancel && this.#follower.checkpoint.sentAt === undefined)) {
      const { signal } = (this.#try = new AbortController());
      setMaxListeners(0, signal);
      try {
        const access = this.#errand.locate("temporal");
        using pool = Pool.use(access.server, access.pool);
        return await this.#follow(pool, access, signal).finally(() => this.#try.abort(ENDED));
      } catch (error) {
        const ending = this.#endingFor(error);
        if (ending) return ending;
        if (!signal.aborted || signal.reason === ENDED) await host.unreachable(reasonOf(error));
      }
    }
    return cancelled(`The prompt was never sent to ${agent}.`);
  }

  cancel(): void {
    this.#cancel ??= "wanted";
    this.#try.abort();
  }

  leave(): void {
    this.#left = true;
    this.#try.abort();
  }

  #endingFor(error: unknown): Outcome | undefined {
    const { agent } = this.#launch;
    if (error instanceof AgentctlError && error.code === "agent.unknown") return removed(agent);
    if (this.#follower.checkpoint.sentAt !== undefined) return undefined;
    if (error instanceof AgentctlError) return failed(failureOf(error));
    const code = REFUSALS[statusOf(error) ?? 0];
    return (
      code &&
      failed({
        code,
        message: `Temporal refused the job: ${reasonOf(error)}. Check the entry of ${agent} in the config.`,
      })
    );
  }

  async #follow(pool: Pool, access: PoolAccess, signal: AbortSignal): Promise<Outcome> {
    const { host } = this.#launch;
    const submission = new Submission(pool, this.#errand.key, signal);
    const ask: Ask = (worker, question) => pool.ask(worker, question, signal);
    for (let unbegunLooks = 0; ;) {
      const standing = await submission.look();
      host.reached();
      if (standing.is === "unknown") {
        const { sentAt = Date.now(), submitted } = this.#follower.checkpoint;
        if (submitted || Date.now() - sentAt > SHORTEST_RETENTION) return endings.FORGOTTEN;
        await (this.#cancel ? submission.forestall() : this.#submit(submission, pool, access, sentAt));
        continue;
      }
      if (!this.#follower.checkpoint.submitted) this.#follower.save({ submitted: true });
      const { report } = standing;
      if (report?.job) this.#notePlace(report);
      const whole = !report?.job || (await this.#follower.catchUp(report, ask));
      if (standing.is !== "queued" && standing.is !== "taken") return this.#conclude(standing, whole, submission, ask);

      if (this.#cancel === "wanted") {
        await submission.cancel();
        this.#cancel = "requested";
      } else if (this.#cancel && !report) {
        await submission.discard("Cancelled before it began");
        return endings.NEVER_BEGAN;
      } else if (standing.is === "taken") {
        if (!report?.job)
          host.waiting(++unbegunLooks > 4 ? "its worker, which is cloning or has no free place" : undefined);
        if (whole) this.#follower.relayApprovals();
        this.#sendAnswers(ask);
        pool.followed++;
        const pause = Math.max(LOOK.atMostEvery, LOOK.perJob * pool.followed);
        await setTimeout(pause, undefined, { signal }).finally(() => pool.followed--);
      } else {
        await whileQueued(submission, pool, this.#session.worker, host);
      }
    }
  }

  async #submit(submission: Submission, pool: Pool, access: PoolAccess, sentAt: number): Promise<void> {
    const { prompt, approve, model, effort } = this.#turn;
    const { key, terms, workplace, closes } = this.#errand;
    const { worker, conversation } = this.#session;
    const { agent, cwd, heartbeatTimeout } = access;
    const dispatch =
      worker === undefined
        ? { queue: pool.queues.jobs, heartbeatTimeout }
        : { queue: pool.queues.own(worker), heartbeatTimeout, startWithin: heartbeatTimeout };
    const choices = { approve, model: model ?? undefined, effort: effort ?? undefined };
    const turn = { ...terms, ...choices, prompt, callerDepth: this.#launch.depth - 1, close: closes };
    const before = this.#follower.checkpoint.sentAt;
    this.#follower.save({ sentAt });
    try {
      await submission.submit(dispatch, {
        key,
        agent,
        conversation,
        workplace: { ...workplace, cwd: workplace.cwd ?? cwd },
        turn,
      });
    } catch (error) {
      if (REFUSALS[statusOf(error) ?? 0]) this.#follower.save({ sentAt: before });
      throw error;
    }
    this.#follower.save({ submitted: true });
  }

  #notePlace({ worker, job }: Report): void {
    if (this.#follower.checkpoint.job) return;
    const { host } = this.#launch;
    host.saveSession(Object.assign(this.#session, { worker, conversation: job!.conversation }));
    this.#follower.save({ worker, job });
    host.placed();
    host.update({ type: "notice", text: `Runs on ${worker}.` });
  }

  /** Beside the following, which a worker that is slow to answer must not hold up. */
  #sendAnswers(ask: Ask): void {
    for (const [approval, entry] of this.#outbox) {
      if (entry.sending) continue;
      entry.sending = true;
      void ask(this.#follower.checkpoint.worker!, { type: "answer", approval, answer: entry.answer })
        .catch(() => undefined)
        .then((reply) => (reply === undefined ? (entry.sending = false) : this.#outbox.delete(approval)));
    }
  }

  async #conclude(standing: Standing, whole: boolean, submission: Submission, ask: Ask): Promise<Outcome> {
    if (standing.is === "done") return this.#collect(standing.result, whole, ask);
    if (!whole) this.#follower.makeDo(standing.report!, undefined);
    if (standing.is === "broken") return endings.broken(standing.reason);
    if (standing.is === "unclaimed") return endings.unclaimed(this.#session.worker!);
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
    if (belongings?.output !== undefined) this.#launch.host.output(belongings.output);
    this.#follower.save({ patch: belongings?.patch, approvals: [] });
    return { ...outcome, stopReason: outcome.stopReason ?? undefined };
  }
}
