import { z } from "zod";

export const PROTOCOL_VERSION = 3;

const request = { request_id: z.string() };
const call = { ...request, call_id: z.string(), name: z.string() };
const Origin = z.object({ jobs: z.array(z.string()).default([]), retry_seconds: z.number().nullish() }).nullish();
const tokens = z.int().min(0).nullish();

/** What we read of SCV's events. `output` is left out on purpose: a tool's output is never shown or stored. */
export const ScvEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("initialized"), ...request, protocol_version: z.number() }),
  z.object({ type: z.literal("session.started"), ...request, session_id: z.string() }),
  z.object({
    type: z.literal("error"),
    request_id: z.string().nullish(),
    code: z.string(),
    message: z.string(),
    fatal: z.boolean(),
  }),
  z.object({
    type: z.literal("queue.enqueued"),
    ...request,
    entry: z.object({ queue_id: z.string(), revision: z.number() }),
  }),
  z.object({ type: z.literal("queue.removed"), ...request, queue_id: z.string() }),
  z.object({ type: z.literal("turn.started"), ...request, turn_id: z.string(), origin: Origin }),
  z.object({ type: z.enum(["assistant.delta", "assistant.completed"]), ...request, content: z.string() }),
  z.object({ type: z.literal("tool.proposed"), ...call, arguments: z.unknown().optional() }),
  z.object({ type: z.literal("tool.started"), ...call }),
  z.object({ type: z.literal("tool.progress"), ...request, call_id: z.string(), text: z.string() }),
  z.object({
    type: z.literal("tool.completed"),
    ...call,
    success: z.boolean(),
    jobs: z.array(z.object({ job: z.string(), status: z.string(), task: z.string().nullish() })).default([]),
  }),
  z.object({
    type: z.literal("approval.requested"),
    ...call,
    approval_id: z.string(),
    risk: z.string(),
    cwd: z.string(),
    summary: z.string(),
  }),
  z.object({
    type: z.literal("turn.completed"),
    ...request,
    origin: Origin,
    usage: z.object({ input_tokens: tokens, output_tokens: tokens }).nullish(),
  }),
  z.object({ type: z.literal("turn.cancelled"), ...request, origin: Origin }),
  z.object({ type: z.literal("turn.failed"), ...request, origin: Origin, code: z.string(), message: z.string() }),
  z.object({
    type: z.literal("background.reported"),
    request_id: z.undefined().optional(),
    reports: z.array(z.object({ job: z.string() })),
  }),
]);
export type ScvEvent = z.infer<typeof ScvEvent>;
export type ScvEventOf<Type extends ScvEvent["type"]> = Extract<ScvEvent, { type: Type }>;
