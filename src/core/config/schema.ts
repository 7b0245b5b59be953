import { z } from "zod";
import { FORMAT_NAMES } from "../../../adapters/agents/cli/format.ts";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { abilitiesOf } from "../../../adapters/agents/protocols.ts";
import { TOOL_KINDS } from "../../../machines/vocabulary.ts";
import { approveMode, count, handle, period } from "../../api/requests.ts";
import { leadingWords } from "../policy/shell.ts";

export const PATH_KINDS: readonly string[] = ["read", "edit", "delete", "move", "search"];

const McpServer = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
});

const Agent = z
  .strictObject({
    protocol: z.enum(["acp", "scv", "cli"], "must be acp, scv or cli"),
    format: z.enum(FORMAT_NAMES, `must be one of ${FORMAT_NAMES.join(", ")}`),
    command: z.string().min(1),
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    unsetEnv: z.array(z.string()),
    asks: z.boolean(),
    takes: z.array(z.enum(["model", "effort"])),
    useFor: z.string(),
    model: z.string().min(1),
    effort: z.string().min(1),
    systemPrompt: z.string().min(1),
    // Agents join a server's name to its tools' names, so one that began like ours could pass for ours.
    mcpServers: z.record(
      z.string().regex(/^(?!agentctl)[\w-]+$/i, 'must be letters, digits, "_" or "-", and not begin with "agentctl"'),
      McpServer,
    ),
  })
  .partial();

const Agents = z.record(handle, Agent).superRefine((agents, context) => {
  for (const [name, entry] of Object.entries(agents)) {
    const complain = (message: string, ...key: string[]): void =>
      context.addIssue({ code: "custom", path: [name, ...key], message });
    const preset = Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
    const protocol = entry.protocol ?? preset?.protocol ?? "acp";
    const abilities = abilitiesOf(protocol, entry.format ?? preset?.format ?? "text");
    if (entry.command === undefined && preset?.protocol !== protocol)
      complain('needs a "command", since no preset has this name and protocol');
    if (entry.format !== undefined && protocol !== "cli") complain('is only for "protocol": "cli"', "format");
    for (const key of ["model", "effort", "mcpServers"] as const) {
      if (entry[key] !== undefined && !abilities[key])
        complain("this kind of agent cannot take that, so leave it out", key);
    }
  }
});

const Rule = z
  .strictObject({
    kind: z.enum(TOOL_KINDS),
    match: z.string().trim().min(1).optional(),
    exact: z.boolean().optional(),
    action: z.enum(["allow", "deny"]),
  })
  .refine(({ kind, match }) => match === undefined || kind === "execute" || PATH_KINDS.includes(kind), {
    path: ["match"],
    error: "this kind has neither a command nor a path to match, so leave it out",
  })
  .refine(({ kind, match }) => match === undefined || kind !== "execute" || leadingWords(match) !== undefined, {
    path: ["match"],
    error: 'must be the leading words of one command, such as "npm test", with no wildcard or operator',
  });
/** A learned rule has a name. */
export type Rule = z.output<typeof Rule> & { readonly name?: string };

export const RulesFile = z.strictObject({ project: z.string(), version: count, rules: z.array(Rule) });

const Limits = z
  .strictObject({
    maxDepth: count,
    maxJobsPerTree: count,
    maxChildren: count,
    timeout: period,
    maxTimeout: period,
    startTimeout: period,
    stallTimeout: period,
    approvalTimeout: period,
    stopGrace: period,
    idleTimeout: period,
    conversationTimeout: period,
  })
  .partial();

export const ConfigFile = z
  .strictObject({
    $schema: z.string(),
    agents: Agents,
    approve: approveMode,
    rules: z.array(Rule),
    limits: Limits,
    notify: z.union(
      [z.string().min(1), z.array(z.string()).min(1)],
      "must be a shell command, or a program and its arguments",
    ),
  })
  .partial();
export type ConfigFile = z.output<typeof ConfigFile>;

export const KEYS: readonly string[] = [ConfigFile, Agent, Rule, Limits].flatMap((schema) => Object.keys(schema.shape));
