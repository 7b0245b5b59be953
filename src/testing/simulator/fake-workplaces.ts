import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { CommandControl, JobSite } from "../../core/workspaces/job-site.ts";
import type { Checkout, CheckoutOrder, CommandRun, Recorded, Workplaces } from "../../core/workspaces/workplaces.ts";

export const SET_UP = "set-up";

/** A command that names its job, so that a prompt about its failure can be traced to that job. */
export const checkFor = (job: string): string => `check-${job}`;

export const checkNamedIn = (text: string): string | undefined => /^\[agentctl check\].*`(check-\w+)`/.exec(text)?.[1];

export type Phase = "set-up" | "check" | "opening record" | "closing record";

/** A phase that has begun in a job's directory. */
export interface RunningPhase {
  readonly job: string;
  readonly phase: Phase;
  readonly isCommand: boolean;
  readonly signal: AbortSignal;
  /** Set for a check that lacks a program. */
  cannotStart?: boolean;
  end(succeeded: boolean): void;
}

export interface PhaseListeners {
  readonly onPhaseBegun: (phase: RunningPhase) => void;
  /** A phase that was told to stop has never succeeded. */
  readonly onPhaseEnded: (phase: RunningPhase, succeeded: boolean) => void;
}

/** Directories in which a command lasts until the story ends it. */
export class FakeWorkplaces implements Workplaces {
  readonly #listeners: PhaseListeners;
  readonly #opened = new Set<string>();
  readonly running = new Set<RunningPhase>();
  /** A record needs a move of its own too, and so does the end of a command that was told to stop. */
  slow = false;

  constructor(listeners: PhaseListeners) {
    this.#listeners = listeners;
  }

  async makeCheckout({ cwd }: CheckoutOrder): Promise<Checkout> {
    return { worktree: { path: cwd, cwd, origin: cwd, branch: "simulated" } };
  }

  async unmakeCheckout(): Promise<void> {}

  async patchSoFar(): Promise<string> {
    return "";
  }

  async setUp(job: JobSite, { signal }: CommandControl): Promise<void> {
    if (!(await this.#begin(job, "set-up", signal))) throw new AgentctlError("worktree.failed", "The set-up failed.");
  }

  async check(job: JobSite, { signal }: CommandControl): Promise<CommandRun> {
    const ended = this.#begin(job, "check", signal);
    const phase = [...this.running].at(-1)!;
    const succeeded = await ended;
    return { succeeded, exitCode: succeeded ? 0 : phase.cannotStart ? 127 : 1, ending: "has ended", output: "" };
  }

  async openRecord(job: JobSite, signal: AbortSignal): Promise<void> {
    if (!(await this.#begin(job, "opening record", signal))) throw new Error("git failed");
    this.#opened.add(job.id);
  }

  async closeRecord(job: JobSite, signal: AbortSignal): Promise<Recorded | undefined> {
    if (!this.#opened.has(job.id)) return undefined;
    if (!(await this.#begin(job, "closing record", signal))) throw new Error("git failed");
    return { files: [], leftOut: [] };
  }

  #begin({ id }: JobSite, phase: Phase, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const isCommand = phase === "set-up" || phase === "check";
    const end = (well: boolean): void => {
      if (!this.running.delete(running)) return;
      const succeeded = well && !signal.aborted;
      this.#listeners.onPhaseEnded(running, succeeded);
      resolve(succeeded);
    };
    const running = { job: id, phase, isCommand, signal, end };
    this.running.add(running);
    this.#listeners.onPhaseBegun(running);
    signal.addEventListener("abort", () => (this.slow && isCommand) || end(false));
    if (!this.slow && !isCommand) end(true);
    return promise;
  }
}
