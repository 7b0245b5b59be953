import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { ForInterpreter } from "../../../machines/domain/command.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import { errorOf, type Failure } from "../../../machines/domain/failure.ts";
import type { JobCommand, JobEvent } from "../../../machines/domain/job-contract.ts";
import { APPLY_STOPPED } from "../../../machines/domain/job-endings.ts";
import { fromNanos } from "../../../machines/domain/money.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { mapAgentOptions } from "../../../machines/domain/turn-settings.ts";
import { isUsageLimit } from "../../../machines/domain/usage-limit.ts";
import { hasSpentAll } from "../../../machines/job-parts/setup.ts";
import { type JobSpec, specBelow } from "../policy/job-spec.ts";
import { operation, type Operation } from "../runtime/actor.ts";
import type { Step } from "../runtime/step.ts";
import type { JsonSchema } from "../schema/types.ts";
import { workspaceAt } from "../workspaces/find-workspace.ts";
import { laterSandboxOf } from "../workspaces/sandbox/in-force.ts";
import { applyAtEnd } from "./apply-work.ts";
import { askConsent } from "./asking/ask-gate.ts";
import { turnForNotes } from "./asking/notes.ts";
import { park, releaseChild, stopDescendants } from "./cascade.ts";
import { askAboutCommands, startSetUp } from "./job-commands.ts";
import { type Inspection, schemaInspection } from "./job-inspection.ts";
import { handOver, holdAbove, measureLimit, tellOfLimitWait, tellOfLongLimit, turnAfterLimit } from "./job-limit.ts";
import { closeJobRecord, giveUpJobRecord, openJobRecord } from "./job-record.ts";
import type { JobServices } from "./job-services.ts";
import { beginCountingAnew, escapesBudget } from "./job-usage.ts";
import type { LiveJob } from "./live/live-job.ts";
import { isReportable, OWN_TURN, reportPrompt } from "./report.ts";
import { amendConversation, type Draft, storeFacts } from "./store-job.ts";
import { jobView, PREVIEW } from "./views.ts";

/** A model or effort that the agent refused must not fail every later turn too. */
function takeBackRefusedOptions(step: Step, id: string): void {
  const accepted = step.journal.jobs.of(id).findLast(({ error }) => error?.code !== "agent.unsupported")?.settings;
  amendConversation(
    step,
    id,
    mapAgentOptions((name) => accepted?.[name] ?? null),
  );
}

/** Whoever cancels a turn may want the next to begin. */
function followUpsToHold({ actor, conversation }: LiveJob): string[] {
  const { status } = actor.snapshot.context.outcome!;
  if (status === "completed" || status === "cancelled") return [];
  return [...conversation.jobs]
    .filter((job) => job.settings.wasQueued && !job.actor.snapshot.context.ended)
    .map(({ id }) => id);
}

/** Stores a report under the driver's job, and sets it going. */
type CreateReport = (step: Step, draft: Draft, prompt: readonly ContentBlock[], endsAtOnce?: Outcome) => void;

/** Carries out what the job's chart decides. */
export class JobDriver {
  readonly #services: JobServices;
  readonly #job: LiveJob;
  readonly #inspection: Inspection | undefined;
  readonly #schema: JsonSchema | undefined;
  readonly #createReport: CreateReport;
  #applying: AbortController | undefined;

  constructor(services: JobServices, job: LiveJob, schema: JsonSchema | undefined, createReport: CreateReport) {
    this.#services = services;
    this.#job = job;
    this.#inspection = schema && schemaInspection(services, job.id, schema);
    this.#schema = schema;
    this.#createReport = createReport;
  }

