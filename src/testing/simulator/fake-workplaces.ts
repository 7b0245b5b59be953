import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { CheckRun } from "../../../machines/domain/verdict.ts";
import type { Applied } from "../../../machines/domain/work.ts";
import type { Interpreter } from "../../core/runtime/interpreter.ts";
import type { Copy } from "../../core/workspaces/copies/copy.ts";
import type { CommandControl, JobSite } from "../../core/workspaces/job-site.ts";
import type { Landing, LandingOrder, PlanBranch } from "../../core/workspaces/landing/contract.ts";
import type {
  ApplyOrder,
  CheckOrder,
  Discarded,
  DiscardOrder,
  JudgedWork,
  NewWorkspace,
  Recorded,
  ReviewCopy,
  ReviewOrder,
  Workplaces,
  WorkspaceOrder,
} from "../../core/workspaces/workplaces.ts";
import type { FakeBranch } from "./plans/fake-branch.ts";

export const SET_UP = "set-up";

/** A command that names its job, so that a prompt about its failure can be traced to that job. */
export const checkFor = (job: string): string => `check-${job}`;

/** What the author of checked work does. It travels as the check's protected pattern, and so outlasts a restart. */
export type Habit = "changes tests" | "changes nothing";

export const CHECK_PHASES = ["check", "check without the work", "check with the old tests"] as const;

export type Phase = "set-up" | (typeof CHECK_PHASES)[number] | "opening record" | "closing record";

const OF_TREE: Readonly<Record<string, Phase>> = { before: "check without the work", old: "check with the old tests" };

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

/** An apply or a discard that has begun. */
export interface RunningAct {
  readonly workspace: WorkspaceRow;
  readonly act: "apply" | "discard";
  end(succeeded: boolean): void;
}

export interface PhaseListeners {
  readonly onActBegun: (act: RunningAct) => void;
  readonly onPhaseBegun: (phase: RunningPhase) => void;
  /** A phase that was told to stop has never succeeded. */
  readonly onPhaseEnded: (phase: RunningPhase, succeeded: boolean) => void;
}

/** Directories in which a command lasts until the story ends it. */
export class FakeWorkplaces implements Workplaces {
  readonly #listeners: PhaseListeners;
  readonly #opened = new Set<string>();
  readonly running = new Set<RunningPhase>();
  /** Only a story of plans lands anything. */
  branch: FakeBranch | undefined;
  readonly acts = new Set<RunningAct>();
  /** The ids of the workspaces that have files. */
  readonly filled = new Set<string>();
  readonly reviewCopies = new Set<string>();
  /** The latest of each conversation. */
  readonly #snapshots = new Map<string, string>();
  readonly #interpreter: () => Interpreter;
  #planned = 0;
  /** A record needs a move of its own too, and so does the end of a command that was told to stop. */
  slow = false;

  constructor(listeners: PhaseListeners, interpreter: () => Interpreter) {
    this.#interpreter = interpreter;
    this.#listeners = listeners;
  }

  async plan({ cwd, settings }: WorkspaceOrder): Promise<NewWorkspace> {
    const id = `workspace-${++this.#planned}`;
    const place = { path: cwd, cwd, worktree: { branch: "simulated", origin: cwd }, clone: null };
    const row = { id, ...place, conversation: null, discarded: false, settings, createdAt: 0 };
    return { row, fill: async () => void this.filled.add(id), commitBase: async () => {} };
  }

  async unmake({ id }: WorkspaceRow): Promise<void> {
    this.filled.delete(id);
  }

  async migrate(): Promise<void> {}

  async recoverWrites(): Promise<void> {}

  async apply(workspace: WorkspaceRow, { onMade }: ApplyOrder): Promise<Applied> {
    const interpreter = this.#interpreter();
    await this.#act(workspace, "apply");
    const applied = {
      conversation: workspace.conversation!,
      directory: workspace.cwd,
      files: [],
      marked: [],
      notes: [],
    };
    await interpreter.request((step) => onMade?.(step, applied));
    return applied;
  }

  async discard(workspace: WorkspaceRow, { onDiscarded }: DiscardOrder): Promise<Discarded> {
    await this.#act(workspace, "discard");
    await onDiscarded();
    this.filled.delete(workspace.id);
    return { files: [], notes: [] };
  }

