import type { Interruption, InterruptionWait, Refusal } from "./command.ts";
import type { FurtherTurn, FurtherTurnReason } from "./further-turns.ts";
import type { Limits } from "./limits.ts";
import type { Outcome } from "./outcome.ts";
import type { OwnWorkState } from "./own-work.ts";

export interface JobInput {
  readonly depth: number;
  readonly limits: Pick<
    Limits,
    "maxDepth" | "maxJobsPerTree" | "timeout" | "maxTimeout" | "stallTimeout" | "backgroundWait"
  >;
  /** In billionths of a US dollar, for the whole subtree. */
  readonly budget: number | null;
  readonly needsConsent: boolean;
  /** Whoever asks for the job may run no command unasked, and its check or its set-up is one. */
  readonly needsApproval?: boolean;
  /** The job's directory is to be set up before the turn. */
  readonly setsUp?: boolean;
  /** What the job changes is recorded. */
  readonly records?: boolean;
  /** Its worktree is yet to be applied, if it completes. */
  readonly applies?: boolean;
  /** It has a check or a reviewer. With `onlyVerdict`, an earlier job has done the work. */
  readonly needsVerdict?: boolean;
  readonly onlyVerdict?: boolean;
  /** What the job does at its agent's usage limit, in place of failing. */
  readonly onLimit?: "wait" | "handOver";
  /** Each completed turn is inspected, which may call for a further one. */
  readonly needsInspection?: boolean;
  /** The work goes on when the supervisor stops, and the next supervisor takes it up. */
  readonly outlivesSupervisor?: boolean;
  /** An earlier supervisor sent the job off. */
  readonly rejoins?: boolean;
  /** The job goes to a pool, and no worker has begun it yet. */
  readonly unplaced?: boolean;
  /** The job gets no turn, and ends with this outcome. */
  readonly endsAtOnce?: Outcome;
  /** What the journal says of a job that an earlier supervisor left unsettled. */
  readonly restored?: Pick<
    JobContext,
    | "outcome"
    | "started"
    | "ended"
    | "cut"
    | "cancelRequested"
    | "descendants"
    | "uncollected"
    | "spent"
    | "ownWork"
    | "recordOpen"
    | "verdictOwed"
    | "deniedUnasked"
  >;
}

export interface JobContext extends JobInput {
  /** The first reason to end wins. */
  readonly outcome: Outcome | null;
  /** Why the job was stopped after its own turn had completed. */
  readonly abandonedFor: Outcome | null;
  /** How the job fails, once its turns are over, for a task that was killed with its agent. */
  readonly lostWork: Outcome | null;
  /** How it fails in place of completing, since a request in it or below it was denied for want of anyone to ask. */
  readonly deniedUnasked: Outcome | null;
  readonly started: boolean;
  /** The outcome is public. Until then, the job's agent may still be stopping. */
  readonly ended: boolean;
  /** The job's descendants have been told to stop, so it is owed no report. */
  readonly cut: boolean;
  readonly cancelRequested: boolean;
  readonly remaining: number;
  readonly tickingSince: number;
  readonly quietFor: number;
  /** Reasons for the clocks to stand still, in this job or below it. */
  readonly holds: number;
  /** The job's own pending approvals and questions. */
  readonly asking: number;
  /** Unsettled jobs directly below, reports included. */
  readonly descendants: number;
  readonly uncollected: readonly string[];
  readonly spent: number;
  /** The budget has been passed by what may have been a turn's last request, so the tree is not stopped yet. */
  readonly lastRequest: boolean;
  /** The agent shows signs of work, so its clock runs in spite of `holds`. */
  readonly worksOn: boolean;
  readonly ownWork: OwnWorkState;
  /** A report follows the turn that the agent is taking by itself. */
  readonly followsOwnTurn: boolean;
  /** The model has yet to hear why a request of this turn was denied, unless the turn itself has taken that in. */
  readonly owesNote: boolean;
  /** The files as they were before the turn are on record, and what became of them is not. */
  readonly recordOpen: boolean;
  /** No verdict has accepted the work yet. */
  readonly verdictOwed: boolean;
  /** The present stretch of the wait at a usage limit, and all such stretches together. */
  readonly limitWait: number;
  readonly waitedAtLimits: number;
  /** Another agent's job has taken the work over, and has the last word. */
  readonly handedOver: boolean;
  readonly furtherTurns: Readonly<Partial<Record<FurtherTurnReason, number>>>;
}

