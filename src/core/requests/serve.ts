import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Backend } from "../../api/backend.ts";
import { type Credentials, notFromInside } from "../../api/credentials.ts";
import { type Validated, type Method, REQUESTS, type Results } from "../../api/requests.ts";
import { validateParams } from "../../api/validate-params.ts";
import { explainMissingInstallation } from "../../programs.ts";
import { type Caller, identify } from "../jobs/caller.ts";
import type { JobServices } from "../jobs/job-services.ts";
import * as answer from "./answer.ts";
import * as archive from "./archive.ts";
import * as attach from "./attach.ts";
import * as changes from "./changes.ts";
import * as collect from "./collect.ts";
import * as control from "./control.ts";
import * as conversations from "./conversations.ts";
import * as housekeeping from "./housekeeping.ts";
import * as list from "./list.ts";
import * as observe from "./observe.ts";
import { openPatchesOf } from "./open-patches.ts";
import * as pages from "./pages.ts";
import * as plans from "./plans.ts";
import * as preview from "./preview.ts";
import * as pullRequests from "./pull-requests.ts";
import * as questions from "./questions.ts";
import * as rules from "./rules.ts";
import * as sandbox from "./sandbox.ts";
import * as start from "./start.ts";
import * as status from "./status.ts";
import * as tasks from "./tasks.ts";
import * as tokens from "./tokens.ts";
import * as vendorProgram from "./vendor-program.ts";

type Handlers = {
  [M in Method]: (caller: Caller, params: Validated<M>, signal?: AbortSignal) => Results[M] | Promise<Results[M]>;
};

/** A request's handler is what one of these modules exports under the request's name. */
const HANDLERS: Handlers = {
  ...answer,
  ...archive,
  ...attach,
  ...changes,
  ...collect,
  ...control,
  ...conversations,
  ...housekeeping,
  ...list,
  ...observe,
  ...pages,
  ...plans,
  ...preview,
  ...pullRequests,
  ...questions,
  ...rules,
  ...sandbox,
  ...start,
  ...status,
  ...tasks,
  ...tokens,
  ...vendorProgram,
};

function validateAccess({ services, guest, inside }: Caller, method: Method): void {
  const { access } = REQUESTS[method];
  if (inside && access.agents !== true) throw notFromInside(access.agents.cannot);
  if (!guest) return;
  if (!services.journal.tokens.withDigest(guest.digest))
    throw new AgentctlError("access.denied", "This token has been revoked.");
  if (!access.tokens) throw new AgentctlError("access.denied", "A named token can only start and follow its own jobs.");
}

export interface Served extends Backend {
  /** Where a named token works unless its request says otherwise. */
  readonly base?: string;
}

/** The core as one caller sees it. */
export function serve(services: JobServices, credentials: Credentials): Served {
  const caller = identify(services, credentials);
  return {
    inside: caller.inside !== undefined,
    async call(method, params, signal) {
      services.changes.throwIfEnded();
      validateAccess(caller, method);
      try {
        const result = await HANDLERS[method](caller, validateParams(method, params), signal);
        // A token may have been revoked during a long wait.
        validateAccess(caller, method);
        return result;
      } catch (error) {
        throw explainMissingInstallation(error);
      }
    },
    base: caller.guest?.scope.directories[0],
    async close() {
      attach.detachAll(caller);
      await openPatchesOf(caller).close();
    },
  };
}
