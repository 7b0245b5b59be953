import type { z } from "zod";
import { changedFile } from "../domain-shapes.ts";
import { WorktreeInfo } from "../records.ts";
import { flag, list, optional, record, text } from "../shape.ts";
import { methodsOf, onlyTheUserMay, request, type RouteRow, USER_AND_AGENTS } from "./row.ts";

/** Paths are from the top of the checkout. A note is a sentence for whoever reads the result. */
const changed = { files: list(changedFile), notes: list(text) };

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
    params: ({ z, text }) => ({ id: text, markers: z.boolean().optional(), version: text.optional() }),
    /** `marked` are the files that now have conflict markers. */
    result: record({ conversation: text, directory: text, ...changed, marked: list(text) }),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /**
       * Merges a worktree's changes into the checkout that it came from, all or nothing, or throws `changes.conflict`.
       * With `markers`, text that conflicts is written with both sides. With the `version` of a diff, nothing else is applied.
       */
      apply: (conversation: string, options?: { readonly markers?: boolean; readonly version?: string }) =>
        call({ ...options, id: conversation }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/apply",
        summary: "Merge its worktree's changes into the checkout that it came from",
        takes: ["markers", "version"],
        serve: (client, { id, input }) => client.apply(id, input),
      },
    ],
  }),

  discard: request({
    params: ({ text }) => ({ id: text }),
    result: record({ conversation: text, worktree: WorktreeInfo, ...changed }),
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
    params: ({ z, text }) => ({ id: text, undone: z.boolean().optional() }),
    /** `undone` says how the turn stands now. */
    result: record({ job: text, directory: text, undone: flag, ...changed }),
    access: onlyTheUserMay("undo a turn"),
    client: (call) => ({
      /** Takes back what a job, or a conversation's last turn, has changed. A second call takes back the first, unless `undone` says how the turn is to stand. */
      undo: (id: string, options?: { readonly undone?: boolean }) => call({ ...options, id }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/undo",
        summary: "Take back its last turn, or that undo",
        takes: ["undone"],
        serve: (client, { id, input }) => client.undo(id, input),
      },
      {
        at: "POST /jobs/{id}/undo",
        summary: "Take back its changes, or that undo",
        takes: ["undone"],
        serve: (client, { id, input }) => client.undo(id, input),
      },
    ],
  }),
};

export const changeMethods = methodsOf(CHANGE_REQUESTS);
