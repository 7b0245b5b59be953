import type { AgentRule, ApproveMode, Denial } from "../../machines/domain/approval.ts";
import type { ContentBlock } from "../../machines/domain/content.ts";
import type { Origin } from "../../machines/domain/events.ts";
import type { Failure } from "../../machines/domain/failure.ts";
import type { Limits } from "../../machines/domain/limits.ts";
import type { Money, Price } from "../../machines/domain/money.ts";
import type { JobStatus } from "../../machines/domain/outcome.ts";
import type { Placement } from "../../machines/domain/placement.ts";
import type { SandboxPolicy } from "../../machines/domain/sandbox.ts";
import type { TurnSettings } from "../../machines/domain/turn-settings.ts";
import type { Usage } from "../../machines/domain/usage.ts";
import type { Check, Review, StoredCheck, StoredReview } from "../../machines/domain/verdict.ts";
import type { Applied, ChangedFile, ChangeSize, SetUp } from "../../machines/domain/work.ts";
import type { ProcessId } from "../process/table.ts";
import type { Store } from "./store.ts";
import { type Slice, Table } from "./table.ts";
import type { Grant } from "./tokens.ts";

/** What a job runs under. Its descendants inherit these and can only tighten them. */
export interface JobSettings extends TurnSettings {
  /** What binds its mode beside its parent's, should that change: the tightest ceiling, and what was asked for. Older versions did not store this. */
  readonly modeBounds?: { readonly ceiling: ApproveMode; readonly chosen?: ApproveMode };
  readonly placement: Placement;
  readonly limits: Limits;
  /** US dollars for this job's subtree. */
  readonly budget: string | null;
  /** The directory of the tree's root. */
  readonly root: string;
  readonly configFile: string | null;
  readonly closeWhenSettled: boolean;
  readonly parkWhenSettled?: boolean;
  readonly takesReports: boolean;
  /** Digests of the idempotency keys of the prompts that were added to the job's turn. */
  readonly steeredBy?: readonly string[];
  /** For a report: the jobs whose results it hands over. */
  readonly results?: readonly string[];
  /** For a report: its agent began the turn by itself, so it has no prompt to send. */
  readonly ownTurn?: boolean;
  /** From the settings of its agent, and of those above it. */
  readonly agentRules?: readonly AgentRule[];
  /** It was sent while its conversation was in a turn. */
  readonly wasQueued?: boolean;
  /** The first request in it or below it that was denied because nobody was there to ask. */
  readonly deniedUnasked?: string;
  /** The turn is over, and what it began in the background is not. */
  readonly awaitsTasks?: boolean;
  readonly leftRunning?: readonly string[];
  /** The latest, in this job and below it. */
  readonly denials?: readonly Denial[];
  /** Somebody can answer its questions, which the holder of a token cannot. */
  readonly takesQuestions?: boolean;
  /** The MCP host whose model started the tree. */
  readonly host?: ProcessId;
  /** The grant of the token or the worker which started the tree. */
  readonly grant?: Grant;
  /** For an agent with a price. `by` is who agrees to it, or null if it is free. */
  readonly cost?: { readonly price: Price; readonly estimate: Money; readonly by: "caller" | "gate" | "budget" | null };
  /** The agent could change files. Older versions did not store this. */
  readonly mayWrite?: boolean;
  /** The top of the checkout whose changes the job records. */
  readonly recordsIn?: string;
  /** Why that came to nothing. */
  readonly recordFailure?: string;
  readonly undone?: boolean;
  readonly changes?: ChangeSize;
  /** After a later turn in a worktree: all that has changed there. */
  readonly allChanges?: ChangeSize;
  /** The first few. */
  readonly changedFiles?: readonly ChangedFile[];
  /** The job is confined, here or by its host, and this is what its mode lets it do to files. */
  readonly sandboxed?: "reads" | "writes";
  /** On this machine: the policy, before that mode is applied. */
  readonly sandbox?: SandboxPolicy;
  readonly setUp?: SetUp;
  readonly check?: Check;
  /** Set if `check` is the config's, or if the request has asked for none. */
  readonly defaultCheck?: "taken" | "declined";
  readonly checked?: StoredCheck;
  readonly review?: Review;
  readonly defaultReview?: "taken" | "declined";
  readonly reviewed?: StoredReview;
  /** The latest snapshot of its directory that has been compared with those of its verdicts. */
  readonly lastSnapshot?: string;
  /** An earlier job has done the work, and only its review is to be repeated. */
  readonly onlyVerdict?: boolean;
  /** For a reviewer: the job whose work it reads, if any, and the copy of that in which it runs. */
  readonly reviews?: { readonly job?: string; readonly snapshot?: string; readonly copy?: string };
  /** Its worktree is to be applied if it completes, and what came of that. */
  readonly apply?: boolean;
  readonly applied?: Applied;
  readonly applyError?: Failure;
  /** What its reply must fit. */
  readonly replySchema?: Readonly<Record<string, unknown>>;
  /** Its prompt has gone to its agent. Older versions did not store this. */
  readonly prompted?: boolean;
  /** `wait`, or the agent to hand over to. */
  readonly onLimit?: string;
  /** An editor or another front holds its conversation, and shows no other. */
  readonly attended?: boolean;
  /** The job whose work this one goes on with, in the same conversation. */
  readonly resumes?: string;
  /** The conversation whose work this job has taken over, and the one that has taken over this job's. */
  readonly takesOver?: string;
  readonly handedTo?: string;
  /** What the caller has said along with a hand-over. */
  readonly note?: string;
}

