import type { ApproveMode, Denial, TaskGrant } from "../../machines/domain/approval.ts";
import type { Offer } from "../../machines/domain/content.ts";
import type { Workplace } from "../../machines/domain/workplace.ts";
import { MARKED } from "./removal.ts";
import type { Store } from "./store.ts";
import { type Slice, Table } from "./table.ts";

export interface ConversationRow {
  readonly id: string;
  readonly agent: string;
  /** The conversation that started this one. */
  readonly parent: string | null;
  readonly owner: string;
  readonly cwd: string;
  readonly title: string;
  /** What the conversation's next turn uses unless told otherwise. */
  readonly settings: {
    readonly model: string | null;
    readonly effort: string | null;
    readonly approve: ApproveMode;
    /** Otherwise `approve` is only what the last turn inherited. */
    readonly approveChosen: boolean;
    readonly maxDepth: number | null;
    readonly budget: string | null;
    readonly approvalTimeout?: number;
    /** These two are a root conversation's. The denials are the latest in its last turn's tree. */
    readonly grants?: readonly TaskGrant[];
    readonly denials?: readonly Denial[];
    readonly configFile: string | null;
    readonly subagent?: boolean;
    /** It is a reviewer's, which no agent may reach. */
    readonly reviewer?: boolean;
    /** Those that were given one task side by side share this. */
    readonly contest?: string;
    /** The worktree or the clone is yet to be set up. */
    readonly needsSetUp?: boolean;
    readonly workplace?: Workplace;
    /** Once it is, it stays so. */
    readonly sandboxed?: boolean;
    /** What the user has added to its sandbox. */
    readonly hosts?: readonly string[];
    readonly passEnv?: readonly string[];
    /** Where a confined agent of its tree may have put a program. */
    readonly writable?: readonly string[];
    readonly onLimit?: string;
    /** The conversation whose work this one has taken over, in the same place. */
    readonly takesOver?: string;
    /** The plan whose task it does on a pool. */
    readonly plan?: string;
    /** The conversation on a pool whose patch is judged in this one's worktree. */
    readonly broughtFrom?: string;
  };
  /** The adapter's own state, such as the vendor's session id. Null until the agent has been prompted. */
  readonly session: { readonly state: unknown; readonly resumable: boolean } | null;
  readonly offer: Offer | null;
  readonly state: "open" | "lost" | "closed";
  readonly turns: number;
  readonly createdAt: number;
  readonly updatedAt: number;
}

/** The state of a conversation that has no child. If its agent cannot resume, the conversation was lost with its last child. */
export function restingState({ state, session }: ConversationRow): ConversationRow["state"] {
  return state === "open" && session?.resumable === false ? "lost" : state;
}

export class Conversations extends Table<ConversationRow> {
  /** A late write, as from a child on its way out, must not bring back a conversation that is half deleted. */
  protected override readonly updatable = `updatedAt != ${MARKED}`;

  constructor(store: Store) {
    super(store, "conversations", {
      id: "plain",
      agent: "plain",
      parent: "plain",
      owner: "plain",
      cwd: "plain",
      title: "json",
      settings: "json",
      session: "json",
      offer: "json",
      state: "plain",
      turns: "plain",
      createdAt: "plain",
      updatedAt: "plain",
    });
  }

  wasUsed(handle: string): boolean {
    return this.store.all("SELECT 1 FROM handles WHERE handle = ?", handle).length > 0;
  }

  /** Takes `name`, or else the agent's next free number, for good. */
  claimHandle(agent: string, name?: string): string {
    let handle = name;
    while (handle === undefined || (name === undefined && this.wasUsed(handle))) {
      const sql = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last";
      handle = `${agent}-${this.store.all<{ last: number }>(sql, agent)[0]!.last}`;
    }
    this.store.run("INSERT INTO handles VALUES (?)", handle);
    return handle;
  }

  all(): ConversationRow[] {
    return this.select("ORDER BY rowid");
  }

  recent(count: number): ConversationRow[] {
    return this.select("WHERE state != 'closed' ORDER BY updatedAt DESC LIMIT ?", count);
  }

  /** Newest first. */
  *usedSince(time: number): Generator<ConversationRow> {
    const clauses = "WHERE updatedAt >= ? ORDER BY updatedAt DESC LIMIT ? OFFSET ?";
    for (let offset = 0, size = 50; ; offset += size, size *= 2) {
      const rows = this.select(clauses, time, size, offset);
      yield* rows;
      if (rows.length < size) return;
    }
  }

  /** The conversation that a line of hand-overs began with, which has the worktree. */
  firstOf(row: ConversationRow): ConversationRow {
    const earlier = this.get(row.settings.takesOver ?? "");
    return earlier ? this.firstOf(earlier) : row;
  }

  /** Newest first. Without a parent, those that were started from outside any tree. */
  startedBy(
    parent: string | null,
    cwd: string | null,
    before: number | undefined,
    size: number,
  ): Slice<ConversationRow> {
    const clauses = "WHERE rowid < ?1 AND parent IS ?2 AND (?3 IS NULL OR cwd = ?3) ORDER BY rowid DESC";
    return this.slice(clauses, [before ?? Number.MAX_SAFE_INTEGER, parent, cwd], size);
  }

  /** The newest conversation in which this agent said what it offers. */
  lastOffering(agent: string): ConversationRow | undefined {
    return this.select("WHERE agent = ? AND offer != 'null' ORDER BY rowid DESC LIMIT 1", agent)[0];
  }

  /** The conversations that this one started, and theirs in turn. */
  below(id: string): ConversationRow[] {
    return this.select("WHERE parent = ? ORDER BY rowid", id).flatMap((row) => [row, ...this.below(row.id)]);
  }
}
