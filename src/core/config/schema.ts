import { z } from "zod";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { TOOL_KINDS } from "../../../machines/vocabulary.ts";
import { approveMode, count, handle, period } from "../../api/requests.ts";
import { leadingWords } from "../policy/shell.ts";

const PATH_KINDS: readonly string[] = ["read", "edit", "delete", "move", "search"];

const Agent = z
  .strictObject({
    protocol: z.literal("acp", 'must be "acp"'),
    command: z.string().min(1),
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    unsetEnv: z.array(z.string()),
    asks: z.boolean(),
    takes: z.array(z.enum(["model", "effort"])),
    useFor: z.string(),
  })
  .partial();

const Agents = z.record(handle, Agent).superRefine((agents, context) => {
  for (const [name, { command }] of Object.entries(agents)) {
    if (command !== undefined || Object.hasOwn(PRESETS, name)) continue;
    context.addIssue({ code: "custom", path: [name], message: 'needs a "command", since no preset has this name' });
  }
});

const Rule = z
  .strictObject({
    kind: z.enum(TOOL_KINDS),
    match: z.string().trim().min(1).optional(),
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
export type Rule = z.output<typeof Rule>;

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
  })
  .partial();
export type ConfigFile = z.output<typeof ConfigFile>;

export const KEYS: readonly string[] = [ConfigFile, Agent, Rule, Limits].flatMap((schema) => Object.keys(schema.shape));
