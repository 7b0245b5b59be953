import { z } from "zod";
import { addTokens, NO_TOKENS, type Tokens } from "../../../machines/domain/usage.ts";
import type { Cause } from "../failures.ts";
import { lenient } from "../lenient.ts";
import type { Signal } from "../signals.ts";
import { tokensOf } from "../turn-usage.ts";

const count = lenient(z.int().min(0));

export const ClaudeUsage = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .transform((usage) =>
    tokensOf(
      {
        inputTokens: usage.input_tokens,
        outputTokens: usage.output_tokens,
        cachedReadTokens: usage.cache_read_input_tokens,
        cachedWriteTokens: usage.cache_creation_input_tokens,
      },
      "excludes cached",
    ),
  );

const ModelMessage = z.object({ id: z.string(), model: z.string(), usage: ClaudeUsage });
const Task = z.object({
  task_id: z.string(),
  task_type: lenient(z.string()),
  description: lenient(z.string()),
  ambient: lenient(z.boolean()),
});
const system = <Subtype extends string>(subtype: Subtype) => ({
  type: z.literal("system"),
  subtype: z.literal(subtype),
});

const Message = z.discriminatedUnion("type", [
  z.discriminatedUnion("subtype", [
    z.object({ ...system("session_state_changed"), state: z.string() }),
    z.object({ ...system("background_tasks_changed"), tasks: z.array(Task) }),
    z.object({
      ...system("api_retry"),
      attempt: count,
      max_retries: count,
      error_status: count,
      error: lenient(z.string()),
    }),
  ]),
  z.object({
    type: z.literal("stream_event"),
    parent_tool_use_id: z.null().optional(),
    event: z.discriminatedUnion("type", [
      z.object({ type: z.literal("message_start"), message: ModelMessage }),
      z.object({ type: z.literal("message_delta"), usage: ClaudeUsage }),
    ]),
  }),
  z.object({
    type: z.literal("assistant"),
    agent_id: lenient(z.string()),
    error: lenient(z.string()),
    message: lenient(ModelMessage),
  }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: z.string(), resetsAt: lenient(z.number().min(0).max(1e11)) }),
  }),
  z.object({
    type: z.literal("result"),
    is_error: z.literal(true),
    api_error_status: count,
    result: lenient(z.string()),
  }),
]);

/** The messages of Claude Code's SDK that the reader needs, as its ACP adapter takes a filter. */
export const WANTED_MESSAGES = [
  ...["session_state_changed", "background_tasks_changed", "api_retry"].map((subtype) => ({ type: "system", subtype })),
  ...["stream_event", "assistant", "rate_limit_event", "result"].map((type) => ({ type })),
];

const CAUSES: ReadonlyMap<unknown, Cause> = new Map([
  ["authentication_failed", "signIn"],
  ["billing_error", "quota"],
  ["rate_limit", "quota"],
  ["overloaded", "overloaded"],
]);

export const claudeCause = (kind: unknown): Cause | undefined => CAUSES.get(kind);

const largestOf = (a: Tokens, b: Tokens): Tokens => ({
  input: Math.max(a.input, b.input),
  cachedRead: Math.max(a.cachedRead, b.cachedRead),
  cachedWrite: Math.max(a.cachedWrite, b.cachedWrite),
  output: Math.max(a.output, b.output),
});

/** Returns a reader of the messages that Claude Code's SDK and `claude -p` put out alike. */
export function claudeSignals({ subagentsAreJobs = true } = {}): (message: unknown) => Signal[] {
  let streaming: z.infer<typeof ModelMessage> | undefined;
  /** A subagent's request comes again with each block of its answer. */
  const counted = new Map<string, z.infer<typeof ModelMessage>>();

  function ofSubagent(session: string, message: z.infer<typeof ModelMessage>): Signal[] {
    const before = counted.get(session);
    const known = before?.id === message.id ? before.usage : NO_TOKENS;
    const usage = largestOf(known, message.usage);
    counted.set(session, { ...message, usage });
    const tokens = addTokens(usage, known, -1);
    return Object.values(tokens).some(Boolean) ? [{ type: "request", session, model: message.model, tokens }] : [];
  }

  return (given) => {
    const message = Message.safeParse(given).data;
    switch (message?.type) {
      case "system":
        if (message.subtype === "session_state_changed") return [{ type: "active", active: message.state !== "idle" }];
        if (message.subtype === "api_retry") {
          const reason = [message.error_status, message.error?.replaceAll("_", " ")].filter(Boolean).join(" ");
          return [
            {
              type: "retry",
              reason: reason || "no connection",
              attempt: `retry ${message.attempt ?? "?"} of ${message.max_retries ?? "?"}`,
            },
          ];
        }
        return [{ type: "tasks", tasks: message.tasks.flatMap((task) => ownTask(task, subagentsAreJobs)) }];
      case "stream_event": {
        if (message.event.type === "message_start") streaming = message.event.message;
        if (message.event.type === "message_start" || !streaming) return [];
        const { model, usage } = streaming;
        streaming = undefined;
        return [{ type: "request", model, tokens: largestOf(usage, message.event.usage) }];
      }
      case "assistant":
        if (message.agent_id) return message.message ? ofSubagent(message.agent_id, message.message) : [];
        return message.error ? [{ type: "facts", facts: { cause: claudeCause(message.error) } }] : [];
      case "rate_limit_event": {
        const { status, resetsAt } = message.rate_limit_info;
        return status === "rejected" && resetsAt
          ? [{ type: "facts", facts: { resetsAt: new Date(resetsAt * 1000) } }]
          : [];
      }
      case "result":
        return [
          { type: "facts", facts: { status: message.api_error_status ?? undefined } },
          ...(message.result ? [{ type: "failed", words: message.result } as const] : []),
        ];
      default:
        return [];
    }
  };
}

/** A subagent that is a job of its own is no task, and what is `ambient` is Claude Code's housekeeping. */
function ownTask(
  { task_id: id, task_type: type, description, ambient }: z.infer<typeof Task>,
  subagentsAreJobs: boolean,
) {
  return ambient || (subagentsAreJobs && type === "local_agent") ? [] : [{ id, title: description ?? type ?? id }];
}
