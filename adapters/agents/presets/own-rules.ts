// What the readers of the vendors' own rules have in common.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { AgentRule } from "../../../machines/domain/approval.ts";
import type { Place } from "./needs.ts";

export type Scope = Pick<AgentRule, "kind" | "match" | "regex">;

export interface OwnRule extends Pick<AgentRule, "name" | "action"> {
  /** Undefined if no other agent could be held to it. */
  readonly scopes: readonly Scope[] | undefined;
}

/** A file that may have rules, and how to read those out of its text. That may throw. */
export interface RuleSource {
  readonly file: string;
  readonly read: (text: string) => OwnRule[];
}

/** `folders` are those whose settings count as the project's. */
export type RuleSources = (place: Place, folders: readonly string[]) => RuleSource[];

export const filesIn = (folder: string, ending: string): string[] =>
  (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => (name.endsWith(ending) ? join(folder, name) : []));

/** Each word has its alternatives. */
export const beginningWith = (words: readonly (readonly string[])[]): Scope => ({
  kind: "execute",
  regex: `^${words.map((one) => `(${one.map((word) => RegExp.escape(word)).join("|")})`).join(" ")}( |$)`,
});

export const reading = (match?: string): Scope[] => (["read", "search"] as const).map((kind) => ({ kind, match }));
export const writing = (match?: string): Scope[] =>
  (["edit", "delete", "move"] as const).map((kind) => ({ kind, match }));