  perform(step: Step, command: Exclude<JobCommand, ForInterpreter>): Operation<JobEvent> | void {
    const [services, job] = [this.#services, this.#job];
    const [{ journal }, { interpreter }, { id, conversation }] = [step, services, job];
    switch (command.type) {
      case "askConsent":
        return askConsent(step, services, job);
      case "askAboutCommands":
        return askAboutCommands(services, job);
      case "setUp":
        return startSetUp(step, services, job);
      case "seekVerdict":
        return services.verdicts.seek(step, job, this.#schema);
      case "stopVerdict":
        return job.verdict ? job.verdict.send({ type: "stop" }) : job.actor.send({ type: "interrupted" });
      case "openRecord":
        return openJobRecord(services, job);
      case "closeRecord":
        return closeJobRecord(services, job);
      case "apply":
        return applyAtEnd(services, job, (this.#applying = new AbortController()).signal);
      case "stopApply":
        return step.afterCommit(() => this.#applying?.abort(errorOf(APPLY_STOPPED)));
      case "giveUpRecord":
        return giveUpJobRecord(step, job);
      case "measureLimit":
        return measureLimit(job, interpreter.now());
      case "holdAbove":
      case "releaseAbove":
        return holdAbove(job, command.type === "holdAbove");
      case "tellOfLimitWait":
        return tellOfLimitWait(job, command.millis, interpreter.now());
      case "tellOfLongLimit":
        return tellOfLongLimit(job);
      case "handOver":
        return handOver(services, job);
      case "takeChild":
        return conversation.child.take(job);
      case "enqueue":
        return conversation.actor.send({
          type: "enqueue",
          job: id,
          mayWait: true,
          rejoins: job.actor.snapshot.context.rejoins,
        });
      case "announce":
        return this.#announce(step);
      case "measureQuiet": {
        const sinceDescendant = interpreter.elapsed() - job.lastDescendantAt;
        const quietFor = Math.min(conversation.child.busy?.quietFor() ?? 0, sinceDescendant);
        return job.actor.send({ type: "quiet", quietFor });
      }
      case "inspectTurn":
        return this.#inspectTurn();
      case "keepOutput":
        return journal.jobs.update(id, { output: command.output });
      case "takeFurtherTurn":
        job.prompt = command.further.prompt;
        beginCountingAnew(job);
        conversation.child.take(job);
        return job.notice(command.further.notice);
      case "abortTurn":
        return conversation.actor.send({ type: "abort", job: id, force: command.force });
      case "releaseChild":
        // Only the end of the agent's process stops its tasks, and that would take another job's turn with it.
        if (command.force && conversation.child.worksOutside(job)) this.#leaveOwnWork(step);
        return releaseChild(job, command.force);
      case "withdrawApprovals":
        for (const { actor } of [...job.approvals.values(), ...job.questions.values()])
          actor.send({ type: "withdraw" });
        return;
      case "stopDescendants":
        return stopDescendants(services, job);
      case "end":
        return this.#end(step, command.outcome);
      case "leaveConversation":
        return conversation.actor.send({ type: "jobEnded", job: id, held: followUpsToHold(job) });
      case "requestReport":
        return conversation.actor.send({ type: "owe", job: id });
      case "report":
        for (const result of command.results) journal.jobs.update(result, { collected: true });
        return this.#startReport(step, reportPrompt(services, command.results), { results: command.results });
      case "reportVerdict":
        job.notice(command.further.notice);
        return this.#startReport(step, command.further.prompt, { results: [] });
      case "followOwnTurn":
        return this.#startReport(step, OWN_TURN, { results: [], ownTurn: true });
      case "tellOfOwnWork":
        return conversation.child.instance?.ownWork.tellOfWait(job);
      case "leaveOwnWork":
        return this.#leaveOwnWork(step);
      case "failLate":
        // A report that is under way is stopped for the same reason, and has the last word already.
        if (job.below.values().some(({ row, actor }) => row.origin === "report" && !actor.snapshot.context.ended))
          return job.actor.send({ type: "descendantSettled", result: null });
        return this.#startReport(step, [], { results: [] }, command.outcome);
      case "settle":
        return this.#settle(step);
      case "refuse":
        throw new Error(`A job was delegated unchecked: ${command.failure.message}`);
    }
  }

  /** Whatever goes wrong in a job's own work fails that job, and with it only what lies below. */
  onFailure(step: Step, failure: Failure, command: JobCommand | undefined): JobEvent | void {
    const job = this.#job;
    // The chart counts on a report, which now has the last word without a turn.
    if (command?.type === "report") return this.#startReport(step, [], { results: command.results }, failed(failure));
    if (command?.type === "reportVerdict") return this.#startReport(step, [], { results: [] }, failed(failure));
    if (command?.type === "closeRecord") return { type: "recordClosed" };
    if (command?.type === "apply") return { type: "applyEnded" };
    if (command?.type === "failLate" || command?.type === "followOwnTurn")
      return { type: "descendantSettled", result: null };
    if (job.actor.snapshot.context.ended && command?.type !== "seekVerdict")
      return job.notice(`agentctl met an error: ${failure.message}`);
    return { type: "stop", outcome: failed(failure), force: true };
  }

  #inspectTurn(): Operation<JobEvent> | void {
    const job = this.#job;
    const outcome = job.actor.snapshot.context.outcome!;
    const further = isUsageLimit(outcome) ? turnAfterLimit(this.#services.journal, job) : turnForNotes(job);
    if (further) return job.actor.send({ type: "rejected", further });
    const completed = outcome.status === "completed";
    if (!this.#inspection || !completed) return job.actor.send({ type: "accepted" });
    return operation<JobEvent>(async (signal) => {
      const event = await this.#inspection!(signal);
      const isWholeReview = job.settings.reviews && !job.above && event.type === "accepted";
      return isWholeReview ? this.#services.verdicts.concludeReview(job, event.output!) : event;
    });
  }

  /** Every job has one `job_started`, even a job that never got its turn. */
  #announce(step: Step): void {
    const job = this.#job;
    const prompt = step.journal.jobs.takePrompt(job.id);
    const { agent, origin, parent } = job.row;
    const [{ cwd }, { results }] = [job.conversation, job.settings];
    if (prompt) job.emit({ type: "job_started", agent, origin, parent, cwd, prompt, results });
  }

  #end(step: Step, outcome: Outcome): void {
    const job = this.#job;
    this.#announce(step);
    if (escapesBudget(step.journal, job))
      job.notice(`${job.row.agent} reported neither tokens nor a cost in US dollars, so the budget cannot bind it.`);
    const { background } = job.conversation;
    job.emit({ type: "job_ended", ...outcome, ...(background.length > 0 && { background }) });
    if (outcome.error?.code === "agent.unsupported") takeBackRefusedOptions(step, job.conversation.id);
  }

  #leaveOwnWork(step: Step): void {
    const job = this.#job;
    const { id, child } = job.conversation;
    const leftRunning = child.instance?.ownWork.giveUp(job) ?? [];
    if (leftRunning.length === 0) return;
    storeFacts(step, job.id, { leftRunning });
    const fate =
      step.journal.file === IN_MEMORY
        ? "That ends with the program that supervises it."
        : `That runs on for as long as its agent does, and \`agentctl cancel ${id}\` stops it.`;
    job.notice(`No longer waits for: ${leftRunning.join("; ")}. ${fate}`);
  }

  #startReport(
    step: Step,
    prompt: readonly ContentBlock[],
    own: Pick<JobSpec, "results" | "ownTurn">,
    endsAtOnce?: Outcome,
  ): void {
    const job = this.#job;
    const { conversation, depth, owner } = job.row;
    const settings = {
      ...specBelow(job.settings),
      ...laterSandboxOf(step.journal, conversation, job.settings),
      ...own,
    };
    const draft = { conversation, depth, origin: "report", owner, idempotencyKey: null, settings } as const;
    this.#createReport(step, draft, prompt, endsAtOnce);
  }

  #settle(step: Step): void {
    const job = this.#job;
    const { journal, interpreter, notifier } = this.#services;
    const { above, conversation, settings } = job;
    const { context } = job.actor.snapshot;
    if (hasSpentAll(context) && !context.cut)
      job.notice(
        `The work was complete as it passed its budget, at ${fromNanos(BigInt(context.spent))} USD, so it is kept.`,
      );
    // The job may have been stopped before it had a child to tell.
    if (job.subagent) step.afterCommit(() => job.subagent?.cancel());
    if (settings.closeWhenSettled) conversation.actor.send({ type: "close" });
    if (above) {
      above.lastDescendantAt = interpreter.elapsed();
      const reportable = isReportable({ ...job.row, settings }, { ...above.row, settings: above.settings });
      above.actor.send({ type: "descendantSettled", result: reportable ? job.id : null });
    } else {
      // A plan tells of its own end.
      notifier.tell(step, job, () =>
        (workspaceAt(journal, conversation.id)?.settings.task ??
        journal.conversations.get(conversation.id)?.settings.plan)
          ? undefined
          : { type: "job_ended", job: jobView(this.#services, journal.jobs.get(job.id)!, PREVIEW) },
      );
    }
    if (settings.reviews) this.#services.verdicts.noteSettledReviewer(step, job);
    if (settings.parkWhenSettled && !settings.closeWhenSettled) park(this.#services, conversation.id);
  }
}