  #act(workspace: WorkspaceRow, act: RunningAct["act"]): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const end = (succeeded: boolean): void => {
      this.acts.delete(running);
      if (succeeded) resolve();
      else reject(new AgentctlError("changes.conflict", "It has failed."));
    };
    const running = { workspace, act, end };
    this.#listeners.onActBegun(running);
    this.acts.add(running);
    return promise;
  }

  async patchSoFar(): Promise<string> {
    return "";
  }

  async setUp(job: JobSite, { signal }: CommandControl): Promise<void> {
    if (!(await this.#begin(job, "set-up", signal))) throw new AgentctlError("worktree.failed", "The set-up failed.");
  }

  async readWork({ settings, conversation }: JobSite): Promise<JudgedWork | undefined> {
    const habit = settings.check?.protect?.[0] as Habit | undefined;
    if (settings.recordsIn === undefined && !habit) return undefined;
    const snapshot = habit === "changes nothing" ? "unchanged" : crypto.randomUUID();
    const tests = habit === "changes tests" && {
      before: "before",
      withOldTests: "old",
      changedTests: { [snapshot]: null },
    };
    this.#snapshots.set(conversation.id, snapshot);
    return {
      copy: { path: `copy of ${conversation.id}`, of: conversation.id } as Copy,
      checkedIn: settings.recordsIn === undefined ? "here" : "copy",
      snapshot,
      before: snapshot,
      after: snapshot,
      changes: [],
      changedTests: {},
      showChanges: async () => [],
      ...tests,
    };
  }

  async check(job: JobSite, order: CheckOrder | undefined, { signal }: CommandControl): Promise<CheckRun> {
    const ended = this.#begin(job, OF_TREE[order?.tree ?? ""] ?? "check", signal);
    const phase = [...this.running].at(-1)!;
    const succeeded = await ended;
    return { succeeded, exitCode: succeeded ? 0 : phase.cannotStart ? 127 : 1, ending: "has ended", output: "" };
  }

  applyIfPassed(workspace: WorkspaceRow, order: ApplyOrder): Promise<Applied> {
    return this.apply(workspace, order);
  }

  landing = (workspace: WorkspaceRow, order: LandingOrder): Landing =>
    this.branch!.landing(workspace, order, this.#snapshots);
  branchBegunOn = async (): Promise<string> => "main";
  readPlanBranch = async (): Promise<PlanBranch> => this.branch!.read();
  planAtTip = async (): Promise<undefined> => undefined;
  previewPullRequest = async () => ({ program: "gh", remote: "origin", repository: "simulated" });
  publish: Workplaces["publish"] = (_top, order, { signal }) => this.branch!.publish(order, signal);
  checkoutOf = (cwd: string): string => cwd;
  get pool(): never {
    throw new Error("No simulated plan has a remote.");
  }

  makeBranch = async (): Promise<void> => {};

  async readForReview(): Promise<never> {
    throw new AgentctlError("usage.invalid", "A story has no changes of the user's.");
  }

  async copyForReview({ files, cwd }: ReviewOrder): Promise<ReviewCopy> {
    const copy = { ...files.copy, path: `${cwd}/${crypto.randomUUID()}` };
    this.reviewCopies.add(copy.path);
    return { copy, cwd, files: [], patchFile: "", patch: "" };
  }

  async removeCopy(path: string): Promise<void> {
    this.reviewCopies.delete(path);
  }

  async snapshotOf(conversation: string): Promise<string> {
    return this.#snapshots.get(conversation) ?? Promise.reject(new Error("It has none."));
  }

  async openRecord(job: JobSite, signal: AbortSignal): Promise<void> {
    if (!(await this.#begin(job, "opening record", signal))) throw new Error("git failed");
    this.#opened.add(job.id);
  }

  async closeRecord(job: JobSite, signal: AbortSignal): Promise<Recorded | undefined> {
    if (!this.#opened.has(job.id)) return undefined;
    if (!(await this.#begin(job, "closing record", signal))) throw new Error("git failed");
    return { files: [], leftOut: [], snapshot: this.#snapshots.get(job.conversation.id) ?? "" };
  }

  #begin({ id }: JobSite, phase: Phase, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const isCommand = !phase.endsWith("record");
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
