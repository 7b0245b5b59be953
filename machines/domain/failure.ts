/** Codes read `area.cause`. Later versions add more, so a program should expect ones that it does not know. */
export type ErrorCode =
  | "access.denied"
  | "agent.auth_required"
  | "agent.exited"
  | "agent.failed"
  | "agent.not_installed"
  | "agent.overloaded"
  | "agent.quota"
  | "agent.refused"
  | "agent.start_timeout"
  | "agent.stopped_early"
  | "agent.unknown"
  | "agent.unsupported"
  | "approval.denied"
  | "approval.not_pending"
  | "approval.unknown"
  | "batch.incomplete"
  | "changes.conflict"
  | "changes.moved"
  | "changes.unsure"
  | "check.failed"
  | "config.invalid"
  | "conversation.attached"
  | "conversation.busy"
  | "conversation.closed"
  | "conversation.lost"
  | "conversation.unknown"
  | "cost.unconfirmed"
  | "daemon.locked"
  | "daemon.lost"
  | "daemon.not_managed"
  | "daemon.silent"
  | "daemon.unreachable"
  | "daemon.version"
  | "hook.failed"
  | "internal.error"
  | "job.held"
  | "job.interrupted"
  | "job.stalled"
  | "job.timeout"
  | "job.unknown"
  | "job.unsettled"
  | "journal.damaged"
  | "journal.too_new"
  | "journal.unwritable"
  | "limit.budget"
  | "limit.children"
  | "limit.depth"
  | "limit.jobs"
  | "limit.size"
  | "operation.cancelled"
  | "plan.incomplete"
  | "plan.invalid"
  | "plan.unknown"
  | "publish.failed"
  | "question.unknown"
  | "receipt.invalid"
  | "remote.unreachable"
  | "repo.failed"
  | "review.failed"
  | "review.rejected"
  | "rule.not_applicable"
  | "rule.unknown"
  | "sandbox.lifted"
  | "sandbox.unavailable"
  | "schema.mismatch"
  | "task.unchanged"
  | "token.unknown"
  | "usage.invalid"
  | "web.unavailable"
  | "worktree.failed";

/** An error as plain data. The message names the cause and the way out. */
export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  /** For `agent.quota`: when the limit is lifted, in ISO 8601, if the agent has said. */
  readonly resetsAt?: string;
}

/** What every refusal throws. */
export class AgentctlError extends Error implements Failure {
  override readonly name = "AgentctlError";
  /** For Effect's `catchTag`. */
  readonly _tag = "AgentctlError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function failureOf(error: unknown): Failure {
  return { code: error instanceof AgentctlError ? error.code : "internal.error", message: messageOf(error) };
}

/** Anything else that is thrown is a defect, and becomes `internal.error`. */
export function asAgentctlError(error: unknown): AgentctlError {
  return error instanceof AgentctlError
    ? error
    : new AgentctlError("internal.error", messageOf(error), { cause: error });
}

export function errorOf({ code, message }: Failure): AgentctlError {
  return new AgentctlError(code, message);
}
