import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import type * as Scope from "effect/Scope";
import type { AgentctlError } from "../../machines/domain/failure.ts";
import { toAgentctlError } from "../host/typed-failure.ts";

/**
 * Runs the process's main program in one scope. SIGINT and SIGTERM interrupt the program, which is no failure.
 * Settles once the scope has closed, and leaves the exit to the caller, who has yet to say how things went.
 */
export function runMain(program: Effect.Effect<void, AgentctlError, Scope.Scope>): Promise<void> {
  return new Promise((resolve, reject) =>
    NodeRuntime.runMain(Effect.scoped(program), {
      disableErrorReporting: true,
      teardown: (exit) =>
        Exit.isSuccess(exit) || Cause.hasInterruptsOnly(exit.cause)
          ? resolve()
          : reject(toAgentctlError(Cause.squash(exit.cause))),
    }),
  );
}
