import { z } from "zod";
import { DURATION_FORMS, parseDuration } from "../../machines/duration.ts";
import { fromNanos, toNanos } from "../../machines/money.ts";
import { APPROVE_MODES } from "../../machines/vocabulary.ts";

const text = z
  .string()
  .min(1, "cannot be empty")
  .refine((value) => !value.includes("\0"), "cannot contain a NUL");

export const duration = z.union([z.string(), z.number()], DURATION_FORMS).transform((value, context) => {
  const millis = parseDuration(value);
  if (millis === undefined) context.addIssue(`"${value}" is not a duration: ${DURATION_FORMS}`);
  return millis ?? z.NEVER;
});
export const period = duration.refine((millis) => millis > 0, "must be longer than zero");
export const count = z.int("must be a whole number").min(1, "must be at least 1");
export const approveMode = z.enum(APPROVE_MODES, `must be one of ${APPROVE_MODES.join(", ")}`);
export const handle = z
  .string()
  .regex(
    /^(?!job(-|$))[a-z][\w.-]{0,63}$/i,
    'must be a letter, then up to 63 letters, digits, ".", "_" or "-", and not begin with "job-"',
  );

const dollars = z
  .union([z.string(), z.number().transform((amount) => amount.toFixed(9))])
  .pipe(z.string().regex(/^\$?(\d{1,6}(\.\d*)?|\.\d+)$/, "must be an amount of US dollars, such as 2.50"))
  .transform((amount) => fromNanos(toNanos(amount.replace("$", ""))));

export const price = z.strictObject({
  amount: z
    .string('must be a decimal in quotes, such as "0.25"')
    .regex(/^\d{1,6}(\.\d{1,9})?$/, 'must be a decimal such as "0.25", with up to nine places')
    .transform((amount) => fromNanos(toNanos(amount))),
  currency: z.string().regex(/^[A-Z]{3,8}$/, 'must be a code such as "USD"'),
  per: z.enum(["job", "mtok"], "must be job or mtok"),
});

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
