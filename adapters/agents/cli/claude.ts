import { z } from "zod";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import type { UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import { fromNanos, toNanos } from "../../../machines/domain/money.ts";
import { NOBODY } from "../../../machines/domain/question.ts";
import { outcomeOf } from "../failures.ts";
import { readEvents } from "../json-lines.ts";
import { hookBefore, needsHookOfOurs } from "../presets/claude-hooks.ts";
import { claudeSignals, ClaudeUsage } from "../presets/claude-signals.ts";
import { GOVERNED_TOOLS, kindOf, SUBAGENT_TOOLS, UNSEEN_TOOLS } from "../presets/claude.ts";
import { trustsFolder } from "../presets/folder-trust.ts";
import { flag, type Format, refusedCall, variablesOf } from "./format-contract.ts";

const ALWAYS = [
  "-p",
  "--output-format",
  "stream-json",
  "--verbose",
  "--include-partial-messages",
  "--permission-mode",
  "default",
];

const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().nullish(),
});
const fromSubagent = { parent_tool_use_id: z.string().nullish() };

const Line = z.discriminatedUnion("type", [
  z.object({ type: z.literal("system"), subtype: z.string().optional(), session_id: z.string() }),
  z.object({
    type: z.literal("stream_event"),
    ...fromSubagent,
    event: z.object({
      message: z.object({ id: z.string() }).optional(),
      delta: z.object({ text: z.string().optional(), thinking: z.string().optional() }).optional(),
    }),
  }),
  z.object({
    type: z.enum(["assistant", "user"]),
    ...fromSubagent,
    message: z.object({ id: z.string().optional(), content: z.array(Block) }),
  }),
  z.object({
    type: z.literal("result"),
    subtype: z.string().default("success"),
    is_error: z.boolean().default(false),
    result: z.string().nullish(),
    errors: z.array(z.string()).catch([]),
    stop_reason: z.string().nullish(),
    session_id: z.string().optional(),
    total_cost_usd: z.number().min(0).max(1e15).optional().catch(undefined),
    usage: ClaudeUsage.nullish().catch(undefined),
    permission_denials: z.array(z.object({ tool_name: z.string(), tool_input: z.unknown().optional() })).catch([]),
  }),
]);

function urlEntry(server: UrlMcpServer, index: number): [string, object] {
  const { url, headers } = variablesOf(server, index);
  const references = Object.entries(headers).map(([header, variable]) => [header, `\${${variable}}`]);
  return [server.name, { type: server.type, url: `\${${url}}`, headers: Object.fromEntries(references) }];
}

export const claudeFormat: Format = {
  takesSystemPrompt: true,
  takesMcpServers: true,
  takesUrlServers: { http: true, sse: true },

  args(invocation) {
    const { approve, model, effort, resume, tools, mcpServers, urlServers, systemPrompt } = invocation;
    const started = [...mcpServers, ...(tools ? [tools] : [])].map(({ name, command, args }) => [
      name,
      { command, args },
    ]);
    const ours = tools?.toolNames.map((tool) => `mcp__${tools.name}__${tool}`) ?? [];
    const theirs = [...mcpServers, ...urlServers].map(({ name }) => `mcp__${name}`);
    // With nobody to ask, `ask` means deny, and it beats the user's own allow rules.
    const permissions =
      approve === "all"
        ? { allow: [...GOVERNED_TOOLS, "Read", "WebSearch", ...theirs, ...ours] }
        : { ask: [...GOVERNED_TOOLS, ...theirs], allow: ours };
    const hooks =
      approve !== "all" && needsHookOfOurs(invocation)
        ? hookBefore(
            [...GOVERNED_TOOLS, ...theirs.map((server) => `${RegExp.escape(server)}__.*`)],
            "echo Permission was denied. >&2; false",
          )
        : undefined;
    return [
      ...ALWAYS,
      ...flag("--settings", JSON.stringify({ permissions, hooks, sandbox: { autoAllowBashIfSandboxed: false } })),
      ...flag(
        "--mcp-config",
        JSON.stringify({ mcpServers: Object.fromEntries([...started, ...urlServers.map(urlEntry)]) }),
      ),
      ...(approve === "all" ? [] : ["--strict-mcp-config"]),
      ...(trustsFolder(invocation) ? [] : ["--setting-sources", "user"]),
      // Its output does not tell a subagent well enough to make a job of it.
      ...flag("--disallowedTools", [...SUBAGENT_TOOLS, ...UNSEEN_TOOLS].join(",")),
      ...flag("--model", model),
      ...flag("--effort", effort),
      ...flag("--append-system-prompt", systemPrompt),
      ...(resume === undefined ? [] : ["--resume", resume]),
    ];
  },

  read(stdout, sink) {
    const { launch } = sink;
    const calls = new Map<string, { title: string; kind: ToolKind }>();
    let streaming: string | undefined;
    let [spoke, unnamed] = [false, 0];
    const say = (id: string, text: string): void => {
      spoke = true;
      sink.say(id, text);
    };

    const signalsIn = claudeSignals({ subagentsAreJobs: false });
    return readEvents(stdout, z.unknown(), launch.host, (message) => {
      const line = Line.safeParse(message).data;
      // Each turn begins with this, also one that it takes by itself.
      if (line?.type === "system" && line.subtype === "init") sink.signal({ type: "active", active: true });
      for (const signal of signalsIn(message)) sink.signal(signal);
      if (!line) return;
      if (line.type === "system") return sink.session(line.session_id);
      if (line.type === "result") {
        const { subtype, result, usage, total_cost_usd: cost } = line;
        if (line.session_id && !line.is_error) sink.session(line.session_id);
        for (const { tool_name: name, tool_input: input } of line.permission_denials)
          launch.host.refused(refusedCall(name, kindOf(name), input), NOBODY.canBeAsked);
        if (usage) sink.tokens(usage);
        if (cost !== undefined) sink.totals({ cost: { amount: fromNanos(toNanos(cost)), currency: "USD" } });
        if (subtype.startsWith("error_max")) return sink.finish(outcomeOf(launch, subtype));
        // An API error comes with the subtype `success`.
        if (line.is_error || subtype.startsWith("error"))
          return sink.finish(sink.failure(result || line.errors.join("; ") || subtype));
        if (!spoke && result) say("result", result);
        return sink.finish(outcomeOf(launch, line.stop_reason === "refusal" ? "refusal" : "end_turn"));
      }
      if (line.parent_tool_use_id) return;
      if (line.type === "stream_event") {
        const { message, delta } = line.event;
        streaming = message?.id ?? streaming;
        if (streaming && delta?.text) say(streaming, delta.text);
        return streaming && delta?.thinking ? sink.say(streaming, delta.thinking, "thought") : undefined;
      }
      const { id = `message-${++unnamed}`, content } = line.message;
      for (const { type, text, id: callId, name, input, tool_use_id: answered = "", is_error: broke } of content) {
        if (type === "text" && text && line.type === "assistant" && id !== streaming) say(id, text);
        if (type === "tool_use" && callId && name) {
          const kind = kindOf(name);
          const { command, paths } = refusedCall(name, kind, input);
          calls.set(callId, { title: command ?? [name, ...paths].join(" "), kind });
          sink.tool({ toolCallId: callId, ...calls.get(callId)!, status: "in_progress", rawInput: input });
        }
        if (calls.has(answered))
          sink.tool({ toolCallId: answered, ...calls.get(answered)!, status: broke ? "failed" : "completed" });
      }
    });
  },
};
