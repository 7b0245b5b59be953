import { RARELY } from "../../../adapters/wire/rarely.ts";
import { AgentctlError } from "../../../machines/failure.ts";
import type { Backend, Results } from "../../api/backend.ts";
import { type Checked, type Method, REQUESTS } from "../../api/requests.ts";
import { didYouMean } from "../../api/suggest.ts";
import type { Supervisor } from "../supervisor.ts";
import { exportPage, search, spending } from "./archive.ts";
import { changeRule, rules, scanRules } from "./rules.ts";
import { attach, detach, detachAll } from "./attach.ts";
import { type Caller, type Credentials, identify } from "./caller.ts";
import { answer, cancel, close } from "./control.ts";
import { create, describe, update } from "./conversations.ts";
import { gc, remove } from "./housekeeping.ts";
import { agents, approvals, events, jobs, list } from "./observe.ts";
import { conversationPage, jobPage } from "./pages.ts";
import { preview } from "./preview.ts";
import { start } from "./start.ts";

type Handlers = {
  [M in Method]: (caller: Caller, params: Checked<M>, signal?: AbortSignal) => Results[M] | Promise<Results[M]>;
};

const HANDLERS: Handlers = {
  start,
  preview,
  jobs,
  events,
  cancel,
  close,
  list,
  approvals,
  answer,
  agents,
  remove,
  gc,
  create,
  update,
  describe,
  conversationPage,
  jobPage,
  attach,
  detach,
  search,
  spending,
  export: exportPage,
  rules,
  scanRules,
  changeRule,
};

function check<M extends Method>(method: M, params: unknown): Checked<M> {
  const schema = REQUESTS[method];
  const { data, error } = schema.safeParse(params, RARELY);
  if (!error) return data as Checked<M>;
  const issue = error.issues[0]!;
  const problem =
    issue.code === "unrecognized_keys"
      ? `There is no option "${issue.keys[0]}".${didYouMean(issue.keys[0]!, Object.keys(schema.shape))}`
      : `${issue.path.join(".")}: ${issue.message.replace("Invalid input: ", "")}.`;
  throw new AgentctlError("usage.invalid", problem);
}

/** The core as one caller sees it. */
export function serve(supervisor: Supervisor, credentials: Credentials): Backend {
  const caller = identify(supervisor, credentials);
  return {
    inside: caller.inside !== undefined,
    async call(method, params, signal) {
      supervisor.changes.throwIfEnded();
      return HANDLERS[method](caller, check(method, params), signal);
    },
    close: async () => detachAll(caller),
  };
}
