import { z } from "zod";
import {
  approveMode,
  count,
  handle,
  host,
  period,
  plainPath,
  shellLine,
  text,
  variablePattern,
} from "../../../adapters/wire/fields.ts";
import { PATH_KINDS, TOOL_KINDS } from "../../../machines/domain/approval.ts";
import { leadingWords } from "../policy/shell.ts";
import { Agent, flawsOfAgent } from "./agent-schema.ts";
import { McpEntry } from "./mcp-entry.ts";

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
    backgroundWait: period,
    stopGrace: period,
    idleTimeout: period,
    conversationTimeout: period,
  })
  .partial();

const perMillion = z.number("must be US dollars for a million tokens, as a number").min(0).max(1e6);
const ModelPrice = z.strictObject({
  input: perMillion,
  output: perMillion,
  cachedRead: perMillion.optional(),
  cachedWrite: perMillion.optional(),
});

const WorktreeSetUp = z
  .strictObject({
    copy: z.array(text, 'must be a list of patterns as in .gitignore, such as [".env"]'),
    setup: shellLine,
    teardown: shellLine,
  })
  .partial();

const paths = z.array(plainPath, 'must be a list of paths, such as ["~/.cache/go-build"]');
const Sandbox = z
  .strictObject(
    {
      enabled: z.boolean(),
      write: paths,
      read: paths,
      hide: paths,
      hosts: z.array(host, 'must be a list, such as ["example.com"]'),
      env: z.array(variablePattern, 'must be a list of names, such as ["DATABASE_URL", "APP_*"]'),
    },
    { error: ({ code }) => (code === "invalid_type" ? 'must be an object, such as {"enabled": true}' : undefined) },
  )
  .partial();

export const ConfigFile = z
  .strictObject({
    $schema: z.string(),
    agents: z.record(handle, Agent),
    plugins: z.array(z.string().min(1)),
    approve: approveMode,
    onLimit: text,
    readCommands: z.boolean(),
    checkpoints: z.boolean(),
    check: shellLine,
    review: text,
    worktree: WorktreeSetUp,
    sandbox: Sandbox,
    rules: z.array(Rule),
    limits: Limits,
    modelPrices: z.record(z.string(), ModelPrice),
    notify: z.union(
      [z.string().min(1), z.array(z.string()).min(1)],
      "must be a shell command, or a program and its arguments",
    ),
  })
  .partial()
  .superRefine(({ agents = {}, plugins = [] }, context) => {
    for (const [name, entry] of Object.entries(agents))
      for (const [message, ...key] of flawsOfAgent(name, entry, plugins.length > 0))
        context.addIssue({ code: "custom", path: ["agents", name, ...key], message });
  });
export type ConfigFile = z.output<typeof ConfigFile>;

export const KEYS: readonly string[] = [
  ConfigFile,
  Agent,
  McpEntry,
  Rule,
  Limits,
  ModelPrice,
  WorktreeSetUp,
  Sandbox,
].flatMap((schema) => Object.keys(schema.shape));
