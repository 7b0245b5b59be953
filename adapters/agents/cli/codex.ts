import { z } from "zod";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import type { McpServer, UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import { NOBODY } from "../../../machines/domain/question.ts";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { commandResult } from "../command-result.ts";
import { outcomeOf } from "../failures.ts";
import { readEvents } from "../json-lines.ts";
import { codexSettingsOf } from "../presets/codex-needs.ts";
import { WAITS_FOR_TOOLS } from "../presets/codex.ts";
import { trustsFolder } from "../presets/folder-trust.ts";
import { flag, type Format, type Invocation, refusedCall } from "./format-contract.ts";
import { bridgeTo } from "./url-bridge.ts";

const KINDS = new Map<string, ToolKind>([
  ["command_execution", "execute"],
  ["file_change", "edit"],
  ["web_search", "fetch"],
  ["mcp_tool_call", "other"],
]);

const text = z.string().nullish().catch(undefined);
const count = z.int().min(0).optional().catch(undefined);

const Line = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
  z.object({
    type: z.enum(["item.started", "item.completed"]),
    item: z.object({
      id: z.string().default("item"),
      type: z.string(),
      text,
      message: text,
      command: text,
      query: text,
      tool: text,
      status: text,
      aggregated_output: text,
      exit_code: z.int().nullish().catch(undefined),
      changes: z.array(z.object({ path: z.string() })).catch([]),
    }),
  }),
  z.object({
    type: z.literal("turn.completed"),
    usage: z.object({ input_tokens: count, cached_input_tokens: count, output_tokens: count }).nullish(),
  }),
  z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) }),
  z.object({ type: z.literal("error"), message: z.string() }),
]);

/** JSON's strings and arrays of strings are also TOML's. */
const setting = (key: string, value: unknown): string[] => ["-c", `${key}=${JSON.stringify(value)}`];

/** A key with a dot in it can be given only inside a table. */
const untrustedSetting = (cwd: string): string =>
  `projects={${foldersUpFrom(cwd)
    .map((folder) => `${JSON.stringify(folder)}={trust_level="untrusted"}`)
    .join()}}`;

const commandFields = ({ command, args, env }: McpServer): object => ({
  command,
  args,
  env_vars: Object.keys(env),
  required: true,
});

function serverSettings(name: string, approved: boolean, given: object): string[] {
  const fields = { ...given, default_tools_approval_mode: approved ? "approve" : "prompt" };
  // An editor may call a server anything, and a dot would begin another key.
  const table = `mcp_servers.${name.replace(/[^\w-]/g, "_")}`;
  return Object.entries(fields).flatMap(([key, value]) => setting(`${table}.${key}`, value));
}

/** It takes a URL from no variable, and its arguments are visible to every user. */
function bridgeSettings(
  { program, approve, host }: Pick<Invocation, "program" | "approve" | "host">,
  server: UrlMcpServer,
  index: number,
): string[] {
  const { command, args, env, inherits } = bridgeTo(server, index, host);
  const variables = Object.entries(env).map(([name, value]) => [`env.${name}`, value]);
  const fields = { command, args, env_vars: inherits, ...Object.fromEntries(variables) };
  // It would merge the two entries, and refuse one that has both a command and a URL.
  const isTaken = new RegExp(String.raw`mcp_servers\.["']?${RegExp.escape(server.name)}["'\].\s=]`).test(
    codexSettingsOf(program),
  );
  return serverSettings(isTaken ? `${server.name}_2` : server.name, approve === "all", fields);
}

export const codexFormat: Format = {
  takesSystemPrompt: true,
  takesMcpServers: true,
  takesUrlServers: { http: true },

  args: ({ program, project, approve, model, effort, resume, tools, mcpServers, urlServers, systemPrompt, host }) => [
    ...(program.args.includes("exec") ? [] : ["exec"]),
    "--json",
    "--skip-git-repo-check",
    "-s",
    approve === "all" ? "workspace-write" : "read-only",
    // A command that one of its rules allows would run outside the sandbox.
    ...(approve === "all" ? [] : ["--ignore-rules"]),
    ...(trustsFolder({ approve, program, project }) ? [] : ["-c", untrustedSetting(program.cwd)]),
    ...setting("approval_policy", "never"),
    ...setting("approvals_reviewer", "user"),
    ...setting("allow_login_shell", false),
    // Its output does not show what a subagent does.
    ...setting("agents.enabled", false),
    ...mcpServers.flatMap((server) => serverSettings(server.name, approve === "all", commandFields(server))),
    // Left alone it waits a second for a server, and each turn is a new process. Zero is the server's whole time to start.
    ...(urlServers.length > 0 ? setting("mcp_optional_startup_grace_ms", 0) : []),
    ...urlServers.flatMap((server, index) => bridgeSettings({ program, approve, host }, server, index)),
    ...(tools ? serverSettings(tools.name, true, { ...commandFields(tools), ...WAITS_FOR_TOOLS }) : []),
    ...flag("--model", model),
    ...(effort === null ? [] : setting("model_reasoning_effort", effort)),
    ...(systemPrompt === null ? [] : setting("developer_instructions", systemPrompt)),
    ...(resume === undefined ? [] : ["resume", resume]),
    "-",
  ],

  read(stdout, sink) {
    const { launch } = sink;
    return readEvents(stdout, Line, launch.host, (line) => {
      switch (line.type) {
        case "thread.started":
          return sink.session(line.thread_id);
        case "turn.completed":
          if (line.usage)
            sink.totals({
              inputTokens: line.usage.input_tokens,
              cachedReadTokens: line.usage.cached_input_tokens,
              outputTokens: line.usage.output_tokens,
            });
          return sink.finish(outcomeOf(launch, "end_turn"));
        case "turn.failed":
          return sink.finish(sink.failure(line.error.message));
        // Either may be a mere warning. A failure is told by `turn.failed`, or by the exit.
        case "error":
          return launch.host.update({ type: "notice", text: line.message });
        default: {
          const { id, type, text: words, message, command, query, tool, status, changes } = line.item;
          const [done, kind] = [line.type === "item.completed", KINDS.get(type)];
          if (done && words && (type === "agent_message" || type === "reasoning"))
            sink.say(id, words, type === "reasoning" ? "thought" : "message");
          if (done && type === "error" && message) launch.host.update({ type: "notice", text: message });
          if (!kind) return;
          const title = command ?? query ?? tool ?? changes.map(({ path }) => path).join(", ");
          if (status === "declined") launch.host.refused(refusedCall(title, kind, { command }), NOBODY.canBeAsked);
          return sink.tool({
            toolCallId: id,
            title,
            kind,
            ...(done &&
              kind === "execute" &&
              commandResult(line.item.aggregated_output ?? "", line.item.exit_code ?? null)),
            status: !done ? "in_progress" : status === "failed" || status === "declined" ? "failed" : "completed",
          });
        }
      }
    });
  },
};
