import { z } from "zod";
import { approveMode, count, dollars, duration, handle, period, price, text } from "../../adapters/wire/fields.ts";

const repo = text
  .regex(/^[^-]/, "cannot begin with a dash")
  // It would be stored, and with a pool also sent.
  .refine(
    (url) => !/^(https?:\/\/[^/]*|[^/]+:\/\/[^/]*:[^/]*)@/i.test(url),
    "must hold no user or password. Give those to git's credential helper",
  );
const ref = text.regex(/^[^-+\s:*][^\s:*]*$/, "must name a branch, a tag or a commit");

const blocks = z.array(z.looseObject({ type: z.string(), text: z.string().optional() }));
const replyLimit = z.int().min(0).optional();

const start = z.strictObject({
  agent: text.optional(),
  conversation: text.optional(),
  prompt: z.union(
    [z.string().transform((prompt) => [{ type: "text", text: prompt }]), blocks],
    "must be text or content blocks",
  ),
  env: z.record(z.string(), z.string().optional()),
  cwd: text.optional(),
  name: handle.optional(),
  close: z.boolean().optional(),
  maxDepth: count.optional(),
  budget: dollars.optional(),
  approve: approveMode.optional(),
  model: text.optional(),
  effort: text.optional(),
  timeout: period.optional(),
  onBusy: z.enum(["queue", "fail", "steer"], "must be queue, fail or steer").optional(),
  idempotencyKey: text.optional(),
  confirmCost: z.union([z.boolean(), price], "must be true, false or a price").optional(),
  worktree: z.boolean().optional(),
  repo: repo.optional(),
  ref: ref.optional(),
  remoteCwd: text.optional(),
  park: z.boolean().optional(),
  callerDepth: z.int().min(0).optional(),
  schema: z.record(z.string(), z.unknown(), "must be a JSON Schema object").optional(),
});

const parting = z.enum(["keep", "cancel", "close"]);
const mcpServer = z.strictObject({
  name: text,
  command: text,
  args: z.array(z.string()).readonly(),
  env: z.record(z.string(), z.string()),
});

/** The parameters of each request, as they travel. Clients import only the types. */
export const REQUESTS = {
  start,
  preview: start,
  jobs: z.strictObject({
    ids: z.array(text).min(1),
    until: z.enum(["now", "any", "all"]),
    replyLimit,
    orUnreachable: z.boolean().optional(),
  }),
  events: z.strictObject({
    /** Null is every tree. */
    id: text.nullable(),
    after: z.union([z.int().min(0), z.literal("now")], 'must be a seq or "now"'),
    follow: z.boolean(),
    types: z.array(z.string()).readonly().optional(),
    /** Leaves out what is below the job. */
    own: z.boolean().optional(),
  }),
  cancel: z.strictObject({ id: text }),
  close: z.strictObject({ id: text }),
  list: z.strictObject({ all: z.boolean().optional(), under: text.optional() }),
  approvals: z.strictObject({ job: text.optional() }),
  answer: z.strictObject({ id: text, answer: z.enum(["allow", "deny"]), by: text }),
  agents: z.strictObject({ cwd: text }),
  remove: z.strictObject({ id: text }),
  gc: z.strictObject({ olderThan: duration, dryRun: z.boolean().optional() }),
  create: start
    .pick({
      agent: true,
      env: true,
      name: true,
      maxDepth: true,
      budget: true,
      approve: true,
      model: true,
      effort: true,
      repo: true,
      ref: true,
    })
    .extend({ cwd: text }),
  update: z.strictObject({
    id: text,
    title: text.optional(),
    agent: text.optional(),
    model: text.nullish(),
    effort: text.nullish(),
    approve: approveMode.optional(),
  }),
  describe: z.strictObject({ id: text }),
  conversationPage: z.strictObject({ cwd: text.optional(), cursor: z.string().optional() }),
  jobPage: z.strictObject({ cursor: z.string().optional(), key: text.optional() }),
  attach: z.strictObject({ id: text, parting, mcpServers: z.array(mcpServer).readonly() }),
  detach: z.strictObject({ id: text, parting: parting.optional() }),
  search: z.strictObject({ text: text.max(1000, "is too long to search for"), limit: count.max(1000).default(20) }),
  spending: z.strictObject({}),
  export: z.strictObject({
    id: text,
    format: z.enum(["md", "jsonl"], "must be md or jsonl"),
    place: z.strictObject({ after: z.int(), speaking: z.string() }).optional(),
  }),
  receipt: z.strictObject({ id: text }),
  patch: z.strictObject({ id: text }),
  identity: z.strictObject({}),
  plugins: z.strictObject({ cwd: text }),
  tokens: z.strictObject({}),
  createToken: z.strictObject({
    name: handle,
    agents: z.array(text).min(1).readonly().optional(),
    directories: z.array(text).min(1),
  }),
  revokeToken: z.strictObject({ name: text }),
  rules: z.strictObject({}),
  scanRules: z.strictObject({}),
  changeRule: z.strictObject({
    id: text,
    change: z.discriminatedUnion("type", [
      z.strictObject({ type: z.literal("adopt") }),
      z.strictObject({ type: z.literal("reopen") }),
      z.strictObject({ type: z.literal("reject"), reason: text }),
      z.strictObject({ type: z.literal("rollback"), version: z.int().min(0) }),
    ]),
  }),
};

export type Method = keyof typeof REQUESTS;
export type Params<M extends Method> = z.input<(typeof REQUESTS)[M]>;
export type Checked<M extends Method> = z.output<(typeof REQUESTS)[M]>;