export type JobEvent =
  | { readonly type: "consent"; readonly given: boolean; readonly reason?: string }
  /** Without a `refusal`, the job's check and set-up may run. */
  | { readonly type: "commandsRuled"; readonly refusal?: Outcome }
  | { readonly type: "prepare" | "interrupted" | "recordClosed" | "applyEnded" }
  | { readonly type: "setUpEnded"; readonly failure?: Outcome }
  | { readonly type: "recordOpened"; readonly open: boolean }
  | { readonly type: "begin" | "rejoined" | "placed" | "conversationFree" | "shutdown" | "wake" | "cancelRequested" }
  /** `asking` is set if the reason is an approval of this very job. */
  | { readonly type: "hold" | "release"; readonly asking?: boolean }
  | { readonly type: "quiet"; readonly quietFor: number }
  | { readonly type: "delegate"; readonly jobsInTree: number; readonly as?: "successor" | "reviewer" }
  /** `resetsIn` is 0 if the limit's end is past or not known. */
  | { readonly type: "limitMeasured"; readonly resetsIn: number }
  | { readonly type: "notHandedOver" }
  | { readonly type: "descendantSettled"; readonly result: string | null }
  | { readonly type: "collected"; readonly result: string }
  | { readonly type: "spent"; readonly nanos: number; readonly mayBeLast?: boolean }
  /** The request that passed the budget was not the last, or has had its time. */
  | { readonly type: "notLastRequest" }
  | { readonly type: "worksOn" | "waitsAgain" | "noteOwed" }
  | { readonly type: "ownWork"; readonly state: OwnWorkState }
  | { readonly type: "ownWorkLost" | "deniedUnasked"; readonly outcome: Outcome }
  | { readonly type: "turnEnded"; readonly outcome: Outcome }
  /** `took` is how much of the job's time a verdict has used. */
  | { readonly type: "accepted"; readonly output?: { readonly value: unknown } }
  | { readonly type: "rejected"; readonly further: FurtherTurn; readonly took?: number }
  | { readonly type: "stop"; readonly outcome: Outcome; readonly force: boolean };

/** The commands whose work ends when the chart leaves the state that began it. */
export type JobOperation = "askAboutCommands" | "setUp" | "openRecord" | "inspectTurn" | "closeRecord" | "handOver";

export type JobCommand =
  | { readonly type: "askConsent" | "enqueue" | "announce" | "measureQuiet" | "withdrawApprovals" }
  | { readonly type: "leaveConversation" | "stopDescendants" | "requestReport" | "settle" }
  | { readonly type: "followOwnTurn" | "tellOfOwnWork" | "leaveOwnWork" }
  | {
      readonly type:
        | JobOperation
        | "takeChild"
        | "giveUpRecord"
        | "apply"
        | "stopApply"
        | "seekVerdict"
        | "stopVerdict";
    }
  | { readonly type: "measureLimit" | "holdAbove" | "releaseAbove" | "tellOfLongLimit" }
  | { readonly type: "tellOfLimitWait"; readonly millis: number }
  | { readonly type: "abortTurn" | "releaseChild"; readonly force: boolean }
  | { readonly type: "end" | "failLate"; readonly outcome: Outcome }
  | { readonly type: "takeFurtherTurn" | "reportVerdict"; readonly further: FurtherTurn }
  | { readonly type: "keepOutput"; readonly output: { readonly value: unknown } }
  | { readonly type: "report"; readonly results: readonly string[] }
  | Interruption<JobOperation>
  | InterruptionWait
  | Refusal;
