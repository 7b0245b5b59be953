import type { Update } from "../../machines/domain/events.ts";
import type { OwnTask } from "../../machines/domain/own-work.ts";
import type { Tokens } from "../../machines/domain/usage.ts";
import type { FailureFacts } from "./failures.ts";

/** What an agent tells in its vendor's own way, beyond its protocol. A preset reads these for the adapter. */
export type Signal = (
  | { readonly type: "tasks"; readonly tasks: readonly OwnTask[] }
  /** Whether the agent is at work, with a prompt or without. */
  | { readonly type: "active"; readonly active: boolean }
  /** A request to the model has ended. `rough` figures give way to those that end the turn. */
  | { readonly type: "request"; readonly model?: string; readonly tokens: Tokens; readonly rough?: boolean }
  | { readonly type: "retry"; readonly reason: string; readonly attempt: string }
  /** Why the turn would have failed, should it fail. */
  | { readonly type: "facts"; readonly facts: FailureFacts }
  /** The turn has failed, whatever its end says. Without `words`, the text that follows is the error. */
  | { readonly type: "failed"; readonly words?: string }
) & {
  /** The subagent's, if it is about one. */
  readonly session?: string;
};

export function retryNotice({ reason, attempt }: Extract<Signal, { type: "retry" }>): Update {
  const detail = `${reason}; ${attempt}`;
  return { type: "notice", text: `Its model has not answered (${detail}).`, waitingFor: `its model (${detail})` };
}
