// The charts may import nothing, so the types that they share with results get their shapes here.
// The compiler holds each shape to its type.
import {
  type Answer,
  type Approval,
  APPROVAL_KINDS,
  APPROVE_MODES,
  type Denial,
  TOOL_KINDS,
} from "../../machines/domain/approval.ts";
import type { ContentBlock, Offer } from "../../machines/domain/content.ts";
import type { Event, Origin } from "../../machines/domain/events.ts";
import type { ErrorCode, Failure } from "../../machines/domain/failure.ts";
import type { Money, Price } from "../../machines/domain/money.ts";
import type { EndStatus, JobStatus, Outcome } from "../../machines/domain/outcome.ts";
import { type Field, FIELD_TYPES, type Question, type Value } from "../../machines/domain/question.ts";
import type { RuleState, RuleStep } from "../../machines/domain/rule-state.ts";
import type { Usage } from "../../machines/domain/usage.ts";
import { type CheckResult, type ReviewResult, SEVERITIES } from "../../machines/domain/verdict.ts";
import {
  type Applied,
  type ChangedFile,
  type ChangeSize,
  FILE_STATUSES,
  type InCheckout,
} from "../../machines/domain/work.ts";
import {
  anything,
  both,
  count,
  dictionary,
  flag,
  list,
  nullable,
  oneOf,
  optional,
  record,
  type Shape,
  text,
  time,
} from "./shape.ts";

const END_STATUSES = ["completed", "failed", "declined", "timeout", "cancelled", "interrupted"] as const;

export const approveMode = oneOf(APPROVE_MODES);
export const toolKind = oneOf(TOOL_KINDS);
export const answer: Shape<Answer> = oneOf(["allow", "deny"]);
export const origin: Shape<Origin> = oneOf(["user", "agent", "report"]);
export const jobStatus: Shape<JobStatus> = oneOf(["queued", "running", "awaiting_approval", ...END_STATUSES]);
export const ruleState: Shape<RuleState> = oneOf(["observing", "ready", "adopted", "rejected", "rolled_back"]);

/** Later versions add codes, so the schema names none. */
export const failure: Shape<Failure> = record({
  code: text as Shape<ErrorCode>,
  message: text,
  resetsAt: optional(time),
});

export const outcome: Shape<Outcome> = record({
  status: oneOf<EndStatus>(END_STATUSES),
  stopReason: optional(text),
  error: optional(failure),
});

export const money: Shape<Money> = record({ amount: text, currency: text });
export const price: Shape<Price> = both(money, record({ per: oneOf(["job", "mtok"]) }));
export const usage: Shape<Usage> = record({
  inputTokens: nullable(count),
  outputTokens: nullable(count),
  cachedReadTokens: optional(count),
  cachedWriteTokens: optional(count),
  cost: nullable(list(money)),
  estimated: optional(flag as Shape<true>),
});

export const contentBlock: Shape<ContentBlock> = record({ type: text, text: optional(text) });

export const offer: Shape<Offer> = record({
  models: list(record({ value: text, name: text })),
  model: nullable(text),
  commands: list(record({ name: text, description: text, input: optional(nullable(record({ hint: text }))) })),
  content: nullable(list(text)),
});

export const approvalKind: Shape<Approval["kind"]> = oneOf(APPROVAL_KINDS);
export const approvalAnswer: Shape<Approval["answer"]> = nullable(oneOf(["allow", "deny", "withdrawn"]));
export const approval: Shape<Approval> = record({
  id: text,
  job: text,
  conversation: text,
  depth: count,
  kind: approvalKind,
  summary: text,
  tool: optional(text),
  risk: optional(text),
  toolCallId: optional(text),
  command: nullable(text),
  paths: list(text),
  besides: optional(list(text)),
  host: optional(text),
  input: anything,
  content: list(anything),
  cwd: text,
  createdAt: time,
  expiresAt: optional(time),
  always: optional(text),
  granted: optional(flag),
  reason: optional(text),
  answer: approvalAnswer,
  answeredBy: nullable(text),
} satisfies Record<keyof Approval, unknown>);

export const denial: Shape<Denial> = record({ summary: text, by: text, reason: optional(text) });

const number: Shape<number> = { schema: { type: "number" } };
const value = anything as Shape<Value>;
const field: Shape<Field> = record({
  name: text,
  title: text,
  description: optional(text),
  type: oneOf(FIELD_TYPES),
  required: flag,
  options: optional(list(record({ value: text, title: text, description: optional(text) }))),
  open: optional(flag),
  min: optional(number),
  max: optional(number),
  pattern: optional(text),
  format: optional(text),
  default: optional(value),
} satisfies Record<keyof Field, unknown>);

export const question: Shape<Question> = record({
  id: text,
  job: text,
  conversation: text,
  depth: count,
  text,
  fields: list(field),
  state: oneOf(["pending", "answered", "declined", "withdrawn"]),
  answer: nullable(dictionary(value)),
  answeredBy: nullable(text),
  createdAt: time,
  expiresAt: time,
});

export const ruleStep: Shape<RuleStep> = record({
  at: time,
  step: oneOf(["scan", "adopt", "reject", "reopen", "rollback"]),
  state: ruleState,
  version: count,
  detail: nullable(text),
});

/** Only what every event has. The rest depends on its `type`. */
export const event = record({
  seq: count,
  at: time,
  job: text,
  conversation: text,
  depth: count,
  type: text,
}) as Shape<Event>;

export const changeSize: Shape<ChangeSize> = record({ files: count, added: count, removed: count });
export const changedFile: Shape<ChangedFile> = record({
  path: text,
  status: oneOf(FILE_STATUSES),
  added: count,
  removed: count,
  binary: optional(flag),
  from: optional(text),
});
/** `marked` are the files that now have conflict markers. */
export const applied: Shape<Applied> = record({
  conversation: text,
  directory: text,
  files: list(changedFile),
  notes: list(text),
  marked: list(text),
});

export const inCheckout: Shape<InCheckout> = record({
  applied: count,
  takenOut: count,
  pending: count,
  outdated: optional(count),
  marked: optional(list(text)),
});

export const checkResult: Shape<CheckResult> = record({
  command: text,
  passed: flag,
  rounds: count,
  output: text,
  outputFile: optional(text),
  before: optional(oneOf(["passed", "failed"])),
  changedTests: optional(list(text)),
  weakened: optional(flag),
  flaky: optional(flag),
  outdated: optional(flag),
});

export const reviewResult: Shape<ReviewResult> = record({
  agent: text,
  approved: flag,
  rounds: count,
  findings: list(record({ severity: oneOf(SEVERITIES), path: optional(text), line: optional(count), text })),
  failed: optional(flag),
  outdated: optional(flag),
});
