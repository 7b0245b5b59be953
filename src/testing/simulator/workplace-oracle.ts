import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { RunningAct, RunningPhase } from "./fake-workplaces.ts";
import { SET_UP } from "./fake-workplaces.ts";
import type { Model, ModelJob } from "./model.ts";
import type { Oracle } from "./oracle.ts";
import type { SimulatedCore } from "./simulated-core.ts";

/** The promises, said of set-ups, checks and records. */
export class WorkplaceOracle {
  readonly #model: Model;
  readonly #core: SimulatedCore;
  readonly #demand: Oracle["demand"];
  /** The conversations whose set-up has succeeded, and the supervisor that saw that. */
  readonly #setUp = new Map<string, number>();

  constructor(model: Model, core: SimulatedCore, demand: Oracle["demand"]) {
    this.#model = model;
    this.#core = core;
    this.#demand = demand;
  }

  begun({ job: id, phase, isCommand }: RunningPhase): void {
    const job = this.#model.byId(id)!;
    const { name, mustStop, row, above } = job;
    if (!isCommand) return;
    const command = phase !== "set-up" ? row!.settings.check!.command : SET_UP;
    const needsApproval =
      above &&
      !job.isSuccessor &&
      above.mode !== "all" &&
      !job.hadAll.above &&
      (phase !== "set-up" || above.row!.settings.mayWrite);
    const approved = job.approvedCommands.has(command) || this.#model.grants.some((one) => one.command === command);
    this.#demand("decide", !needsApproval || approved, `the ${phase} of ${name} was allowed by nobody`);
    this.#demand("stop", !mustStop, `the ${phase} of ${name} began although ${mustStop}`);
    if (phase === "set-up")
      return this.#demand(
        "truth",
        this.#setUp.get(row!.conversation) !== this.#core.starts,
        `${name} was set up twice`,
      );
    const unfinished = this.#model.stored.find((other) => other !== job && other.isUnder(job) && other.open);
    this.#demand(
      "truth",
      (job.finished || row!.settings.onlyVerdict) && !unfinished,
      `${name} was checked while ${unfinished?.name ?? name} worked`,
    );
  }

  ended({ job: id, phase, cannotStart }: RunningPhase, succeeded: boolean): void {
    const job = this.#model.byId(id)!;
    // After a check that lacks a program, the next turn may be set up anew.
    if (cannotStart && this.#setUp.has(job.row!.conversation)) this.#setUp.set(job.row!.conversation, 0);
    if (phase === "set-up" && succeeded) this.#setUp.set(job.row!.conversation, this.#core.starts);
    if (phase === "opening record") job.onRecord = succeeded;
  }

  prompted(job: ModelJob): void {
    const { conversation, settings } = job.row!;
    const workspace = this.#workspaceOf(job);
    const act = this.#core.workplaces.acts.values().find((one) => one.workspace.id === workspace?.id)?.act;
    this.#demand(
      "truth",
      !act && !workspace?.discarded,
      `${job.name} was prompted in a worktree during its ${act ?? "discard"}`,
    );
    if (workspace?.conversation !== conversation) return;
    this.#demand("truth", this.#setUp.has(conversation), `${job.name} was prompted before its set-up had succeeded`);
    const covered = job.onRecord || settings.recordFailure !== undefined || job.isReport;
    this.#demand("truth", covered, `${job.name} was prompted with no record of its files, and no word of that`);
  }

  #workspaceOf({ row }: ModelJob): WorkspaceRow | undefined {
    const { conversations, workspaces } = this.#core.journal;
    return workspaces.of(conversations.firstOf(conversations.get(row!.conversation)!).id);
  }

  actBegun({ workspace: { id, conversation }, act }: RunningAct): void {
    const { agents, workplaces } = this.#core;
    const isThere = (job: ModelJob | undefined): boolean => job?.open === true && this.#workspaceOf(job)?.id === id;
    const inTurn = agents.find(({ alive, inTurn: busy, job }) => alive && busy && isThere(job))?.job;
    const inCommand = [...workplaces.running].map(({ job }) => this.#model.byId(job)).find(isThere);
    this.#demand(
      "truth",
      !(inTurn ?? inCommand),
      `the ${act} of ${conversation} began while ${(inTurn ?? inCommand)?.name} worked`,
    );
    const other = workplaces.acts.values().find(({ workspace }) => workspace.id === id);
    this.#demand("truth", !other, `the ${act} of ${conversation} began during its ${other?.act}`);
  }

  atRest(): void {
    const { journal, workplaces } = this.#core;
    for (const id of workplaces.filled)
      this.#demand(
        "truth",
        journal.workspaces.get(id)?.conversation,
        `${id} is left over, and belongs to no conversation`,
      );
    for (const { job: id, phase, isCommand, signal } of this.#core.workplaces.running) {
      const { name, mustStop, open } = this.#model.byId(id)!;
      this.#demand("stop", open, `${name} has settled, but its ${phase} goes on`);
      this.#demand(
        "stop",
        !isCommand || !mustStop || signal.aborted,
        `the ${phase} of ${name} runs on, although ${mustStop}`,
      );
    }
    for (const job of this.#model.stored) if (!job.open) this.#settled(job);
  }

  #settled(job: ModelJob): void {
    const { name, onRecord, row } = job;
    const { changes, recordFailure } = row!.settings;
    const last = this.#model.stored.findLast((other) => other.continued === job) ?? job;
    const { apply, applied, applyError } = row!.settings;
    const hasCompleted = last.row!.status === "completed";
    if (apply && !row!.settings.handedTo)
      this.#demand(
        "truth",
        hasCompleted ? (applied ?? applyError) : !applied,
        `${name} was applied against its outcome`,
      );
    this.#demand(
      "truth",
      !onRecord || job.prompts === 0 || (changes ?? recordFailure),
      `the record of ${name} was never closed`,
    );
  }
}
