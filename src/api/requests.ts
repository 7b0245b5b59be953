import type { z } from "zod";
import { ARCHIVE_REQUESTS, archiveMethods } from "./requests/archive.ts";
import { CHANGE_REQUESTS, changeMethods } from "./requests/changes.ts";
import { CONVERSATION_REQUESTS, conversationMethods } from "./requests/conversations.ts";
import { INBOX_REQUESTS, inboxMethods } from "./requests/inbox.ts";
import { JOB_REQUESTS, jobMethods } from "./requests/jobs.ts";
import { PLAN_REQUESTS, planMethods } from "./requests/plans.ts";
import { PULL_REQUEST_REQUESTS, pullRequestMethods } from "./requests/pull-requests.ts";
import type { AnyCall, CallerSide } from "./requests/row.ts";
import { RULE_REQUESTS, ruleMethods } from "./requests/rules.ts";
import { SETUP_REQUESTS, setupMethods } from "./requests/setup.ts";
import { TASK_REQUESTS } from "./requests/tasks.ts";
import type { ValueOf } from "./shape.ts";

/**
 * The table of requests, by their names on the wire. The types below, the checks of parameters and of access, the plain
 * methods of the Orchestrator and of the Effect service, the HTTP routes and OpenAPI all derive from it.
 * A new request takes its row, and a handler of the same name in src/core/requests.
 */
export const REQUESTS = {
  ...JOB_REQUESTS,
  ...INBOX_REQUESTS,
  ...CONVERSATION_REQUESTS,
  ...CHANGE_REQUESTS,
  ...PLAN_REQUESTS,
  ...PULL_REQUEST_REQUESTS,
  ...TASK_REQUESTS,
  ...ARCHIVE_REQUESTS,
  ...SETUP_REQUESTS,
  ...RULE_REQUESTS,
};

export type Method = keyof typeof REQUESTS;
export type ParamsSchema<M extends Method> = {
  [Name in Method]: z.ZodObject<ReturnType<(typeof REQUESTS)[Name]["params"]>, z.core.$strict>;
}[M];
/** As they travel. */
export type Params<M extends Method> = z.input<ParamsSchema<M>>;
/** As the handler gets them. */
export type Validated<M extends Method> = z.output<ParamsSchema<M>>;
export type Results = { [M in Method]: ValueOf<(typeof REQUESTS)[M]["result"]> };

/** The methods that make one request and return its result. */
export interface PlainMethods
  extends
    ReturnType<typeof jobMethods>,
    ReturnType<typeof inboxMethods>,
    ReturnType<typeof conversationMethods>,
    ReturnType<typeof changeMethods>,
    ReturnType<typeof planMethods>,
    ReturnType<typeof pullRequestMethods>,
    ReturnType<typeof archiveMethods>,
    ReturnType<typeof setupMethods>,
    ReturnType<typeof ruleMethods> {}

export function plainMethods(call: AnyCall, caller: CallerSide): PlainMethods {
  return {
    ...jobMethods(call, caller),
    ...inboxMethods(call, caller),
    ...conversationMethods(call, caller),
    ...changeMethods(call, caller),
    ...planMethods(call, caller),
    ...pullRequestMethods(call, caller),
    ...archiveMethods(call, caller),
    ...setupMethods(call, caller),
    ...ruleMethods(call, caller),
  };
}
