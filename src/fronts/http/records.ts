import { z } from "zod";
import { APPROVE_MODES, type Approval as ApprovalRecord, TOOL_KINDS } from "../../../machines/domain/approval.ts";
import type * as records from "../../api/records.ts";

// What the routes answer with, for the OpenAPI document. The compiler holds each to the record that it describes.
const shapeOf =
  <Record>() =>
  <Shape extends { [Field in keyof Required<Record>]: z.ZodType }>(shape: Shape) =>
    z.looseObject(shape);

const [text, count, flag, time] = [z.string(), z.int(), z.boolean(), z.iso.datetime()];
const answer = z.enum(["allow", "deny"]);
const worktree = z.object({ path: text, branch: text }).nullable();
const status = z.enum([
  "queued",
  "running",
  "awaiting_approval",
  "completed",
  "failed",
  "declined",
  "timeout",
  "cancelled",
  "interrupted",
]);
const Money = z.object({ amount: text, currency: text });
const Usage = z.object({
  inputTokens: count.nullable(),
  outputTokens: count.nullable(),
  cost: z.array(Money).nullable(),
});

export const Failure = z.object({ code: text, message: text });

export const Job = shapeOf<records.Job>()({
  id: text,
  conversation: text,
  agent: text,
  parent: text.nullable(),
  depth: count,
  turn: count,
  origin: z.enum(["user", "agent", "report"]),
  status,
  stopReason: text.nullable(),
  settled: flag,
  outcome: z.object({ job: text, status, stopReason: text.optional(), error: Failure.optional() }).nullable(),
  reply: text,
  truncated: flag,
  output: z.unknown().optional(),
  worktree,
  reports: z.array(z.looseObject({ id: text })).describe("Jobs"),
  denied: count,
  usage: z.object({ own: Usage, total: Usage, unpriced: count }),
  cost: z
    .object({
      price: Money.extend({ per: text }),
      confirmed: Money.nullable(),
      confirmedBy: text.nullable(),
      charged: Money.nullable(),
    })
    .optional(),
  remote: z
    .object({ url: text, job: text.nullable(), unreachable: text.nullable(), worker: text.optional() })
    .optional(),
  now: z.object({ activity: text.nullable(), waitingFor: text.nullable(), since: time }).nullable(),
  error: Failure.optional(),
  createdAt: time,
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  cancelledAt: time.nullable(),
});

export const Conversation = shapeOf<records.Conversation>()({
  id: text,
  agent: text,
  parent: text.nullable(),
  title: text,
  cwd: text,
  model: text.nullable(),
  effort: text.nullable(),
  approve: z.enum(APPROVE_MODES),
  state: z.enum(["idle", "busy", "lost", "closed"]),
  pid: count.nullable(),
  worktree,
  turns: count,
  attached: flag,
  working: flag,
  backgroundJobs: count,
  createdAt: time,
  updatedAt: time,
});

export const Approval = shapeOf<ApprovalRecord>()({
  id: text,
  job: text,
  conversation: text,
  depth: count,
  kind: z.enum([...TOOL_KINDS, "launch"]),
  summary: text,
  tool: text.optional(),
  risk: text.optional(),
  toolCallId: text.optional(),
  command: text.nullable(),
  paths: z.array(text),
  input: z.unknown(),
  content: z.array(z.unknown()),
  cwd: text,
  createdAt: time,
  answer: z.enum(["allow", "deny", "withdrawn"]).nullable(),
  answeredBy: text.nullable(),
});

export const Rule = shapeOf<records.LearnedRule>()({
  id: text,
  project: text,
  kind: z.enum(TOOL_KINDS),
  name: text,
  state: z.enum(["observing", "ready", "adopted", "rejected", "rolled_back"]),
  action: answer,
  matches: z.array(text),
  evidence: z.object({ allowed: count, denied: count, conversations: count }),
  lacking: text.nullable(),
  version: count,
  versions: z.array(z.object({ action: answer, matches: z.array(text) })),
  file: text.nullable(),
  audit: z.array(z.object({ at: time, step: text, state: text, version: count, detail: text.nullable() })),
});

export const Event = z.looseObject({
  seq: count,
  at: time,
  job: text,
  conversation: text,
  depth: count,
  type: text,
  ref: text.optional(),
});
export const Agent = z.looseObject({ name: text, protocol: text, installed: flag, useFor: text.nullable() });
export const Found = shapeOf<records.Found>()({
  job: text,
  conversation: text,
  agent: text,
  status,
  createdAt: time,
  in: text,
  excerpt: text,
});
export const Spending = shapeOf<records.Spending>()({ agent: text, jobs: count, unpriced: count, usage: Usage });
export const Removed = shapeOf<records.Removed>()({ conversations: z.array(text), jobs: count, kept: z.array(text) });
