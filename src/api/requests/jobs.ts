import { event } from "../domain-shapes.ts";
import type { ParamFields } from "../fields.ts";
import { Job, Listing, Page, Preview, Status } from "../records.ts";
import type { StartOptions } from "../request-options.ts";
import { type Duration, optionalParams, SETTINGS } from "../settings.ts";
import { array, both, count, flag, list, oneOf, optional, record } from "../shape.ts";
import { wholeListing } from "../whole-listing.ts";
import { ANYONE, type CallerSide, methodsOf, onlyTheUserMay, request, USER_AND_AGENTS } from "./row.ts";

const LISTED = ["jobs", "conversations"] as const;

function startFields(fields: ParamFields) {
  const { z, text, handle, price, env, repo, ref } = fields;
  const blocks = z.array(z.looseObject({ type: z.string(), text: z.string().optional() }));
  return {
    agent: text.optional(),
    conversation: text.optional(),
    prompt: z.union(
      [z.string().transform((prompt) => [{ type: "text", text: prompt }]), blocks],
      "must be text or content blocks",
    ),
    resume: text.optional(),
    to: text.optional(),
    import: text.regex(/^\w[\w-]*$/, "must be the id of a session").optional(),
    env,
    cwd: text.optional(),
    name: handle.optional(),
    close: z.boolean().optional(),
    ...optionalParams(SETTINGS, fields),
    onBusy: z.enum(["queue", "fail", "steer"], "must be queue, fail or steer").optional(),
    idempotencyKey: text.optional(),
    confirmCost: z.union([z.boolean(), price], "must be true, false or a price").optional(),
    worktree: z.boolean().optional(),
    base: text.optional(),
    contest: text.max(200).optional(),
    reviews: z.strictObject({ conversation: text.optional(), base: text.optional() }).optional(),
    apply: z.boolean().optional(),
    repo: repo.optional(),
    ref: ref.optional(),
    remoteCwd: text.optional(),
    park: z.boolean().optional(),
    callerDepth: z.int().min(0).optional(),
    schema: z.record(z.string(), z.unknown(), "must be a JSON Schema object").optional(),
  };
}

export function startParams(options: StartOptions, caller: CallerSide) {
  const { signal: _signal, inbox: _inbox, cwd, ...params } = { cwd: undefined, ...options };
  const continues = "conversation" in params || "resume" in params;
  return {
    ...params,
    prompt: ("resume" in params ? (params.prompt ?? "") : params.prompt) as string,
    cwd: typeof cwd === "string" || !continues ? caller.path(cwd ?? ".") : undefined,
    env: caller.environment(),
  };
}

export const JOB_REQUESTS = {
  start: request({
    params: (fields) => ({ ...startFields(fields), ticket: fields.text.optional() }),
    result: record({ job: Job, steered: flag }),
    access: ANYONE,
  }),

  /** The caller's `start` with this ticket still gets its answer: a refusal once nothing of it is left, or else its job. */
  withdrawStart: request({
    params: ({ text }) => ({ ticket: text }),
    result: record({}),
    access: ANYONE,
  }),

  preview: request({
    params: startFields,
    result: Preview,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** What `run`, or with a `conversation` `send`, would start. It refuses what they would, and starts nothing. */
      preview: (options: StartOptions) => call(startParams(options, caller)),
    }),
  }),

  jobs: request({
    params: ({ z, text }) => ({
      ids: z.array(text).min(1),
      until: z.enum(["now", "any", "all"]),
      replyLimit: z.int().min(0).optional(),
      orUnreachable: z.boolean().optional(),
    }),
    result: array(Job),
    access: ANYONE,
  }),

  /** With `follow`, the answer waits until there is an event or the end. */
  events: request({
    params: ({ z, text }) => ({
      /** Null is every tree. */
      id: text.nullable(),
      after: z.union([z.int().min(0), z.literal("now")], 'must be a seq or "now"'),
      follow: z.boolean(),
      types: z.array(z.string()).readonly().optional(),
      /** Leaves out what is below the job. */
      own: z.boolean().optional(),
    }),
    result: record({ events: list(event), cursor: count, done: flag }),
    access: ANYONE,
  }),

  cancel: request({
    params: ({ text }) => ({ id: text }),
    result: array(Job),
    access: ANYONE,
    client: (call) => ({
      /** Stops a job or a conversation's jobs, and resolves with those that it stopped once nothing of them runs. */
      cancel: (id: string) => call({ id }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/cancel",
        summary: "Stop it and all below it",
        listAs: "jobs",
        serve: (client, { id }) => client.cancel(id),
      },
      {
        at: "POST /jobs/{id}/cancel",
        summary: "Stop it and all below it",
        listAs: "jobs",
        serve: (client, { id }) => client.cancel(id),
      },
    ],
  }),

  list: request({
    params: ({ z, text }) => ({
      all: z.boolean().optional(),
      under: text.optional(),
      latest: z.int().min(1).optional(),
      place: z.strictObject({ table: z.enum(LISTED), before: z.int() }).optional(),
    }),
    // A result without a `place` is the last page.
    result: both(Listing, record({ place: optional(record({ table: oneOf(LISTED), before: count })) })),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** Work under way and recent conversations; or `all`; or all in and `under` one conversation; or the `latest` so many jobs. */
      list: (options: { readonly all?: boolean; readonly under?: string; readonly latest?: number } = {}) =>
        wholeListing(call, options),
    }),
    routes: [
      {
        at: "GET /tree",
        summary: "Work under way and recent conversations, or all in and `under` one conversation",
        takes: ["under"],
        answers: Listing,
        serve: (client, { input }) => client.list(input),
      },
    ],
  }),

  status: request({
    params: ({ duration }) => ({ since: duration.optional() }),
    result: Status,
    access: onlyTheUserMay("see the status of every tree"),
    client: (call) => ({
      /** The jobs that you have started, by what they need: all under way, and the last of each conversation `since` so long ago. */
      status: (options: { readonly since?: Duration } = {}) => call(options),
    }),
    routes: [
      {
        at: "GET /status",
        summary: "What needs you, what runs, what has failed and what is done",
        takes: ["since"],
        serve: (client, { input }) => client.status(input),
      },
    ],
  }),

  jobPage: request({
    params: ({ z, text }) => ({ cursor: z.string().optional(), key: text.optional() }),
    result: Page(Job),
    access: ANYONE,
    client: (call) => ({
      /** Every job, oldest first, 50 at a time. */
      jobs: (options: { readonly cursor?: string; readonly key?: string } = {}) => call(options),
    }),
    routes: [
      {
        at: "GET /jobs",
        summary: "Every job, oldest first, or the one with this idempotency `key`",
        takes: ["cursor", "key"],
        listAs: "jobs",
        serve: (client, { input }) => client.jobs(input),
      },
    ],
  }),
};

export const jobMethods = methodsOf(JOB_REQUESTS);
