import type { z } from "zod";
import { applied, changedFile } from "../domain-shapes.ts";
import type { ParamFields } from "../fields.ts";
import { WorktreeInfo } from "../records.ts";
import { flag, list, optional, record, text } from "../shape.ts";
import { methodsOf, onlyTheUserMay, request, type RouteRow, USER_AND_AGENTS } from "./row.ts";

/** Paths are from the top of the checkout. A note is a sentence for whoever reads the result. */
const changed = { files: list(changedFile), notes: list(text) };

interface NamedPaths {
  /** Only these files or folders: from `cwd`, or from the top of the checkout. */
  readonly paths?: readonly string[];
  readonly cwd?: string;
}

export interface ApplyOptions extends NamedPaths {
  /** Text that conflicts is written with both sides. */
  readonly markers?: boolean;
  /** The side that wins each other conflict. */
  readonly conflicts?: "mine" | "theirs";
  /** Takes the last apply out again. */
  readonly revert?: boolean;
  /** Also work whose check has failed, also on another branch, and also in the middle of a rebase or a merge. */
  readonly force?: boolean;
  /** That of a diff. Nothing else is applied. */
  readonly version?: string;
}

export interface UndoOptions extends NamedPaths {
  /** How the turn is to stand. Default: the other way than now. */
  readonly undone?: boolean;
  /** For changes in the user's checkout that are not known to be the agent's. Default: throw `changes.unsure`. */
  readonly others?: "undo" | "keep";
}

const namedPaths = ({ z, text }: ParamFields) => ({ paths: z.array(text).readonly().optional(), cwd: text.optional() });

type DiffRoute = RouteRow<z.ZodRawShape, { diff(id: string, options: { stat: boolean }): Promise<unknown> }>;

function diffRoute(at: DiffRoute["at"]): DiffRoute & { takes?: never } {
  return {
    at,
    summary: "What it has changed",
    alsoTakes: ({ z }) => ({ stat: z.enum(["true", "false"]).optional() }),
    serve: (client, { id, input }) => client.diff(id, { stat: input.stat === "true" }),
  };
}

export const CHANGE_REQUESTS = {
  diff: request({
    params: ({ z, text }) => ({ id: text, stat: z.boolean().optional() }),
    /** `version` stands for just these changes. `undone` is for a job. */
    result: record({ ...changed, patch: text, version: text, undone: optional(flag) }),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** What a job or a conversation has changed. `git apply` takes the `patch`, which with `stat` is left empty. */
      diff: (id: string, options?: { readonly stat?: boolean }) => call({ ...options, id }),
    }),
    routes: [diffRoute("GET /conversations/{id}/diff"), diffRoute("GET /jobs/{id}/diff")],
  }),

  apply: request({
    params: (fields) => ({
      id: fields.text,
      ...namedPaths(fields),
      markers: fields.z.boolean().optional(),
      conflicts: fields.z.enum(["mine", "theirs"], "must be mine or theirs").optional(),
      revert: fields.z.boolean().optional(),
      force: fields.z.boolean().optional(),
      version: fields.text.optional(),
    }),
    result: applied,
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** Merges a worktree's changes into the checkout that it came from, all or nothing, or throws `changes.conflict`. */
      apply: (conversation: string, options?: ApplyOptions) => call({ ...options, id: conversation }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/apply",
        summary: "Merge its worktree's changes into the checkout that it came from",
        takes: ["markers", "version", "paths", "conflicts", "revert", "force"],
        serve: (client, { id, input }) => client.apply(id, input),
      },
    ],
  }),

  updateWorktree: request({
    params: ({ text, env }) => ({ id: text, env }),
    /** `job` has been started to resolve the `conflicts`. */
    result: record({
      conversation: text,
      branch: text,
      commit: text,
      ...changed,
      conflicts: list(text),
      job: optional(text),
    }),
    access: onlyTheUserMay("update a worktree"),
    client: (call, caller) => ({
      /** Brings a worktree up to the branch that it began on. Its agent is asked to resolve any conflict. */
      updateWorktree: (conversation: string) => call({ id: conversation, env: caller.environment() }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/update",
        summary: "Bring its worktree up to the branch that it began on",
        serve: (client, { id }) => client.updateWorktree(id),
      },
    ],
  }),

  discard: request({
    params: ({ text }) => ({ id: text }),
    result: record({ conversation: text, worktree: WorktreeInfo, keptBranch: optional(flag), ...changed }),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** Closes a conversation and removes its worktree and branch. `diff` and `apply` work until it is removed. */
      discard: (conversation: string) => call({ id: conversation }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/discard",
        summary: "Close it, and remove its worktree and branch",
        serve: (client, { id }) => client.discard(id),
      },
    ],
  }),

  undo: request({
    params: (fields) => ({
      id: fields.text,
      ...namedPaths(fields),
      undone: fields.z.boolean().optional(),
      others: fields.z.enum(["undo", "keep"], "must be undo or keep").optional(),
    }),
    /** `undone` says how the turn stands now. */
    result: record({ job: text, directory: text, undone: flag, ...changed }),
    access: onlyTheUserMay("undo a turn"),
    client: (call) => ({
      /** Takes back what a job, or a conversation's last turn, has changed. A second call takes back the first. */
      undo: (id: string, options?: UndoOptions) => call({ ...options, id }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/undo",
        summary: "Take back its last turn, or that undo",
        takes: ["undone", "paths", "others"],
        serve: (client, { id, input }) => client.undo(id, input),
      },
      {
        at: "POST /jobs/{id}/undo",
        summary: "Take back its changes, or that undo",
        takes: ["undone", "paths", "others"],
        serve: (client, { id, input }) => client.undo(id, input),
      },
    ],
  }),
};

export const changeMethods = methodsOf(CHANGE_REQUESTS);
