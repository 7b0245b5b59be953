import type { ApproveMode } from "../../machines/domain/approval.ts";
import type { Failure } from "../../machines/domain/failure.ts";
import type { Usage } from "../../machines/domain/usage.ts";
import type { CheckResult, ReviewResult } from "../../machines/domain/verdict.ts";
import type { ChangeSize } from "../../machines/domain/work.ts";
import type { Store } from "./store.ts";
import { Table } from "./table.ts";

/** What a plan was started with. */
export interface PlanTerms {
  /** Null if its text was given in place of a file. */
  readonly file: string | null;
  readonly cwd: string;
  readonly configFile: string | null;
  readonly agent: string;
  /** The parameters that each of its jobs is started with. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** Those of the settings that were asked for, and that a later run has too unless it is given others. */
  readonly kept?: Readonly<Record<string, unknown>>;
  readonly parallel: number;
  readonly anyOrder: boolean;
  /** The full name of the branch from which its own was started. */
  readonly beganOn?: string;
  /** Set if it is to end with a pull request. */
  readonly pr?: { readonly draft: boolean };
  /** The git remote that gets its branch, the URL that workers clone, and those of its agents that are pools. */
  readonly remote?: { readonly name: string; readonly url: string; readonly agents: readonly string[] };
  /** Set if a model has started it: the loosest mode that it gets, and the lead's conversation, if that is in a tree. */
  readonly byModel?: { readonly approve: ApproveMode; readonly lead?: string };
}

export interface PlanRow {
  readonly id: string;
  /** These three say which plan it is: the checkout, the branch, and the file's path from the checkout. */
  readonly top: string;
  readonly branch: string;
  readonly name: string;
  readonly base: string;
  readonly terms: PlanTerms;
  readonly prose: string;
  /** Null until it has ended, which after a crash it never has. */
  readonly ending: { readonly as: "ended" | "cancelled" | "interrupted"; readonly error?: Failure } | null;
  /** Of the attempts that no task has any more. */
  readonly otherUsage: Usage | null;
  readonly pullRequest: string | null;
  readonly createdAt: number;
  readonly updatedAt: number;
}

/** A task as its plan's file has it. */
export interface TaskSpec {
  readonly id: string;
  readonly title: string;
  readonly text: string;
  readonly done: boolean;
  readonly after: readonly string[];
  readonly agent?: string;
  readonly check?: string;
  /** The plan was told to run only others. */
  readonly isLeftOut?: boolean;
}

/** What is said of a task's work. It is kept with a task that has landed, whose conversation may be removed. */
export interface TaskAccount {
  readonly usage?: Usage;
  /** Jobs that were prompted and reported no cost, which `usage` therefore lacks. */
  readonly unpriced?: number;
  readonly check?: CheckResult;
  readonly review?: ReviewResult;
  readonly changes?: ChangeSize;
}

export interface TaskRow {
  /** It lasts when an edit of the file changes the task's own id. */
  readonly id: string;
  readonly plan: string;
  readonly position: number;
  readonly spec: TaskSpec;
  readonly conversation: string | null;
  /** `published` is the commit as the plan's pull request has it. */
  readonly landed: ({ readonly commit: string; readonly published?: string } & TaskAccount) | null;
  /** `after` was the last job of its conversation then. */
  readonly failed: { readonly error: Failure; readonly after?: string } | null;
}

export class Plans extends Table<PlanRow> {
  constructor(store: Store) {
    super(store, "plans", {
      id: "plain",
      top: "plain",
      branch: "plain",
      name: "plain",
      base: "plain",
      terms: "json",
      prose: "json",
      ending: "json",
      otherUsage: "json",
      pullRequest: "json",
      createdAt: "plain",
      updatedAt: "plain",
    });
  }

  /** Those of one checkout, the last used first. */
  in(top: string): PlanRow[] {
    return this.select("WHERE top = ? ORDER BY updatedAt DESC", top);
  }

  /** The last used comes first. */
  usedBetween(from: number, to: number): PlanRow[] {
    return this.select("WHERE updatedAt BETWEEN ? AND ? ORDER BY updatedAt DESC", from, to);
  }
}

export class Tasks extends Table<TaskRow> {
  constructor(store: Store) {
    super(store, "tasks", {
      id: "plain",
      plan: "plain",
      position: "plain",
      spec: "json",
      conversation: "plain",
      landed: "json",
      failed: "json",
    });
  }

  /** The last so many in the file's order. */
  landedIn(plan: string, count: number): TaskRow[] {
    return this.select("WHERE plan = ? AND landed != 'null' ORDER BY position DESC LIMIT ?", plan, count).reverse();
  }

  of(plan: string): TaskRow[] {
    return this.select("WHERE plan = ? ORDER BY position", plan);
  }
}
