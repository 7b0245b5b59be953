import type { Refusal } from "./command.ts";
import type { Limits } from "./limits.ts";
import type { Outcome } from "./outcome.ts";

export interface JobInput {
  readonly depth: number;
  readonly limits: Pick<Limits, "maxDepth" | "maxJobsPerTree" | "timeout" | "stallTimeout">;
  /** In billionths of a US dollar, for the whole subtree. */
  readonly budget: number | null;
  readonly needsConsent: boolean;
  /** Its work runs elsewhere, and outlives the supervisor. `rejoins` is for one that an earlier supervisor sent off. */
  readonly durable?: "starts" | "rejoins";
  /** It goes to a pool, and no worker has begun it yet. */
  readonly unplaced?: boolean;
  /** Ends it before it begins. */
  readonly endsAtOnce?: Outcome;
  /** What the journal says of a job that an earlier supervisor left unsettled. */
  readonly restored?: Pick<JobContext, "outcome" | "descendants" | "uncollected" | "spent"> & { readonly cut: boolean };
}

export interface JobContext extends JobInput {
  /** The first reason to end wins. */
  readonly outcome: Outcome | null;
  /** Why it was stopped after its own turn had completed. */
  readonly abandonedFor: Outcome | null;
  readonly remaining: number;
  readonly tickingSince: number;
  readonly quietFor: number;
  /** Approvals that wait, in this job or below it. */
  readonly holds: number;
  /** Unsettled jobs directly below, reports included. */
  readonly descendants: number;
  readonly uncollected: readonly string[];
  readonly spent: number;
  readonly repaired: boolean;
}

export type JobEvent =
  | { readonly type: "consent"; readonly given: boolean }
  | { readonly type: "begin" | "rejoined" | "placed" | "hold" | "release" | "conversationFree" | "shutdown" | "wake" }
  | { readonly type: "quiet"; readonly quietFor: number }
  | { readonly type: "delegate"; readonly jobsInTree: number }
  | { readonly type: "descendantSettled"; readonly result: string | null }
  | { readonly type: "collected"; readonly result: string }
  | { readonly type: "spent"; readonly nanos: number }
  /** `flaw` is why a completed turn's reply does not fit the job's schema. */
  | { readonly type: "turnEnded"; readonly outcome: Outcome; readonly flaw?: string }
  | { readonly type: "stop"; readonly outcome: Outcome; readonly force: boolean };

export type JobCommand =
  | { readonly type: "askConsent" | "enqueue" | "announce" | "markStarted" | "measureQuiet" | "withdrawApprovals" }
  | { readonly type: "stopDescendants" | "requestReport" | "settle" }
  | { readonly type: "abortTurn" | "releaseChild"; readonly force: boolean }
  | { readonly type: "end" | "failLate"; readonly outcome: Outcome }
  | { readonly type: "repair"; readonly flaw: string }
  | { readonly type: "report"; readonly results: readonly string[] }
  | Refusal;
