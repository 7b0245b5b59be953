import { assign, setup } from "xstate";
import { commandOf, type Stamped } from "../domain/command.ts";
import type { Failure } from "../domain/failure.ts";
import type { JobCommand, JobContext, JobEvent, JobInput, JobOperation } from "../domain/job-contract.ts";
import * as endings from "../domain/job-endings.ts";
import { SHORT_WAITS } from "../domain/own-work.ts";
import { RECORDING_LIMIT } from "../domain/work.ts";

export const hasSpentAll = ({ budget, spent }: JobContext): boolean => budget !== null && spent > budget;

/** The agent runs something for this job that only the end of its process is sure to stop. */
export const runsOwnWork = ({ ownWork }: JobContext): boolean => ownWork === "tasks" || ownWork === "turn";

export const overBudget = ({ spent, budget }: JobContext) => endings.overBudget(spent, budget ?? 0);

export const hasNothingOpen = ({ descendants, uncollected, ownWork }: JobContext): boolean =>
  descendants === 0 && uncollected.length === 0 && ownWork === "none";

/** What the job has set in motion, and its verdict, are still seen through. */
export const failsForDenial = (context: JobContext): boolean =>
  context.deniedUnasked !== null &&
  context.outcome!.status === "completed" &&
  hasNothingOpen(context) &&
  !context.verdictOwed;

/** `asleep`: only a caller or the next supervisor can move it on. `finishing`: a shutdown waits for it. */
type JobTag = "asleep" | "finishing";

export const chart = setup({
  types: {} as { context: JobContext; input: JobInput; events: Stamped<JobEvent>; tags: JobTag },
  actions: {
    command: commandOf<JobCommand>(),
    noteOwnWork: assign(({ context, event }) => {
      const ownWork = event.type === "ownWork" ? event.state : "none";
      return { ownWork, followsOwnTurn: context.followsOwnTurn && ownWork === "turn" };
    }),
  },
  guards: {
    overBudget: ({ context }) => hasSpentAll(context) && !context.lastRequest,
    verdictDue: ({ context }) => context.verdictOwed && hasNothingOpen(context) && context.lostWork === null,
    held: ({ context }) => context.holds > 0 && !context.worksOn,
    runsOwnWork: ({ context }) => runsOwnWork(context),
  },
  delays: {
    timeout: ({ context }) => context.remaining,
    stallTimeout: ({ context }) => context.limits.stallTimeout - context.quietFor,
    backgroundWait: ({ context }) => context.limits.backgroundWait,
    setUpTimeout: ({ context }) => context.limits.timeout,
    recordingLimit: RECORDING_LIMIT,
    limitWait: ({ context }) => context.limitWait,
    ...SHORT_WAITS,
  },
});

export const order = <Type extends JobCommand["type"]>(type: Type) => ({ type: "command", params: { type } }) as const;

export const interrupt = (operation: JobOperation) =>
  ({ type: "command", params: { type: "interrupt", operation } }) as const;

export const startClock = chart.assign({ tickingSince: ({ event }) => event.at, quietFor: 0 });
export const stopClock = chart.assign({
  remaining: ({ context, event }) => context.remaining - (event.at - context.tickingSince),
});

function limitOnDelegating(context: JobContext, event: JobEvent): Failure | undefined {
  const { depth, limits, lastRequest } = context;
  if (hasSpentAll(context) && !lastRequest) return overBudget(context).error;
  const isReviewer = event.type === "delegate" && event.as === "reviewer";
  if (depth >= limits.maxDepth && !isReviewer) return endings.tooDeep(limits.maxDepth);
  const full = event.type === "delegate" && event.jobsInTree >= limits.maxJobsPerTree;
  return full ? endings.tooManyJobs(limits.maxJobsPerTree) : undefined;
}

export const delegate = chart.createStateConfig({
  on: {
    delegate: [
      {
        guard: ({ context, event }) => limitOnDelegating(context, event) !== undefined,
        actions: {
          type: "command",
          params: ({ context, event }) => ({ type: "refuse", failure: limitOnDelegating(context, event)! }),
        },
      },
      { actions: assign({ descendants: ({ context }) => context.descendants + 1 }) },
    ],
  },
}).on;
