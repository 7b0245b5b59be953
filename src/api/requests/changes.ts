import type { z } from "zod";
import { changedFile } from "../domain-shapes.ts";
import { WorktreeInfo } from "../records.ts";
import { flag, list, record, text } from "../shape.ts";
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
    result: record({ ...changed, patch: text }),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** What a job or a conversation has changed. `git apply` takes the `patch`, which with `stat` is left empty. */
      diff: (id: string, options?: { readonly stat?: boolean }) => call({ ...options, id }),
    }),
    routes: [diffRoute("GET /conversations/{id}/diff"), diffRoute("GET /jobs/{id}/diff")],
  }),

  apply: request({
    params: ({ z, text }) => ({ id: text, markers: z.boolean().optional() }),
    /** `marked` are the files that now have conflict markers. */
    result: record({ conversation: text, directory: text, ...changed, marked: list(text) }),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /**
       * Merges a worktree's changes into the checkout that it came from, all or nothing, or throws `changes.conflict`.
       * With `markers`, text that conflicts is written with both sides.
       */
      apply: (conversation: string, options?: { readonly markers?: boolean }) => call({ ...options, id: conversation }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/apply",
        summary: "Merge its worktree's changes into the checkout that it came from",
        takes: ["markers"],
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
    params: ({ text }) => ({ id: text }),
    /** `undone` says how the turn stands now. */
    result: record({ job: text, directory: text, undone: flag, ...changed }),
    access: onlyTheUserMay("undo a turn"),
    client: (call) => ({
      /** Takes back what a job, or a conversation's last turn, has changed. A second call takes back the first. */
      undo: (id: string) => call({ id }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/undo",
        summary: "Take back its last turn, or that undo",
        serve: (client, { id }) => client.undo(id),
      },
      {
        at: "POST /jobs/{id}/undo",
        summary: "Take back its changes, or that undo",
        serve: (client, { id }) => client.undo(id),
      },
    ],
  }),
};

export const changeMethods = methodsOf(CHANGE_REQUESTS);
