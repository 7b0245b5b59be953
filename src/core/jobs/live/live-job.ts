import type { Subagent } from "../../../../adapters/agents/adapter.ts";
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import type { ApprovalEvent, approvalMachine } from "../../../../machines/approval.ts";
import type { Approval, ApproveMode } from "../../../../machines/domain/approval.ts";
import type { ContentBlock } from "../../../../machines/domain/content.ts";
import type { EventBody } from "../../../../machines/domain/events.ts";
import type { Failure } from "../../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../../machines/domain/job-contract.ts";
import { failed } from "../../../../machines/domain/outcome.ts";
import type { Question } from "../../../../machines/domain/question.ts";
import type { Usage } from "../../../../machines/domain/usage.ts";
import type { jobMachine } from "../../../../machines/job.ts";
import type { QuestionEvent, questionMachine } from "../../../../machines/question.ts";
import type { RemoteTurnEvent, remoteTurnMachine } from "../../../../machines/remote-turn.ts";
import type { VerdictEvent, verdictMachine } from "../../../../machines/verdict.ts";
import { type Config, loadConfig } from "../../config/load.ts";
import { hasRulesToEnforce, type JobSpec } from "../../policy/job-spec.ts";
import { NO_USAGE } from "../../policy/usage.ts";
import type { Actor } from "../../runtime/actor.ts";
import { EVERYTHING } from "../../runtime/changes.ts";
import type { Services } from "../../services.ts";
import type { JobSite } from "../../workspaces/job-site.ts";
import { type Activity, activityAfter } from "./latest-activity.ts";
import type { LiveConversation } from "./live-conversation.ts";

/** A job with more events than this gives up a few milliseconds of delay for fewer commits. */
const EVENTS_OF_A_FLOOD = 2000;

/** What all the jobs under one root share. */
export interface Tree {
  /** The root caller's. Held in memory only, so a restored tree has none until a caller brings one. */
  env: Environment | undefined;
  jobs: number;
  /** Those that the tree has been told to have no price. */
  unpricedModels?: Set<string>;
}

export interface RunningSubagent extends Subagent {
  readonly searchPath: string | undefined;
  /** Stops the process that the subagent runs in. */
  killHost(failure: Failure): void;
}

export interface LiveApproval {
  readonly job: LiveJob;
  readonly record: Approval;
  readonly actor: Actor<typeof approvalMachine, ApprovalEvent>;
  /** Allows the request if a grant has come to cover it. It reads files, so never call it within a step. */
  reconsider(): Promise<void>;
}

export interface LiveQuestion {
  readonly job: LiveJob;
  readonly record: Question;
  readonly actor: Actor<typeof questionMachine, QuestionEvent>;
}

/** What a model should hear about one of its requests, beyond the bare no that protocols allow. */
export interface Note {
  readonly text: string;
  /** Set if the note is worth a turn of its own. */
  readonly reason?: "refusal" | "unanswered";
}

export interface JobLinks {
  /** The job that cannot settle before this one: its parent, or for a report the job that it continues. */
  readonly above: LiveJob | undefined;
  readonly tree: Tree;
  readonly config?: Config;
  readonly subagent?: RunningSubagent;
}

type Needs = Pick<Services, "interpreter" | "journal" | "changes" | "options">;

/** What is in memory of an unsettled job. `job.ts` carries out its chart's commands. */
export class LiveJob implements JobSite {
  readonly #services: Needs;

