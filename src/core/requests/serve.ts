import { JITLESS } from "../../../adapters/wire/jitless.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Backend, Results } from "../../api/backend.ts";
import type { Credentials } from "../../api/credentials.ts";
import { type Checked, type Method, REQUESTS } from "../../api/requests.ts";
import { didYouMean } from "../../api/suggest.ts";
import type { Supervisor } from "../supervisor.ts";
import { answer } from "./answer.ts";
import { exportPage, identity, receipt, search, spending } from "./archive.ts";
import { attach, detach, detachAll } from "./attach.ts";
import { type Caller, identify } from "./caller.ts";
import { patch } from "./clones.ts";
import { cancel, close } from "./control.ts";
import { create, describe, update } from "./conversations.ts";
import { gc, remove } from "./housekeeping.ts";
import { agents, approvals, events, jobs, list, plugins } from "./observe.ts";
import { conversationPage, jobPage } from "./pages.ts";
import { preview } from "./preview.ts";
import { changeRule, rules, scanRules } from "./rules.ts";
import { start } from "./start.ts";
import { createToken, revokeToken, tokens } from "./tokens.ts";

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
  receipt,
  patch,
  identity,
  plugins,
  tokens,
  createToken,
  revokeToken,
};

/** A named token gets these, each of which keeps to what its caller may see, and no request that is added later. */
const FOR_GUESTS: readonly Method[] = [
  "start",
  "preview",
  "jobs",
  "jobPage",
  "events",
  "cancel",
  "close",
  "describe",
  "approvals",
  "answer",
  "agents",
  "export",
  "receipt",
  "identity",
];

function admitGuest({ supervisor, guest }: Caller, method: Method): void {
  if (!guest) return;
  if (!supervisor.journal.tokens.withDigest(guest.digest))
    throw new AgentctlError("access.denied", "This token has been revoked.");
  if (!FOR_GUESTS.includes(method))
    throw new AgentctlError("access.denied", "A named token can only start and follow its own jobs.");
}

export interface Served extends Backend {
  /** Where a named token works unless its request says otherwise. */
  readonly base?: string;
}

function check<M extends Method>(method: M, params: unknown): Checked<M> {
  const schema = REQUESTS[method];
  const { data, error } = schema.safeParse(params, JITLESS);
  if (!error) return data as Checked<M>;
  const issue = error.issues[0]!;
  const problem =
    issue.code === "unrecognized_keys"
      ? `There is no option "${issue.keys[0]}".${didYouMean(issue.keys[0]!, Object.keys(schema.shape))}`
      : `${issue.path.join(".")}: ${issue.message.replace("Invalid input: ", "")}.`;
  throw new AgentctlError("usage.invalid", problem);
}

/** The core as one caller sees it. */
export function serve(supervisor: Supervisor, credentials: Credentials): Served {
  const caller = identify(supervisor, credentials);
  return {
    inside: caller.inside !== undefined,
    async call(method, params, signal) {
      supervisor.changes.throwIfEnded();
      admitGuest(caller, method);
      const result = await HANDLERS[method](caller, check(method, params), signal);
      // It may have been revoked during a long wait.
      admitGuest(caller, method);
      return result;
    },
    base: caller.guest?.scope.directories[0],
    close: async () => detachAll(caller),
  };
}
