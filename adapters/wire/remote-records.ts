import { z } from "zod";
import { APPROVAL_KINDS, TOOL_KINDS } from "../../machines/domain/approval.ts";
import type { ErrorCode } from "../../machines/domain/failure.ts";
import { FIELD_TYPES } from "../../machines/domain/question.ts";
import { SEVERITIES } from "../../machines/domain/verdict.ts";
import { JITLESS } from "./jitless.ts";

// As much of a host's records as we use. A host may be upgraded while it has a job of ours.
const text = z.string();
const id = text.regex(/^[\w.-]+$/);
const kind = z.enum(TOOL_KINDS).catch("other");
const tokens = z.number().min(0).nullable();
const cost = z.array(z.object({ amount: text.regex(/^\d+(\.\d+)?$/), currency: text })).nullable();

export const Total = z.object({
  inputTokens: tokens,
  outputTokens: tokens,
  cachedReadTokens: z.int().min(0).optional(),
  cachedWriteTokens: z.int().min(0).optional(),
  cost,
  estimated: z.literal(true).optional(),
});

export const Ending = z.object({
  status: z.enum(["completed", "failed", "declined", "timeout", "cancelled", "interrupted"]).catch("failed"),
  stopReason: text.nullable(),
  error: z.object({ code: text.transform((code) => code as ErrorCode), message: text }).optional(),
});

const flag = z.boolean().optional();
const Finding = z.object({ severity: z.enum(SEVERITIES), path: text.optional(), line: z.int().optional(), text });

/** What a job has done in its directory. */
export const Work = z.object({
  check: z
    .object({
      command: text,
      passed: z.boolean(),
      rounds: z.int(),
      output: text,
      before: z.enum(["passed", "failed"]).optional(),
      changedTests: z.array(text).readonly().optional(),
      weakened: flag,
      flaky: flag,
      outdated: flag,
    })
    .optional(),
  review: z
    .object({
      agent: text,
      approved: z.boolean(),
      rounds: z.int(),
      findings: z.array(Finding).readonly(),
      failed: flag,
      outdated: flag,
    })
    .optional(),
  changes: z.object({ files: z.int(), added: z.int(), removed: z.int() }).optional(),
});
export type Work = z.output<typeof Work>;

const Job = z.object({
  ...Work.shape,
  id,
  conversation: id,
  depth: z.int(),
  settled: z.boolean(),
  output: z.unknown().optional(),
  outcome: Ending.extend({ stopReason: text.optional() }).nullish(),
  usage: z.object({ total: Total }),
});
export type Job = z.output<typeof Job>;

const Approval = z.object({
  id,
  kind: z.enum(APPROVAL_KINDS).catch("other"),
  summary: text,
  command: text.nullable(),
  paths: z.array(text),
  host: text.optional(),
  cwd: text,
  input: z.unknown(),
  content: z.array(z.unknown()),
  answer: text.nullable(),
  answeredBy: text.nullable(),
});
export type Approval = z.output<typeof Approval>;

export const FieldValue = z.union([text, z.number(), z.boolean(), z.array(text).readonly()]);

const Field = z.object({
  name: text,
  title: text,
  description: text.optional(),
  type: z.enum(FIELD_TYPES),
  required: z.boolean(),
  options: z.array(z.object({ value: text, title: text, description: text.optional() })).optional(),
  open: flag,
  min: z.number().optional(),
  max: z.number().optional(),
  pattern: text.optional(),
  format: text.optional(),
  default: FieldValue.optional(),
});

const AskedForm = z.object({ id, text, fields: z.array(Field), state: text });
export type AskedForm = z.output<typeof AskedForm>;

const Stamp = z.object({ seq: z.int(), job: id, conversation: id, depth: z.int() });
const block = z.looseObject({ type: text });
const list = z.array(z.unknown()).optional();

const Event = z.discriminatedUnion("type", [
  Stamp.extend({ type: z.enum(["message", "thought"]), messageId: text, text, content: block.optional() }),
  Stamp.extend({
    type: z.literal("tool"),
    toolCallId: text,
    title: text,
    kind,
    status: z.enum(["pending", "in_progress", "completed", "failed"]),
    content: list,
    locations: list,
    rawInput: z.unknown().optional(),
    rawOutput: z.unknown().optional(),
  }),
  Stamp.extend({ type: z.literal("plan"), entries: z.array(z.object({ content: text, status: text })) }),
  Stamp.extend({ type: z.literal("notice"), text }),
  Stamp.extend({ type: z.enum(["job_started", "job_ended", "usage"]), status: text.optional() }),
  Stamp.extend({ type: z.enum(["approval_requested", "approval_resolved"]), approval: Approval }),
  Stamp.extend({ type: z.enum(["question_asked", "question_resolved"]), question: AskedForm }),
]);
export type Event = z.output<typeof Event>;

function reader<Value>(schema: z.ZodType<Value>): (value: unknown) => Value {
  return (value) => {
    const { data, error } = schema.safeParse(value, JITLESS);
    if (error) throw new Error("its answer is not agentctl's");
    return data;
  };
}

export const readHealth = reader(z.object({ version: text }));
export const readJob = reader(Job);
export const readJobs = reader(z.object({ jobs: z.array(Job) }));
export const readApprovals = reader(z.object({ approvals: z.array(Approval) }));
export const readEvent = (value: unknown): Event[] => [Event.safeParse(value).data ?? []].flat();