  readonly id: string;
  /** The columns that never change. For the others, read the journal. */
  readonly row: Pick<
    JobRow,
    "id" | "path" | "conversation" | "agent" | "parent" | "depth" | "origin" | "owner" | "idempotencyKey"
  >;
  settings: JobSpec;
  /** What its sandbox let it do before any change of the mode. */
  readonly admittedAs: JobSpec["sandboxed"];
  /** What an earlier supervisor knew of the job's turn on another machine. */
  readonly checkpoint: unknown;
  readonly placement: JobSpec["placement"]["kind"];
  knownConfig: Config | undefined;
  readonly tree: Tree;
  readonly above: LiveJob | undefined;
  readonly below = new Set<LiveJob>();
  /** The job itself, then each job above it. */
  readonly lineage: readonly LiveJob[];
  /** The jobs and conversations whose readers see this job's events. */
  readonly audience: readonly string[];
  readonly conversation: LiveConversation;
  readonly subagent: RunningSubagent | undefined;
  readonly approvals = new Map<string, LiveApproval>();
  readonly questions = new Map<string, LiveQuestion>();
  /** An adapter counts each turn from zero. */
  usage: { earlierTurns: Usage; thisTurn: Usage; estimate?: number } = { earlierTurns: NO_USAGE, thisTurn: NO_USAGE };
  /** Those of the present turn. */
  readonly notes: { readonly note: Note; steered: boolean }[] = [];
  actor!: Actor<typeof jobMachine, JobEvent>;
  /** For its next turn. It is emptied once sent, since an idle child keeps its last job. */
  prompt: readonly ContentBlock[] = [];
  activity: Activity;
  /** About how many bytes the job's events take. */
  outputSize = 0;
  #events = 0;
  lastDescendantAt = -Infinity;
  /** By the wall clock, when the present wait at a usage limit ends. */
  limitEndsAt = 0;
  /** Shared by the job itself and the next in its conversation, since either may close the record. */
  closingRecord: Promise<void> | undefined;
  /** The mode that its agent was given with its latest prompt. */
  promptedUnder: ApproveMode | undefined;
  /** While its work is being checked or reviewed. */
  verdict: Actor<typeof verdictMachine, VerdictEvent> | undefined;
  /** Those that the user has let its check reach. */
  readonly hostsOfCheck = new Set<string>();
  /** For a plan's job: all of that plan's that are under way, which spend from one budget. */
  budgetSharers: (() => readonly LiveJob[]) | undefined;
  /** For an agent on another machine, once the job has its turn. */
  remoteTurn: Actor<typeof remoteTurnMachine, RemoteTurnEvent> | undefined;

  constructor(
    services: Needs,
    row: JobRow,
    conversation: LiveConversation,
    { above, tree, config, subagent }: JobLinks,
  ) {
    this.#services = services;
    this.knownConfig = config;
    this.id = row.id;
    this.row = row;
    this.settings = row.settings;
    this.admittedAs = row.settings.sandboxed;
    this.checkpoint = row.checkpoint;
    this.placement = row.settings.placement.kind;
    this.promptedUnder = row.settings.prompted ? row.settings.approve : undefined;
    this.tree = tree;
    this.above = above;
    this.subagent = subagent;
    this.lineage = [this, ...(above?.lineage ?? [])];
    this.audience = [row.id, row.conversation, ...(above?.audience ?? [])];
    this.conversation = conversation;
    this.activity = { at: row.endedAt ?? row.createdAt };
  }

  /** A restored job reads its config when first asked, which can throw. So never ask within a step. */
  get config(): Config {
    return this.readConfig();
  }

  /** After this, a step may ask for `config`. */
  readConfig(): Config {
    return (this.knownConfig ??= loadConfig(
      this.#services.options.config,
      this.settings.configFile,
      this.settings.root,
    ));
  }

  get hasDenyRules(): boolean {
    return hasRulesToEnforce(this.config, this.settings, this.row.agent);
  }

  /** The job itself and every unsettled job under it. */
  get subtree(): LiveJob[] {
    return [this, ...[...this.below].flatMap((job) => job.subtree)];
  }

  get runsElsewhere(): boolean {
    return this.placement === "host" || this.placement === "pool";
  }

  /** Why its host counts as away, if it does. */
  get outage(): string | null {
    const context = this.remoteTurn?.snapshot.context;
    return context?.away ? context.lastFailure : null;
  }

  /** The job is on the way to its pool, which is not known to be out of reach. */
  get isInTransit(): boolean {
    const { away, delivery } = this.remoteTurn?.snapshot.context ?? {};
    const hasTurn = this.conversation.current === this && this.actor.snapshot.matches({ running: "unplaced" });
    return hasTurn && delivery !== "accepted" && !away;
  }

  get hasOpenRecord(): boolean {
    return this.actor.snapshot.context.recordOpen;
  }

  get isRestored(): boolean {
    return this.actor.snapshot.context.restored !== undefined;
  }

  /** Adds an event to the job's story. That needs no step, so chunks skip the charts. */
  emit(body: EventBody): void {
    const { interpreter, journal, changes } = this.#services;
    const at = interpreter.now();
    this.outputSize += journal.events.append(this.id, at, body);
    this.activity = activityAfter(this.activity, body, at);
    changes.touch(this.audience);
    changes.touch([EVERYTHING]);
    if (++this.#events > EVENTS_OF_A_FLOOD) interpreter.flushInAMoment();
    else interpreter.flushSoon();
  }

  notice(text: string): void {
    this.emit({ type: "notice", text });
  }

  fail(failure: Failure): void {
    this.actor.send({ type: "stop", outcome: failed(failure), force: true });
  }

  /** Something has changed that a reader of the job, or of one above it, could see. */
  noteProgress(): void {
    this.#services.changes.touch(this.audience);
    this.conversation.noteUse();
  }
}
