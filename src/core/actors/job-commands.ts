// A job's own commands: the set-up before its turn, and the check after it.
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { commandDenied } from "../../../machines/domain/job-endings.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import { type Task, task } from "../actor.ts";
import type { JsonSchema } from "../schema/types.ts";
import type { Supervisor } from "../supervisor.ts";
import { turnForFailedCheck } from "../work/check-prompt.ts";
import { lackOfSetUp } from "../work/missing-program.ts";
import type { Workplaces } from "../work/workplaces.ts";
import { askGate } from "./ask-gate.ts";
import type { LiveJob } from "./job.ts";

/**
 * Those that need the approval which any command does. A set-up comes from the config, but runs on files that a parent
 * who may edit could have prepared for it.
 */
export function commandsToApprove({ check, setUp }: JobSettings, parent: JobSettings | undefined) {
  const commands = { "set-up": parent?.mayWrite ? setUp?.command : undefined, check: check?.command };
  return Object.entries(commands).flatMap(([what, command]) => (command === undefined ? [] : [{ what, command }]));
}

export class JobCommands {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  readonly #schema: JsonSchema | undefined;
  /** Settles once no process of the last command is left. */
  #running: Promise<unknown> = Promise.resolve();

  constructor(supervisor: Supervisor, job: LiveJob, schema: JsonSchema | undefined) {
    this.#supervisor = supervisor;
    this.#job = job;
    this.#schema = schema;
  }

  askForApproval(): Task<JobEvent> {
    const { settings, above, conversation } = this.#job;
    const startersMode = (above?.settings ?? settings).approve;
    return task<JobEvent>(async (signal) => {
      for (const { what, command } of commandsToApprove(settings, above?.settings)) {
        const title = `the ${what} of ${conversation.id}`;
        const request: PermissionRequest = {
          kind: "execute",
          title,
          command,
          paths: [],
          input: { command },
          content: [],
        };
        const { answer, by, reason } = await askGate(this.#supervisor, this.#job, request, { signal, startersMode });
        if (answer !== "allow") return { type: "commandsRuled", refusal: commandDenied(what, command, by, reason) };
      }
      return { type: "commandsRuled" };
    });
  }

  setUp(): Task<JobEvent> | void {
    const { journal, interpreter } = this.#supervisor;
    const { settings, conversation, actor } = this.#job;
    const stored = () => journal.conversations.get(conversation.id)!.settings;
    // A job before it in the queue may have done it.
    if (!stored().needsSetUp) return actor.send({ type: "setUpEnded" });
    if (settings.setUp!.command !== undefined) this.#job.notice(`Sets up: ${settings.setUp!.command}`);
    return this.#run(async (workplaces, signal) => {
      try {
        await workplaces.setUp(this.#job, signal);
      } catch (error) {
        return { type: "setUpEnded", failure: failed(failureOf(error)) };
      }
      const done = () =>
        journal.conversations.update(conversation.id, { settings: { ...stored(), needsSetUp: false } });
      interpreter.step(done);
      return { type: "setUpEnded" };
    });
  }

  runCheck(): Task<JobEvent> {
    const job = this.#job;
    const { command, rounds } = job.settings.check!;
    const round = (job.actor.snapshot.context.furtherTurns.check ?? 0) + 1;
    job.notice(`Checks, round ${round} of ${rounds}: ${command}`);
    return this.#run(async (workplaces, signal) => {
      const run = await workplaces.check(job, signal);
      const passed = run.succeeded && !signal.aborted;
      const row = this.#supervisor.journal.conversations.get(job.conversation.id)!;
      const lack = await lackOfSetUp(run, () => workplaces.patchSoFar(row, job.tree.env ?? {}, signal));
      this.#supervisor.interpreter.step(() => {
        const checked = { command, passed, rounds: round, output: run.output };
        job.storeSettings({ checked: { ...checked, ...(lack !== undefined && { couldNotStart: true }) } });
        if (passed) job.notice("The check has passed.");
      });
      if (passed) return { type: "accepted" };
      return { type: "rejected", further: turnForFailedCheck(this.#supervisor, job, run, round, this.#schema, lack) };
    });
  }

  awaitEnd(): Task<JobEvent> {
    return task<JobEvent>(() => this.#running.then(() => ({ type: "commandEnded" })));
  }

  #run(work: (workplaces: Workplaces, signal: AbortSignal) => Promise<JobEvent>): Task<JobEvent> {
    return task((signal) => {
      const answer = this.#supervisor.workplaces().then((workplaces) => {
        signal.throwIfAborted();
        return work(workplaces, signal);
      });
      this.#running = answer.catch(() => {});
      return answer;
    });
  }
}
