import type { ForInterpreter } from "../../../machines/domain/command.ts";
import { type VerdictCommand, type VerdictEvent, verdictMachine } from "../../../machines/verdict.ts";
import type { JobServices } from "../jobs/job-services.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { storeFacts } from "../jobs/store-job.ts";
import { type Operation, operation } from "../runtime/actor.ts";
import type { Step } from "../runtime/step.ts";
import type { JsonSchema } from "../schema/types.ts";
import type { JudgedWork } from "../workspaces/workplaces.ts";
import { CheckRound } from "./check-round.ts";
import { earlierVerdictsOf } from "./earlier-verdicts.ts";
import { furtherTurnFor } from "./further-turn.ts";
import { broughtFrom, takeSentPatch } from "./pooled/sent-patch.ts";
import { noteAnswer, reviewOf, startReviewer } from "./review.ts";

/** Carries out what the verdict's chart decides, and tells the job's chart what has come of it. */
export function seekVerdict(step: Step, services: JobServices, job: LiveJob, schema: JsonSchema | undefined): void {
  const [{ interpreter, journal }, { check, review }] = [services, job.settings];
  if (review) noteAnswer(step, job);
  const earlier = earlierVerdictsOf(journal, job);
  const facts = () => journal.jobs.get(job.id)!.settings;
  const round = check && new CheckRound(services, job, earlier.checked);
  // The author of work from a pool is not here to mend it.
  const isBrought = broughtFrom(journal, job.conversation.id) !== undefined;
  const began = interpreter.elapsed();
  let [work, took] = [undefined as JudgedWork | undefined, 0];

  async function readWork(signal: AbortSignal): Promise<VerdictEvent> {
    if (isBrought) await takeSentPatch(services, job.conversation.id, job.tree.env ?? {}, signal);
    work = await (await services.workplaces()).readWork(job, earlier, signal);
    const { reviewed } = earlier;
    const isApproved =
      work !== undefined &&
      reviewed?.approved === true &&
      reviewed.snapshot === work.snapshot &&
      reviewed.agent === review?.agent;
    return {
      type: "read",
      checkedIn: work?.checkedIn ?? "here, with no record",
      hasFailed: round?.begin(work) ?? false,
      isApproved,
    };
  }

  function perform(command: Exclude<VerdictCommand, ForInterpreter>, current: Step): Operation<VerdictEvent> | void {
    switch (command.type) {
      case "readWork":
        return operation(readWork);
      case "checkBefore":
      case "checkWork":
      case "checkWithOldTests":
      case "askAboutTests":
        return operation(round![command.type].bind(round));
      case "agree":
        return round!.agree(current);
      case "keepApproval":
        return storeFacts(current, job.id, { reviewed: earlier.reviewed, lastSnapshot: work!.snapshot });
      case "startReviewer":
        return operation((signal) => startReviewer(services, job, work, earlier.reviewed, signal));
      case "cleanUp":
        if (work?.checkedIn !== "here") return job.verdict!.send({ type: "cleanedUp" });
        return operation<VerdictEvent>(async () => {
          await (await services.workplaces()).removeCopy(work!.copy.path);
          return { type: "cleanedUp" };
        });
      case "deliver": {
        const { failure } = job.verdict!.snapshot.context;
        job.verdict = undefined;
        if (command.ruling === "stopped") return job.actor.send({ type: "interrupted" });
        if (command.ruling === "accepted") return job.actor.send({ type: "accepted" });
        if (command.ruling === "review failed")
          storeFacts(current, job.id, {
            reviewed: { ...reviewOf(journal, job, earlier.reviewed), approved: false, failed: true },
          });
        const further = furtherTurnFor(journal, job, schema, {
          ...command,
          ruling: command.ruling,
          failure,
          ...round?.account,
        });
        return job.actor.send({ type: "rejected", further, took });
      }
    }
  }

  job.verdict = interpreter.spawn(verdictMachine, {
    input: {
      check: check && {
        roundsLeft: isBrought ? 0 : check.rounds - (facts().checked?.failures ?? 0) - 1,
        allowsTestChanges: check.allowTestChanges === true,
      },
      review: review && { roundsLeft: isBrought ? 0 : review.rounds - (facts().reviewed?.rounds ?? 0) - 1 },
      remaining: job.actor.snapshot.context.remaining,
    },
    parent: job.actor.scope,
    project(_, _now, before) {
      if (before?.matches("checking")) took = interpreter.elapsed() - began;
      job.noteProgress();
    },
    perform,
    onFailure(failure, command): VerdictEvent | void {
      if (command?.type === "cleanUp") return { type: "cleanedUp" };
      if (command?.type !== "deliver") return { type: "fault", failure };
      job.fail(failure);
    },
  });
}
