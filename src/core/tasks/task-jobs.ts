import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { errorOf } from "../../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../../machines/domain/job-endings.ts";
import { cancelled, type Outcome } from "../../../machines/domain/outcome.ts";
import { admitJob } from "../jobs/admission/apply.ts";
import { resolveAndAssess } from "../jobs/admission/assess.ts";
import { withCheckout } from "../jobs/admission/checkout.ts";
import type { StartRequest } from "../jobs/admission/fitness.ts";
import type { Caller } from "../jobs/caller.ts";
import { conversationsOfWork, lastJobOfWork } from "../jobs/continuing/chain.ts";
import { queueFollowUps, resolveResume } from "../jobs/continuing/resume.ts";
import type { JobServices } from "../jobs/job-services.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { outcomeOfWork } from "../jobs/outcome.ts";
import { revive } from "../jobs/recovery.ts";
import { allStopped } from "../jobs/stop-work.ts";
import type { Step } from "../runtime/step.ts";

/** Whoever the jobs are started for. A plan gets another when it is started again. */
export interface Starter {
  readonly caller: Caller;
  readonly env: Environment;
}

export interface JobHooks {
  /** Runs in the step that stores the first job of a new conversation. */
  readonly onConversation?: (step: Step, conversation: string) => void;
  /** Is told of each job that is under way, perhaps more than once. */
  readonly onLive?: (job: LiveJob) => void;
}

export function needOf(job: LiveJob): string | undefined {
  for (const { approvals, questions } of job.subtree) {
    const [[approval], [question]] = [approvals.values(), questions.values()];
    if (approval ?? question) return approval?.record.summary ?? question!.record.text;
  }
  return undefined;
}

/** The jobs in one worktree, whoever has started them and whichever conversation has it now. */
export class TaskJobs {
  readonly #starter: () => Starter;
  readonly #hooks: JobHooks;
  #isCancelled = false;
  /** The one that the worktree, or the clone on a worker, was made for. */
  conversation: string | undefined;

  constructor(starter: () => Starter, conversation: string | undefined, hooks: JobHooks = {}) {
    [this.#starter, this.conversation, this.#hooks] = [starter, conversation, hooks];
  }

  get #services(): JobServices {
    return this.#starter().caller.services;
  }

  get #conversations(): string[] {
    return this.conversation === undefined ? [] : conversationsOfWork(this.#services.journal, this.conversation);
  }

  get workspace(): WorkspaceRow | undefined {
    return this.#services.journal.workspaces.of(this.conversation ?? "");
  }

  get live(): LiveJob[] {
    return this.#conversations.flatMap((id) => [...(this.#services.conversations.get(id)?.jobs ?? [])]);
  }

  get last(): JobRow | undefined {
    return lastJobOfWork(this.#services.journal, this.conversation ?? "");
  }

  /** Only once all have settled. */
  get outcome(): Outcome {
    const last = this.last!;
    return outcomeOfWork(last, this.#services.journal.jobs.subtree(last));
  }

  async start(asked: Omit<StartRequest, "env">, signal: AbortSignal): Promise<void> {
    const { caller, env } = this.#starter();
    const request = asked.resume === undefined ? { ...asked, env } : resolveResume(caller, { ...asked, env });
    if ("path" in request) return;
    await this.#admit(request, signal);
    if (asked.resume !== undefined)
      await queueFollowUps(caller, request.conversation!, { ...asked, env }, (next) => this.#admit(next, signal));
  }

  async #admit(request: StartRequest, signal: AbortSignal): Promise<void> {
    const { caller } = this.#starter();
    await withCheckout(caller, resolveAndAssess(caller, request), signal, (resolved, prepared) =>
      caller.services.interpreter.request((step) => {
        if (signal.aborted || this.#isCancelled) throw errorOf(NOT_STARTED);
        const job = admitJob(step, caller, resolved, prepared);
        if (prepared.workspace ?? request.repo) {
          this.conversation = job.conversation.id;
          this.#hooks.onConversation?.(step, job.conversation.id);
        }
        this.#hooks.onLive?.(job);
      }, true),
    );
  }

  /** Resolves once none is under way. After `cancel`, the signal does not end that wait. */
  async settled(signal: AbortSignal, onNeed: (needsUser: boolean) => void = () => {}): Promise<void> {
    const services = this.#services;
    for (let live = this.live; live.length > 0; live = this.live) {
      const job = live[0]!;
      const { id } = job;
      revive(services, job, this.#starter().env);
      this.#hooks.onLive?.(job);
      let needed = false;
      const isOver = (): boolean => {
        if (needed !== (needOf(job) !== undefined)) onNeed((needed = !needed));
        return !services.jobs.has(id);
      };
      await services.changes.until([id], isOver, signal).catch(async (error: unknown) => {
        if (this.#isCancelled)
          await allStopped(
            services,
            job.conversation.id,
            this.live.map((one) => one.id),
          );
        throw error;
      });
      this.#keepFromLead(job);
    }
  }

  cancel(): void {
    this.#isCancelled = true;
    for (const { actor } of this.live) {
      actor.send({ type: "cancelRequested" });
      actor.send({ type: "stop", outcome: cancelled("Its task was cancelled."), force: false });
    }
  }

  /** A lead that has started the plan hears of the plan, and is owed no report of each job. */
  #keepFromLead({ id, above }: LiveJob): void {
    if (!above?.actor.snapshot.context.uncollected.includes(id)) return;
    this.#services.interpreter.step(({ journal }) => {
      journal.jobs.update(id, { collected: true });
      above.actor.send({ type: "collected", result: id });
    });
  }
}
