import { z } from "zod";
import { TOOL_KINDS } from "../../../machines/domain/approval.ts";
import { lenient } from "../lenient.ts";

// What we read of an agent's messages.

const count = lenient(z.int().min(0));

export const Initialized = z.object({
  protocolVersion: z.number(),
  agentCapabilities: lenient(
    z.object({
      loadSession: lenient(z.boolean()),
      mcpCapabilities: lenient(z.object({ http: lenient(z.boolean()), sse: lenient(z.boolean()) })),
      promptCapabilities: lenient(
        z.object({ image: lenient(z.boolean()), audio: lenient(z.boolean()), embeddedContext: lenient(z.boolean()) }),
      ),
      sessionCapabilities: lenient(z.object({ resume: lenient(z.object({})), systemPrompt: lenient(z.object({})) })),
    }),
  ),
  authMethods: lenient(z.array(z.object({ id: z.string(), type: lenient(z.string()) }))),
  _meta: lenient(z.object({ steering: lenient(z.object({ supported: z.boolean() })) })),
});

const Choice = z.object({ value: z.string(), name: lenient(z.string()) });

const ConfigOptions = z.array(
  z.object({
    id: z.string(),
    category: lenient(z.string()),
    currentValue: z.unknown().optional(),
    options: lenient(z.array(z.union([Choice, z.object({ options: z.array(Choice) })]))),
  }),
);
export type ConfigOption = z.infer<typeof ConfigOptions>[number];

/** How agents offered models before there were config options. Many still do. */
const Models = z.object({
  currentModelId: lenient(z.string()),
  availableModels: z.array(z.object({ modelId: z.string(), name: lenient(z.string()) })),
});

export const Configured = z.object({ configOptions: lenient(ConfigOptions), models: lenient(Models) });
export type Configured = z.infer<typeof Configured>;
export const Created = Configured.extend({ sessionId: z.string() });

export const TurnResult = z.object({
  stopReason: z.string(),
  usage: lenient(
    z.object({
      inputTokens: count,
      outputTokens: count,
      cachedReadTokens: count,
      cachedWriteTokens: count,
      totalTokens: count,
    }),
  ),
});

export const Steered = z.object({ outcome: lenient(z.string()) }).nullable();

const ToolCall = z.object({
  toolCallId: z.string(),
  name: lenient(z.string()),
  title: lenient(z.string()),
  kind: z.enum(TOOL_KINDS).nullish().catch("other"),
  status: lenient(z.enum(["pending", "in_progress", "completed", "failed"])),
  content: lenient(z.array(z.unknown())),
  locations: lenient(z.array(z.unknown())),
  rawInput: z.unknown().optional(),
  rawOutput: z.unknown().optional(),
  _meta: z.unknown().optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const PermissionAsked = z.object({
  sessionId: lenient(z.string()),
  toolCall: ToolCall,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});

const Update = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.enum(["agent_message_chunk", "agent_thought_chunk"]),
    content: z.looseObject({ type: z.string(), text: z.string().optional() }),
    messageId: lenient(z.string()),
  }),
  ToolCall.extend({ sessionUpdate: z.enum(["tool_call", "tool_call_update"]) }),
  z.object({
    sessionUpdate: z.literal("plan"),
    entries: z.array(z.looseObject({ content: z.string(), status: z.string() })),
  }),
  z.object({ sessionUpdate: z.literal("notice"), title: z.string(), description: lenient(z.string()) }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    used: lenient(z.int().min(0)),
    size: lenient(z.int().min(0)),
    cost: lenient(z.object({ amount: z.number().min(0).max(1e15), currency: z.string().regex(/^[\w ]{1,16}$/) })),
  }),
  z.object({
    sessionUpdate: z.literal("available_commands_update"),
    availableCommands: z.array(
      z.object({ name: z.string(), description: z.string().catch(""), input: lenient(z.object({ hint: z.string() })) }),
    ),
  }),
  z.object({
    sessionUpdate: z.literal("subagent_update"),
    sessionId: z.string(),
    title: lenient(z.string()),
    state: lenient(
      z.object({
        state: z.string(),
        stopReason: lenient(z.string()),
        error: lenient(z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)])),
      }),
    ),
  }),
  z.object({
    sessionUpdate: z.literal("session_message"),
    recipientSessionId: lenient(z.string()),
    content: lenient(z.array(z.looseObject({ type: z.string(), text: z.string().optional() }))),
  }),
  z.object({ sessionUpdate: z.literal("config_option_update"), configOptions: ConfigOptions }),
  z.object({ sessionUpdate: z.literal("current_mode_update"), currentModeId: z.string() }),
]);
export type SessionUpdate = z.infer<typeof Update>;

export type PermissionAsked = z.infer<typeof PermissionAsked>;

export const Updated = z.object({ sessionId: lenient(z.string()), update: Update });

/** How Codex, and agents that follow Zed, tell a command's output and its end. */
export const TerminalMeta = z.object({
  terminal_output_delta: lenient(z.object({ data: z.string() })),
  terminal_output: lenient(z.object({ data: z.string() })),
  terminal_exit: lenient(z.object({ exit_code: lenient(z.int()) })),
});
