import { z } from "zod";
import { VERSION } from "../../../adapters/wire/version.ts";
import type { Orchestrator, ResumeOptions, RunOptions, StartOptions } from "../../api/orchestrator.ts";
import { Job, Preview } from "../../api/records.ts";
import type { Params } from "../../api/requests.ts";
import { openOverHttp, SETTINGS } from "../../api/settings.ts";
import { count, flag, record, text } from "../../api/shape.ts";
import { EVENT_ROUTES } from "./events.ts";
import { type Route, route } from "./route.ts";
import { picked, TABLE_ROUTES } from "./table-routes.ts";

/** What the holder of a token may set when starting a job. */
const START_OPTIONS: readonly (keyof Params<"start">)[] = [
  "agent",
  "prompt",
  "cwd",
  "name",
  "close",
  ...openOverHttp(SETTINGS),
  "onBusy",
  "idempotencyKey",
  "confirmCost",
  "worktree",
  "base",
  "contest",
  "reviews",
  "apply",
  "callerDepth",
  "schema",
];

function start(agents: Orchestrator, body: unknown): Promise<unknown> {
  const { conversation, ...request } = body as Partial<Params<"start">>;
  // The request returns long before the job asks anything.
  const options = { ...request, inbox: true } as RunOptions;
  return conversation === undefined ? agents.run(options) : agents.send(conversation, options);
}

/** Those of the table, and those that are more than one plain method. */
export const ROUTES: readonly Route[] = [
  route("GET /health", "Whether the daemon answers", {
    open: true,
    output: record({ ok: flag, service: text, pid: count, version: text }),
    serve: () => ({ ok: true, service: "agentctl", pid: process.pid, version: VERSION }),
  }),
  ...TABLE_ROUTES,
  route("POST /conversations/{id}/jobs", "Send it a prompt", {
    input: picked("start", START_OPTIONS),
    output: Job,
    status: 201,
    serve: ({ agents, id, body }) => start(agents, { ...(body as object), conversation: id }),
  }),
  route("POST /jobs", "Start an `agent`, or send to a `conversation`. Approvals go to the inbox", {
    input: picked("start", ["conversation", ...START_OPTIONS]),
    output: Job,
    status: 201,
    serve: ({ agents, body }) => start(agents, body),
  }),
  route("POST /preview", "What that, or a `resume`, would start, and at what price. It starts nothing", {
    input: picked("start", ["conversation", "resume", ...START_OPTIONS]).partial(),
    output: Preview,
    serve: ({ agents, body }) => agents.preview(body as StartOptions),
  }),
  route(
    "POST /jobs/{id}/resume",
    "Have its agent go on where it stopped. That happens once, however often it is asked",
    {
      input: picked("start", ["prompt", "confirmCost", ...openOverHttp(SETTINGS)]).partial(),
      output: Job,
      status: 201,
      serve: ({ agents, id, body }) => agents.resume(id, { ...(body as ResumeOptions), inbox: true }),
    },
  ),
  route("GET /jobs/{id}", "One, as it stands or after up to `wait` for it to settle", {
    input: z.strictObject({ wait: z.string().optional() }),
    output: Job,
    serve: ({ agents, id, input: { wait }, signal }) =>
      wait === undefined ? agents.result(id) : agents.wait(id, { timeout: wait, signal }),
  }),
  ...EVENT_ROUTES,
];
