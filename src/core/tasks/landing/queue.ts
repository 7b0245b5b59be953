import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { ForInterpreter } from "../../../../machines/domain/command.ts";
import type { Failure } from "../../../../machines/domain/failure.ts";
import type { Landed, LandingEnd } from "../../../../machines/domain/plan.ts";
import type { CheckRun } from "../../../../machines/domain/verdict.ts";
import { type LandingCommand, type LandingEvent, landingMachine } from "../../../../machines/landing.ts";
import { explained } from "../../jobs/apply-work.ts";
import type { JobServices } from "../../jobs/job-services.ts";
import { invalid } from "../../policy/invalid.ts";
import { type Actor, operation, type Operation } from "../../runtime/actor.ts";
import type { Step } from "../../runtime/step.ts";
import type { Landing, LandingOrder } from "../../workspaces/landing/contract.ts";
import type { CommandRun, Updated } from "../../workspaces/workplaces.ts";
import { perSupervisor } from "../per-supervisor.ts";

/** What there is to tell of an attempt to land. */
export interface LandingAccount {
  landed?: Landed;
  /** Of the hooks or the check, whichever ran last. */
  run?: CommandRun;
  updated?: Updated;
  /** The files in which an earlier conflict is still open. */
  marked?: readonly string[];
}

export interface QueueEntry {
  readonly workspace: WorkspaceRow;
  /** The conversations of whoever has asked for it, and of those above. */
  readonly by: readonly string[];
  readonly timeout: number;
  /** Its conversation has had another prompt since it joined the queue. */
  isBusy(): boolean;
  /** Reads files, so it is never called within a step. */
  order(): LandingOrder;
  whenUnchanged(): Failure;
  onLeft(step: Step, end: LandingEnd, account: LandingAccount, failure: Failure | undefined): void;
}

const queuesOf = perSupervisor<LandingQueue>();

/** Carries out what the chart of one branch's queue decides. It lasts while it has work. */
export class LandingQueue {
  readonly #services: JobServices;
  readonly #key: string;
  readonly #entries = new Map<string, QueueEntry>();
  readonly #actor: Actor<typeof landingMachine, LandingEvent>;
  /** Set while the first in the queue holds its workspace. */
  #attempt: { readonly entry: QueueEntry; readonly account: LandingAccount; landing?: Landing } | undefined;

  static of(services: JobServices, top: string, branch: string): LandingQueue {
    const key = JSON.stringify([top, branch]);
    return queuesOf(services).get(key) ?? new LandingQueue(services, key, branch);
  }

  private constructor(services: JobServices, key: string, branch: string) {
    [this.#services, this.#key] = [services, key];
    queuesOf(services).set(key, this);
    this.#actor = services.interpreter.spawn(landingMachine, {
      input: undefined,
      perform: (command: Exclude<LandingCommand, ForInterpreter>, step) => this.#perform(step, command, branch),
      onFailure: (failure, command): LandingEvent | void =>
        command?.type === "deliver" ? undefined : { type: "fault", failure },
    });
  }

  enqueue(entry: QueueEntry): void {
    this.#entries.set(entry.workspace.id, entry);
    this.#actor.send({ type: "enqueue", id: entry.workspace.id, timeout: entry.timeout });
  }

  withdraw(workspace: string): void {
    this.#actor.send({ type: "withdraw", id: workspace });
  }

  #perform(
    step: Step,
    command: Exclude<LandingCommand, ForInterpreter>,
    branch: string,
  ): Operation<LandingEvent> | void {
    if (command.type === "deliver") return this.#deliver(step, command);
    if (!this.#attempt && !this.#begin(step)) return this.#actor.send({ type: "refused", end: "busy" });
    const attempt = this.#attempt!;
    const { entry, account } = attempt;
    async function act(landing: Landing, signal: AbortSignal): Promise<LandingEvent> {
      switch (command.type) {
        case "merge": {
          const result = await landing.merge(signal);
          if (result.kind === "nothing to land") return { type: "fault", failure: entry.whenUnchanged() };
          if (result.kind === "markers left") account.marked = result.paths;
          if (result.kind === "conflict") return { type: "conflicted" };
          return result.kind === "merged" ? { type: "merged" } : { type: "refused", end: result.kind };
        }
        case "update":
          account.updated = await landing.update(signal);
          return { type: "updated", hasConflicts: account.updated.conflicts.length > 0 };
        case "moveBranch": {
          const [commit, flaky] = [await landing.moveBranch(), (account.run as CheckRun | undefined)?.flaky];
          if (commit !== undefined) account.landed = { branch, commit, ...(flaky && { flaky }) };
          return { type: "moved", landed: commit !== undefined };
        }
        default:
          account.run = await (command.type === "check" ? landing.check(signal) : landing.runHooks(signal));
          return { type: "ran", passed: account.run?.succeeded ?? true };
      }
    }
    return operation(async (signal) => {
      attempt.landing ??= (await this.#services.workplaces()).landing(entry.workspace, entry.order());
      return act(attempt.landing, signal).catch(explained(`land ${entry.workspace.conversation} on ${branch}`));
    });
  }

  /** Throws if anything else is being done to the workspace. */
  #begin(step: Step): boolean {
    const { workspaces, journal } = this.#services;
    const entry = this.#entries.get(this.#actor.snapshot.context.queue[0]!.id)!;
    if (entry.isBusy()) return false;
    const [row, begin] = [
      journal.workspaces.get(entry.workspace.id),
      { type: "begin", act: "apply", by: entry.by } as const,
    ];
    if (!row || row.discarded)
      throw invalid(`The worktree of ${entry.workspace.conversation} was discarded before it landed.`);
    workspaces.throwIfRefused(row, begin);
    workspaces.send(step, row.id, begin);
    this.#attempt = { entry, account: {} };
    return true;
  }

  #deliver(step: Step, { id, end, failure }: Extract<LandingCommand, { type: "deliver" }>): void {
    const entry = this.#entries.get(id)!;
    const attempt = this.#attempt?.entry === entry ? this.#attempt : undefined;
    this.#entries.delete(id);
    if (attempt) {
      this.#attempt = undefined;
      this.#services.workspaces.send(step, id, { type: "ended" });
    }
    if (this.#entries.size === 0) {
      queuesOf(this.#services).delete(this.#key);
      this.#actor.stop();
    }
    entry.onLeft(step, end, attempt?.account ?? {}, failure);
  }
}