export interface JobRow {
  readonly id: string;
  readonly path: string;
  readonly conversation: string;
  readonly agent: string;
  /** The job that delegated this one. A report has the parent of the job that it continues. */
  readonly parent: string | null;
  readonly depth: number;
  readonly turn: number;
  readonly origin: Origin;
  readonly owner: string;
  readonly idempotencyKey: string | null;
  readonly settings: JobSettings;
  readonly status: JobStatus;
  readonly stopReason: string | null;
  readonly error: Failure | null;
  readonly usage: Usage;
  /** The reply as JSON, if it had a schema to meet and did. */
  readonly output: { readonly value: unknown } | null;
  readonly denied: number;
  readonly collected: boolean;
  readonly cut: boolean;
  readonly settled: boolean;
  readonly checkpoint: unknown;
  readonly createdAt: number;
  readonly startedAt: number | null;
  readonly endedAt: number | null;
  readonly cancelledAt: number | null;
}

/** The ids from the root down to the job itself. A report hangs under the job that it continues. */
export function ancestry({ path }: Pick<JobRow, "path">): string[] {
  return path.split("/").slice(0, -1);
}

export class Jobs extends Table<JobRow> {
  constructor(store: Store) {
    super(store, "jobs", {
      id: "plain",
      path: "plain",
      conversation: "plain",
      agent: "plain",
      parent: "plain",
      depth: "plain",
      turn: "plain",
      origin: "plain",
      owner: "plain",
      idempotencyKey: "plain",
      settings: "json",
      status: "plain",
      stopReason: "json",
      error: "json",
      usage: "json",
      output: "json",
      denied: "plain",
      collected: "flag",
      cut: "flag",
      settled: "flag",
      checkpoint: "json",
      createdAt: "plain",
      startedAt: "plain",
      endedAt: "plain",
      cancelledAt: "plain",
    });
  }

  add(row: JobRow, prompt: readonly ContentBlock[]): void {
    this.insert(row, { prompt: this.store.encode(prompt) });
  }

  /** Null once it has been taken. */
  storedPrompt(id: string): ContentBlock[] | null {
    const [row] = this.store.all<{ prompt: string }>("SELECT prompt FROM jobs WHERE id = ?", id);
    return JSON.parse(row!.prompt) as ContentBlock[] | null;
  }

  /** Hands out the stored prompt once, so that it is not kept both here and in its event. */
  takePrompt(id: string): ContentBlock[] | null {
    const prompt = this.storedPrompt(id);
    this.store.run("UPDATE jobs SET prompt = 'null' WHERE id = ?", id);
    return prompt;
  }

  withKey(owner: string, key: string): JobRow | undefined {
    return this.select("WHERE owner = ? AND idempotencyKey = ?", owner, key)[0];
  }

  steeredBy(conversation: string, digest: string): JobRow | undefined {
    const steered = "EXISTS (SELECT 1 FROM json_each(settings, '$.steeredBy') WHERE value = ?)";
    return this.select(`WHERE conversation = ? AND ${steered}`, conversation, digest)[0];
  }

  all(): JobRow[] {
    return this.select("ORDER BY rowid");
  }

  oldestFirst(after: number | undefined, size: number, keep: (row: JobRow) => boolean): Slice<JobRow> {
    return this.slice("WHERE rowid > ? ORDER BY rowid", [after ?? 0], size, keep);
  }

  /** A few at a time, so that neither memory nor a read transaction grows with the journal. */
  *newestFirst(): Generator<JobRow> {
    for (let next: number | null = Number.MAX_SAFE_INTEGER; next !== null;) {
      const slice: Slice<JobRow> = this.slice("WHERE rowid < ? ORDER BY rowid DESC", [next], 500);
      yield* slice.rows;
      ({ next } = slice);
    }
  }

  /** Oldest first, which puts every job after the one above it. */
  unsettled(): JobRow[] {
    return this.select("INDEXED BY jobs_unsettled WHERE settled = 0 ORDER BY rowid");
  }

  /** The job and all below it, oldest first. */
  subtree({ path }: Pick<JobRow, "path">): JobRow[] {
    return this.select("WHERE path >= ? AND path < ? ORDER BY rowid", path, `${path}~`);
  }

  /** The conversation's last job that is not a report. */
  latestOf(conversation: string): JobRow | undefined {
    return this.select("WHERE conversation = ? AND origin != 'report' ORDER BY turn DESC LIMIT 1", conversation)[0];
  }

  /** The last few that were started from outside any tree, newest first. */
  rootsOf(conversation: string, count: number): JobRow[] {
    const clauses = "WHERE conversation = ? AND parent IS NULL AND origin != 'report' ORDER BY turn DESC LIMIT ?";
    return this.select(clauses, conversation, count);
  }

  /** The conversation's last job in a sandbox on this machine, also while the conversation is being removed. */
  lastConfinedOf(conversation: string): JobRow | undefined {
    const clauses = "WHERE conversation = ? AND settings ->> '$.sandbox' IS NOT NULL ORDER BY turn DESC LIMIT 1";
    return this.selectEvenIfHidden(clauses, conversation)[0];
  }

  /** The conversations, of those used since this time, in which a job has died. The newest comes first. */
  diedSince(time: number): string[] {
    const sql = `SELECT DISTINCT c.id FROM jobs INDEXED BY jobs_died CROSS JOIN conversations AS c ON c.id = conversation
      WHERE settled = 1 AND status NOT IN ('completed', 'cancelled') AND c.updatedAt >= ? ORDER BY c.updatedAt DESC`;
    return this.store.all<{ id: string }>(sql, time).map(({ id }) => id);
  }

  of(conversation: string): JobRow[] {
    return this.select("WHERE conversation = ? ORDER BY turn", conversation);
  }
}
