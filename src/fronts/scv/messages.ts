import { z } from "zod";

export const LIMITS = {
  clientFrame: 1 << 20,
  serverFrame: 8 << 20,
  prompt: 256 * 1024,
  attachments: 16,
  queue: 64,
  queueBytes: 4 << 20,
};

const request = { request_id: z.string() };
const session = { ...request, session_id: z.string() };
const uint = z.int().min(0);
const entry = { ...session, queue_id: z.string(), revision: uint };

const AttachedFile = z.looseObject({
  kind: z.string(),
  path: z.string(),
  size: uint,
  name: z.string().optional(),
  mime: z.string().optional(),
});
export type AttachedFile = z.infer<typeof AttachedFile>;

export const ClientMessage = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("initialize"),
    ...request,
    protocol_version: uint,
    client: z.object({ name: z.string(), version: z.string() }),
  }),
  z.object({
    type: z.literal("session.start"),
    ...request,
    cwd: z.string(),
    model: z.string().nullish(),
    provider: z.string().nullish(),
    base_url: z.string().nullish(),
    restore: z.string().nullish(),
    system_prompt: z.string().nullish(),
    no_tools: z.boolean().nullish(),
    auto_approve: z.boolean().nullish(),
    delegation_depth: uint.nullish(),
  }),
  z.object({ type: z.literal("session.attach"), ...request }),
  z.object({ type: z.literal("daemon.control"), ...request }),
  z.object({
    type: z.literal("turn.start"),
    ...session,
    prompt: z.string(),
    attachments: z.array(AttachedFile).default([]),
  }),
  z.object({ type: z.literal("turn.cancel"), ...session, turn_id: z.string() }),
  z.object({ type: z.literal("approval.resolve"), ...session, approval_id: z.string(), approved: z.boolean() }),
  z.object({ type: z.literal("queue.update"), ...entry, prompt: z.string() }),
  z.object({ type: z.literal("queue.move"), ...entry, before_queue_id: z.string().nullish() }),
  z.object({ type: z.literal("queue.remove"), ...entry }),
  z.object({ type: z.literal("session.pause"), ...session, paused: z.boolean() }),
  z.object({ type: z.literal("session.clear"), ...session }),
]);
export type ClientMessage = z.infer<typeof ClientMessage>;
export type MessageOf<Type extends ClientMessage["type"]> = Extract<ClientMessage, { type: Type }>;

/** Sends an event, with the session's id and its next `seq`. */
export type Emit = (type: string, fields: object) => void;

/** Becomes an `error` event. */
export class Refused extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}
