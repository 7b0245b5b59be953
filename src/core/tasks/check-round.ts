import { join } from "node:path";
import { testsMissing } from "../../../adapters/checks/test-counts.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import type { CheckRun, StoredCheck } from "../../../machines/domain/verdict.ts";
import type { VerdictEvent } from "../../../machines/verdict.ts";
import { counted } from "../../text/changes.ts";
import { someOf } from "../../text/some-of.ts";
import { askGate } from "../jobs/asking/ask-gate.ts";
import { HostGate } from "../jobs/asking/host-gate.ts";
import type { JobServices } from "../jobs/job-services.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { storeFacts } from "../jobs/store-job.ts";
import type { Step } from "../runtime/step.ts";
import { gitFor } from "../workspaces/git-caller.ts";
import { couldNotStart, lackOfSetUp } from "../workspaces/missing-program.ts";
import type { JudgedWork } from "../workspaces/workplaces.ts";

/** What there is to tell the agent and the user of a round. */
export interface CheckAccount {
  /** The run that has failed, or else the last. */
  run?: CheckRun;
  /** What kept the check from starting. */
  lack?: string;
  /** How the check is weaker than it was, as in `passes only with a changed a.test.js`. */
  weakness?: string;
  /** What the user has said along with a no. */
  reason?: string;
  /** The files have failed just so in the round before. */
  isUnchanged?: boolean;
}

const hasRun = (run: CheckRun | undefined): run is CheckRun =>
  run !== undefined && !run.notSetUp && !couldNotStart(run);

/** The runs of a job's check after one turn. What they show is stored with the job as it becomes known. */
export class CheckRound {
  readonly #services: JobServices;
  readonly #job: LiveJob;
  readonly #earlier: StoredCheck | undefined;
  readonly account: CheckAccount = {};
  #work: JudgedWork | undefined;
  #before: CheckRun | undefined;
  #stored: StoredCheck | undefined;

