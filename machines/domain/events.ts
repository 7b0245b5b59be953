import type { Approval, ToolKind } from "./approval.ts";
import type { ContentBlock } from "./content.ts";
import type { Outcome } from "./outcome.ts";
import type { Question } from "./question.ts";
import type { ContextWindow, Usage } from "./usage.ts";

export interface ToolUpdate {
  readonly type: "tool";
  readonly toolCallId: string;
  readonly title: string;
  /** Words for a person, where the title says little. */
  readonly label?: string;
  readonly kind: ToolKind;
  readonly status: "pending" | "in_progress" | "completed" | "failed";
  /** ACP's `content`, `locations`, `rawInput` and `rawOutput`, each present when this update changed it. */
  readonly content?: readonly unknown[];
  readonly locations?: readonly unknown[];
  readonly rawInput?: unknown;
  readonly rawOutput?: unknown;
}

export interface TextUpdate {
  readonly type: "message" | "thought";
  readonly messageId: string;
  readonly text: string;
  /** The block itself, if it is more than plain text. */
  readonly content?: ContentBlock;
}

/** What an agent streams during a turn. */
export type Update =
  | TextUpdate
  | ToolUpdate
  | { readonly type: "plan"; readonly entries: readonly { readonly content: string; readonly status: string }[] }
  /** `waitingFor` holds until the agent's next output. `about` marks one that says where a change of the mode falls short. */
  | { readonly type: "notice"; readonly text: string; readonly waitingFor?: string; readonly about?: "mode" };

export type EventBody =
  | Update
  | {
      readonly type: "job_started";
      readonly agent: string;
      readonly origin: Origin;
      readonly parent: string | null;
      readonly cwd: string;
      readonly prompt: readonly ContentBlock[];
      /** In a report: the jobs whose results it hands over. */
      readonly results?: readonly string[];
    }
  | { readonly type: "approval_requested" | "approval_resolved"; readonly approval: Approval }
  | { readonly type: "question_asked" | "question_resolved"; readonly question: Question }
  | { readonly type: "usage"; readonly usage: Usage; readonly context?: ContextWindow }
  /** `background` has the jobs that its conversation has delegated and not yet collected, if there are any. */
  | ({ readonly type: "job_ended"; readonly background?: readonly string[] } & Outcome);

/** Who started a job: a caller outside any tree, an agent inside one, or agentctl to hand over results or to follow a turn that an agent took by itself. */
export type Origin = "user" | "agent" | "report";

export type Event = EventBody & {
  readonly seq: number;
  readonly at: string;
  readonly job: string;
  readonly conversation: string;
  readonly depth: number;
};
