import { setTimeout } from "node:timers/promises";
import { AgentctlError, type Failure, failureOf } from "../../machines/domain/failure.ts";
import type { SupervisedProcess } from "../process/supervised.ts";
import { LineTooLong } from "../wire/lines.ts";
import type { Launch } from "./adapter.ts";
import { exited, lineTooLong } from "./failures.ts";

/** The end of stdout and the exit arrive in either order, and the exit code is the better explanation. */
const EXIT_WAIT = 500;

/** What a request rejects with when its child can answer no more. */
export class Died extends AgentctlError {
  constructor({ code, message }: Failure) {
    super(code, message);
  }
}

/** Resolves when a process has exited or fallen silent. `silent` resolves at the end of its output, with any error. */
export function deathOf(launch: Launch, child: SupervisedProcess, silent: Promise<unknown>): Promise<Failure> {
  return Promise.race([
    child.exited.then((ending) => exited(launch, ending, child.stderrTail)),
    silent.then(async (error) => {
      if (error) return error instanceof LineTooLong ? lineTooLong(launch) : failureOf(error);
      await setTimeout(EXIT_WAIT, undefined, { ref: false });
      return exited(launch, "closed its stdout", child.stderrTail);
    }),
  ]);
}