  constructor(services: JobServices, job: LiveJob, earlier: StoredCheck | undefined) {
    [this.#services, this.#job, this.#earlier] = [services, job, earlier];
  }

  /** Returns whether these very files have been sent back before. */
  begin(work: JudgedWork | undefined): boolean {
    const { snapshot, command, passed, couldNotStart: lacked } = this.#earlier ?? {};
    this.#work = work;
    const isSame = work !== undefined && snapshot === work.snapshot && command === this.#job.settings.check!.command;
    return (this.account.isUnchanged = isSame && !passed && !lacked);
  }

  async checkBefore(signal: AbortSignal): Promise<VerdictEvent> {
    const { before, after } = this.#work!;
    if (before === after) return { type: "baselineKnown" };
    const run = await this.#run(before, false, signal);
    signal.throwIfAborted();
    if (hasRun(run)) this.#before = run;
    if (this.#stored) this.#services.interpreter.step((step) => this.#store(step, {}));
    return { type: "baselineKnown" };
  }

  async checkWork(signal: AbortSignal): Promise<VerdictEvent> {
    const [services, job, work] = [this.#services, this.#job, this.#work];
    const { journal, interpreter } = services;
    const { command } = job.settings.check!;
    const { rounds = 0, failures = 0 } = journal.jobs.get(job.id)!.settings.checked ?? {};
    interpreter.step(() => job.notice(`Checks, round ${rounds + 1}: ${command}`));
    const run = (this.account.run = await this.#run(work?.after, true, signal));
    const [workplaces, row, env] = [
      await services.workplaces(),
      journal.conversations.get(job.conversation.id)!,
      job.tree.env ?? {},
    ];
    const succeeded = run.succeeded && !signal.aborted;
    if (!this.#before) this.account.lack = await lackOfSetUp(run, () => workplaces.patchSoFar(row, env, signal));
    if (work && work.before === work.after && hasRun(run) && !signal.aborted) this.#before = run;
    // In the agent's own directory, what the check has written is among the files that its verdict is about.
    const snapshot = signal.aborted
      ? undefined
      : work?.checkedIn === "here"
        ? await workplaces.snapshotOf(work.copy.of, gitFor(row, env, signal))
        : work?.snapshot;
    const isFlaky = run.flaky || (succeeded && this.account.isUnchanged && !this.#earlier!.weakened);
    interpreter.step((step) =>
      this.#store(step, {
        command,
        passed: false,
        rounds: rounds + 1,
        failures: failures + (succeeded ? 0 : 1),
        output: run.output,
        outputFile: run.outputFile,
        changedTests: work && Object.keys(work.changedTests).map(shownPath).sort(),
        flaky: isFlaky || undefined,
        couldNotStart: this.account.lack !== undefined || undefined,
        agreed: this.#earlier?.agreed,
        snapshot,
      }),
    );
    return {
      type: "checked",
      result: succeeded ? "passed" : this.account.lack === undefined ? "failed" : "cannot start",
    };
  }

  async checkWithOldTests(signal: AbortSignal): Promise<VerdictEvent> {
    const [job, { withOldTests, before } = {} as Partial<JudgedWork>] = [this.#job, this.#work];
    const { interpreter } = this.#services;
    const changed = someOf(this.#stored!.changedTests ?? []);
    if (withOldTests !== undefined) interpreter.step(() => job.notice(`Checks with these as they were: ${changed}`));
    const run =
      withOldTests === undefined ? this.account.run! : await this.#run(withOldTests, withOldTests !== before, signal);
    signal.throwIfAborted();
    // Tests that someone has let go are missing from then on.
    const hasAgreement = this.#earlier?.agreed !== undefined;
    const missing = run.succeeded && !hasAgreement ? await this.#countMissing(run, signal) : 0;
    if (!run.succeeded) Object.assign(this.account, { run, weakness: `passes only with a changed ${changed}` });
    else if (missing > 0)
      this.account.weakness = `passes, but with ${counted(missing, "test")} fewer than it ran before`;
    const isWeakened = this.account.weakness !== undefined;
    const wasAgreed = hasAgreement && this.#stored!.changedTests?.length !== 0;
    interpreter.step((step) => {
      const { output, outputFile } = run;
      this.#store(
        step,
        isWeakened
          ? { weakened: true, output, outputFile, failures: this.#stored!.failures! + 1 }
          : { passed: true, weakened: wasAgreed || undefined },
      );
      job.notice(
        `The check ${this.account.weakness ?? (this.#stored!.flaky ? "has passed on files on which it has also failed, so it is flaky" : "has passed")}.`,
      );
    });
    return { type: "compared", isWeakened };
  }

  async askAboutTests(signal: AbortSignal): Promise<VerdictEvent> {
    const hasHadNo = this.account.isUnchanged && this.#earlier!.weakened && this.#stored!.rounds > 1;
    if (hasHadNo) return { type: "answered", agreed: false };
    const [job, { copy, changes, showChanges }, { command, changedTests = [] }] = [
      this.#job,
      this.#work!,
      this.#stored!,
    ];
    const files = changedTests.length > 0 ? changedTests : changes.map(({ path }) => shownPath(path));
    const title = `the check \`${command}\` ${this.account.weakness}`;
    const request = {
      kind: "tests",
      title,
      command: null,
      paths: files.map((path) => join(copy.of, path)),
      input: null,
      content: await showChanges(),
    } as const;
    const { answer, reason } = await askGate(this.#services, job, request, { signal, forCommand: true });
    this.account.reason = reason;
    return { type: "answered", agreed: answer === "allow" };
  }

  agree(step: Step): void {
    const { agreed, failures } = this.#stored!;
    this.#store(step, { passed: true, failures: failures! - 1, agreed: { ...agreed, ...this.#work!.changedTests } });
  }

  /** A new test must not make up for an old one that no longer runs. */
  async #countMissing(run: CheckRun, signal: AbortSignal): Promise<number> {
    if (!this.#before?.tests) return 0;
    const { withoutNewTests } = this.#work!;
    const ofOld = withoutNewTests === undefined ? run : await this.#run(withoutNewTests, false, signal);
    signal.throwIfAborted();
    return testsMissing(this.#before, ofOld.succeeded ? ofOld : run);
  }

  async #run(tree: string | undefined, repeatsFailure: boolean, signal: AbortSignal): Promise<CheckRun> {
    const [services, job] = [this.#services, this.#job];
    const workplaces = await services.workplaces();
    signal.throwIfAborted();
    const order = tree === undefined ? undefined : { files: this.#work!, tree, repeatsFailure };
    return workplaces.check(job, order, {
      signal,
      openGate: () => new HostGate(services, () => job, true, job.hostsOfCheck),
    });
  }

  #store(step: Step, change: Partial<StoredCheck>): void {
    const before = this.#before && (this.#before.succeeded ? "passed" : "failed");
    const checked = (this.#stored = { ...this.#stored!, ...change, before });
    storeFacts(step, this.#job.id, { checked, lastSnapshot: checked.snapshot });
  }
}
