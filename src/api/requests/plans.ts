import { failure } from "../domain-shapes.ts";
import type { ParamFields } from "../fields.ts";
import { landed, Plan } from "../plan-records.ts";
import type { TurnOptions } from "../request-options.ts";
import {
  type CheckSettings,
  openOverHttp,
  optionalParams,
  SETTINGS,
  type TreeSettings,
  type TurnSettings,
} from "../settings.ts";
import { both, list, optional, record, text } from "../shape.ts";
import { methodsOf, request, USER_AND_AGENTS } from "./row.ts";

/** As for `run`, but unattended unless given otherwise. `budget` is for the whole plan, and `sandbox: false` does without one. */
export interface PlanSettings
  extends TurnSettings, TreeSettings, Pick<TurnOptions, keyof CheckSettings | "confirmCost"> {
  /** Tries the tasks that have failed again: all of them, or those with these ids. */
  readonly retry?: boolean | string[];
}

export interface PlanOptions extends PlanSettings {
  /** A list of tasks in Markdown: its file, or else the text itself. */
  readonly file?: string;
  readonly text?: string;
  /** For the tasks that name none. */
  readonly agent?: string;
  /** Default: the current directory. */
  readonly cwd?: string;
  /** Default: `agentctl/` and the file's name. */
  readonly branch?: string;
  /** Where a new branch begins. Default: HEAD. */
  readonly base?: string;
  /** So many tasks at a time. Default: 4. */
  readonly parallel?: number;
  /** No task waits for the one before it, unless it says so. */
  readonly anyOrder?: boolean;
  /** The ids of the only tasks to run. */
  readonly only?: string[];
  /** A git remote, to which the branch is pushed after each landing. A pool's workers clone it from there. */
  readonly remote?: string;
  /** Starts and stores nothing. */
  readonly dryRun?: boolean;
  /** When it ends, what has landed is pushed and gets a pull request: a draft if tasks are left, or with `draft`. */
  readonly pr?: boolean;
  readonly draft?: boolean;
}

export interface LandOptions {
  /** Default: the branch that each began on. A new name makes the branch. */
  readonly onto?: string;
  /** Resolves at once, with nothing. Each Conversation later has `landed` or `landError`. */
  readonly background?: boolean;
}

const ids = ({ z, text }: ParamFields) => z.array(text, "must be a list of ids").min(1);

/** A file or a branch is looked for in the checkout of `cwd`. */
const whichPlan = ({ text }: ParamFields) => ({ id: text, cwd: text });

function settingFields(fields: ParamFields) {
  const { z, env, price } = fields;
  return {
    env,
    ...optionalParams(SETTINGS, fields),
    confirmCost: z.union([z.boolean(), price], "must be true, false or a price").optional(),
    retry: z.union([z.boolean(), ids(fields)], "must be true, or a list of ids").optional(),
  };
}

const OVER_HTTP = [...openOverHttp(SETTINGS), "confirmCost", "retry"] as const;

export const PLAN_REQUESTS = {
  startPlan: request({
    params: (fields) => ({
      file: fields.text.optional(),
      text: fields.z.string().optional(),
      agent: fields.text.optional(),
      cwd: fields.text,
      branch: fields.text.optional(),
      base: fields.text.optional(),
      remote: fields.text.optional(),
      parallel: fields.count.optional(),
      anyOrder: fields.flag.optional(),
      only: ids(fields).optional(),
      dryRun: fields.flag.optional(),
      pr: fields.flag.optional(),
      draft: fields.flag.optional(),
      ...settingFields(fields),
    }),
    result: Plan,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** Starts a plan, or goes on with the one that has this file and branch. It resolves once that is stored. */
      plan: (options: PlanOptions) =>
        call({ ...options, cwd: caller.path(options.cwd ?? "."), env: caller.environment() }),
    }),
    routes: [
      {
        at: "POST /plans",
        summary: "Start a plan, or go on with it",
        takes: [
          "file",
          "text",
          "agent",
          "branch",
          "base",
          "parallel",
          "anyOrder",
          "only",
          "dryRun",
          "pr",
          "draft",
          ...OVER_HTTP,
        ],
        alsoTakes: ({ text }) => ({ cwd: text.optional() }),
        serve: (client, { input }) => client.plan(input as PlanOptions),
      },
    ],
  }),

  resumePlan: request({
    params: (fields) => ({ ...whichPlan(fields), ...settingFields(fields) }),
    result: Plan,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** Goes on with a plan as it was started, but for the settings that are given. */
      resumePlan: (id: string, options?: PlanSettings) =>
        call({ ...options, id, cwd: caller.path("."), env: caller.environment() }),
    }),
    routes: [
      {
        at: "POST /plans/{id}/resume",
        summary: "Go on with it, and with `retry` try tasks that have failed again",
        takes: OVER_HTTP,
        serve: (client, { id, input }) => client.resumePlan(id, input as PlanSettings),
      },
    ],
  }),

  readPlan: request({
    params: (fields) => ({ ...whichPlan(fields), until: fields.z.enum(["now", "begun", "ended"]) }),
    result: Plan,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** A plan as it stands, by its id, its file or its branch. Never waits. */
      readPlan: (id: string) => call({ id, cwd: caller.path("."), until: "now" }),
    }),
    routes: [
      { at: "GET /plans/{id}", summary: "The plan as it stands", serve: (client, { id }) => client.readPlan(id) },
    ],
  }),

  cancelPlan: request({
    params: whichPlan,
    result: Plan,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** Resolves once nothing of it runs. What has landed stays, and so do the other tasks' worktrees. */
      cancelPlan: (id: string) => call({ id, cwd: caller.path(".") }),
    }),
    routes: [
      {
        at: "POST /plans/{id}/cancel",
        summary: "Stop all of its tasks",
        serve: (client, { id }) => client.cancelPlan(id),
      },
    ],
  }),

  land: request({
    params: (fields) => ({
      conversations: ids(fields),
      onto: fields.text.optional(),
      background: fields.flag.optional(),
      env: fields.env,
    }),
    result: record({
      landed: list(both(record({ conversation: text }), landed)),
      failed: optional(list(record({ conversation: text, error: failure }))),
    }),
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** Makes one checked commit of each worktree's work, once that has settled. It throws if none lands. */
      land: (conversations: string | readonly string[], options?: LandOptions) =>
        call({ ...options, conversations: [conversations].flat(), env: caller.environment() }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/land",
        summary: "Make one checked commit of its worktree's work",
        takes: ["onto", "background"],
        serve: (client, { id, input }) => client.land(id, input),
      },
    ],
  }),
};

export const planMethods = methodsOf(PLAN_REQUESTS);
