import type { Interruption, Refusal } from "./command.ts";
import type { FurtherTurn, FurtherTurnReason } from "./further-turns.ts";
import type { Limits } from "./limits.ts";
import type { Outcome } from "./outcome.ts";
import type { OwnWorkState } from "./own-work.ts";

export interface JobInput {
  readonly depth: number;
  readonly limits: Pick<Limits, "maxDepth" | "maxJobsPerTree" | "timeout" | "stallTimeout" | "backgroundWait">;
  /** In billionths of a US dollar, for the whole subtree. */
  readonly budget: number | null;
  readonly needsConsent: boolean;
  /** Each completed turn is reviewed, which may call for a further one. */
  readonly needsReview?: boolean;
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
    "outcome" | "started" | "ended" | "cut" | "cancelRequested" | "descendants" | "uncollected" | "spent" | "ownWork"
  >;
}

export interface JobContext extends JobInput {
  /** The first reason to end wins. */
  readonly outcome: Outcome | null;
  /** Why the job was stopped after its own turn had completed. */
  readonly abandonedFor: Outcome | null;
  /** How the job fails, once its turns are over, for a task that was killed with its agent. */
  readonly lostWork: Outcome | null;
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
  readonly furtherTurns: Readonly<Partial<Record<FurtherTurnReason, number>>>;
}

export type JobEvent =
  | { readonly type: "consent"; readonly given: boolean; readonly reason?: string }
  | { readonly type: "begin" | "rejoined" | "placed" | "conversationFree" | "shutdown" | "wake" | "cancelRequested" }
  /** `asking` is set if the reason is an approval of this very job. */
  | { readonly type: "hold" | "release"; readonly asking?: boolean }
  | { readonly type: "quiet"; readonly quietFor: number }
  | { readonly type: "delegate"; readonly jobsInTree: number }
  | { readonly type: "descendantSettled"; readonly result: string | null }
  | { readonly type: "collected"; readonly result: string }
  | { readonly type: "spent"; readonly nanos: number; readonly mayBeLast?: boolean }
  /** The request that passed the budget was not the last, or has had its time. */
  | { readonly type: "notLastRequest" }
  | { readonly type: "worksOn" | "waitsAgain" | "noteOwed" }
  | { readonly type: "ownWork"; readonly state: OwnWorkState }
  | { readonly type: "ownWorkLost"; readonly outcome: Outcome }
  | { readonly type: "turnEnded"; readonly outcome: Outcome }
  | { readonly type: "accepted"; readonly output?: { readonly value: unknown } }
  | { readonly type: "rejected"; readonly further: FurtherTurn }
  | { readonly type: "stop"; readonly outcome: Outcome; readonly force: boolean };

export type JobCommand =
  | { readonly type: "askConsent" | "enqueue" | "announce" | "measureQuiet" | "withdrawApprovals" | "review" }
  | { readonly type: "leaveConversation" | "stopDescendants" | "requestReport" | "settle" }
  | { readonly type: "followOwnTurn" | "tellOfOwnWork" | "leaveOwnWork" }
  | { readonly type: "abortTurn" | "releaseChild"; readonly force: boolean }
  | { readonly type: "end" | "failLate"; readonly outcome: Outcome }
  | { readonly type: "takeFurtherTurn"; readonly further: FurtherTurn }
  | { readonly type: "keepOutput"; readonly output: { readonly value: unknown } }
  | { readonly type: "report"; readonly results: readonly string[] }
  | Interruption<"review">
  | Refusal;
