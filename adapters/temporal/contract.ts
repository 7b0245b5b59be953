import { gunzipSync, gzipSync } from "node:zlib";
import { z } from "zod";
import { Ending, FieldValue, Total, Work } from "../wire/remote-records.ts";

// What a submitter and a worker tell each other. A worker takes only the orders of its own version.

export const queuesOf = (pool: string) => ({
  /** Every worker serves it, even one that is full or draining. */
  workflows: `agentctl/${pool}`,
  jobs: `agentctl/${pool}/jobs`,
  own: (worker: string): string => `agentctl/${pool}/workers/${worker}`,
});

const text = z.string();

export const Order = z.object({
  /** The submitter's job. */
  key: text,
  agent: text,
  /** The worker's, for a follow-up. */
  conversation: text.optional(),
  workplace: z.object({ cwd: text, repo: text, ref: text, task: text }).partial(),
  /** The worker's core checks these as it would any caller's. */
  turn: z
    .object({
      prompt: z.unknown(),
      approve: z.unknown(),
      model: z.unknown(),
      effort: z.unknown(),
      timeout: z.unknown(),
      budget: z.unknown(),
      schema: z.unknown(),
      maxDepth: z.unknown(),
      callerDepth: z.unknown(),
      confirmCost: z.unknown(),
      close: z.unknown(),
      check: z.unknown(),
      rounds: z.unknown(),
      protect: z.unknown(),
      allowTestChanges: z.unknown(),
      review: z.unknown(),
      reviewRounds: z.unknown(),
      sandbox: z.unknown(),
    })
    .partial(),
});
export type Order = z.output<typeof Order>;

/** How an order travels. This never changes, so that every worker can tell whether the order is of its version. */
export const Envelope = z.object({ version: text, order: z.unknown() });
export type Envelope = z.output<typeof Envelope>;

/** A stretch of a tree's events: all whose `seq` is above `after`, up to and with `until`. */
export const Stretch = z.object({ after: z.int(), until: z.int(), events: z.array(z.unknown()) });
export type Stretch = z.output<typeof Stretch>;

/**
 * The details of a heartbeat. Temporal keeps only the latest, outside the history, and hands it to the next attempt.
 * So any report at all is the mark that the prompt may have begun, and a worker sends no prompt before one is stored.
 */
export const Report = Stretch.extend({
  worker: text,
  attempt: z.int(),
  job: z.object({ id: text, conversation: text, depth: z.int() }).optional(),
  usage: Total.optional(),
});
export type Report = z.output<typeof Report>;

/** What must outlast the worker. */
export const Deliverables = Work.extend({
  messages: z.array(z.object({ messageId: text, text })),
  output: z.unknown().optional(),
  patch: z.object({ base: text, patch: text }).optional(),
});
export type Deliverables = z.output<typeof Deliverables>;

export const Result = z.object({
  outcome: Ending,
  report: Report.optional(),
  /** Packed. Null if they are too large, and must be asked for. */
  belongings: text.nullish(),
});
export type Result = z.output<typeof Result>;

/** For one worker, outside any job. */
export const Question = z.discriminatedUnion("type", [
  z.object({ type: z.literal("answer"), approval: text, answer: z.enum(["allow", "deny"]), reason: text.optional() }),
  z.object({ type: z.literal("reply"), question: text, values: z.record(text, FieldValue).nullable(), by: text }),
  z.object({ type: z.literal("events"), job: text, after: z.int(), until: z.int() }),
  z.object({ type: z.literal("belongings"), job: text }),
]);
export type Question = z.output<typeof Question>;

/** The packed reply to a question comes in parts, since Temporal takes no payload above 2 MB. */
export const Call = z.object({ question: Question, offset: z.int() });
export type Call = z.output<typeof Call>;
export const Part = z.object({ text, more: z.boolean() });
export type Part = z.output<typeof Part>;
export const PART_LENGTH = 1 << 20;

const MAX_UNPACKED = 256 << 20;

export const pack = (value: unknown): string => gzipSync(JSON.stringify(value)).toString("base64");
export const unpack = (packed: string): unknown =>
  JSON.parse(gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: MAX_UNPACKED }).toString());
