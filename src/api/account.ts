// Our account of some work in Markdown, for a pull request and for a CI's summary. It repeats no agent's claim.
import type { Failure } from "../../machines/domain/failure.ts";
import type { Usage } from "../../machines/domain/usage.ts";
import { type CheckResult, isBlocking, type ReviewResult } from "../../machines/domain/verdict.ts";
import { counted, describeCheck, describeSize } from "../text/changes.ts";
import { codeBlock, codeSpan } from "../text/markdown.ts";
import { shortCommit } from "./plan-facts.ts";
import type { Plan, PlanTask } from "./plan-records.ts";
import type { Job } from "./records.ts";
import { totalCostOf } from "./tree.ts";

/** A task, a conversation or a job. */
export interface AccountEntry extends Omit<PlanTask, "after" | "state" | "title"> {
  readonly title?: string;
  readonly state: PlanTask["state"] | Job["status"] | "not settled";
  /** Its review is one that it has given. */
  readonly reviewer?: boolean;
}

export interface Account {
  readonly plan?: Pick<Plan, "name" | "branch">;
  readonly entries: readonly AccountEntry[];
  readonly usage?: Usage;
  readonly unpriced?: number;
  readonly error?: Failure;
  readonly pullRequest?: string;
  /** How many commits of the branch belong to no entry. */
  readonly otherCommits?: number;
}

/** How much is said of an entry: items of a list, and characters of one text and of a check's output. */
const DETAILS = [
  { items: 50, width: 1000, output: 2000 },
  { items: 5, width: 200, output: 0 },
] as const;
type Detail = (typeof DETAILS)[number];

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const rest = (all: readonly unknown[], shown: number): string[] =>
  all.length > shown ? [`and ${all.length - shown} more`] : [];

function checkLines(check: CheckResult, { items, output }: Detail): string[] {
  const { changedTests: tests = [] } = check;
  const names = [...tests.slice(0, items).map((path) => codeSpan(path)), ...rest(tests, items)];
  return [
    `- Check ${codeSpan(check.command)}: ${describeCheck(check)}`,
    ...(!check.passed && output > 0 && check.output.trim() ? indented(codeBlock(check.output, output)) : []),
    ...(tests.length > 0 ? [`- **Changed tests:** ${names.join(", ")}`] : []),
  ];
}

function reviewLines({ agent, approved, rounds, failed, outdated, findings }: ReviewResult, detail: Detail): string[] {
  const said = (approved ? "approved" : "blocked") + (rounds > 1 ? ` in round ${rounds}` : "");
  const verdict = failed ? "failed" : rounds === 0 ? "not done" : outdated ? "out of date" : said;
  const shown = findings
    .toSorted((one, other) => Number(isBlocking(other)) - Number(isBlocking(one)))
    .slice(0, detail.items)
    .map(({ severity, path, line, text }) => {
      const place = path === undefined ? "" : ` in ${codeSpan(line === undefined ? path : `${path}:${line}`)}`;
      return `${severity}${place}: ${codeSpan(text, detail.width)}`;
    });
  const listed = [...shown, ...rest(findings, detail.items)].map((line) => `- ${line}`);
  return [`- Review by ${codeSpan(agent)}: ${verdict}`, ...indented(listed)];
}

function entryText(entry: AccountEntry, detail: Detail): string {
  const { id, title, state, agent, commit, error, needsYou, check, review, changes, usage, reviewer } = entry;
  const name = codeSpan(title === undefined ? id : `${id}: ${title}`);
  const head = `- ${name} **${state.replace("_", " ")}**${commit ? ` as ${shortCommit(commit)}` : ""}`;
  if (state === "waiting" || state === "blocked") return head;
  const facts = [changes?.files && describeSize(changes), usage?.cost && totalCostOf(usage, 0)].filter(Boolean);
  const lines = [
    ...(error ? [`- Why: ${codeSpan(error.message, detail.width)}`] : []),
    ...(needsYou === undefined ? [] : [`- Waits for an answer: ${codeSpan(needsYou)}`]),
    ...(check ? checkLines(check, detail) : reviewer ? [] : ["- No check is on record"]),
    ...(review ? reviewLines(review, detail) : []),
  ];
  return [[head, `by ${codeSpan(agent)}`, ...facts].join(", "), ...indented(lines)].join("\n");
}

function opening({ plan, entries, usage, unpriced = 0, error, pullRequest, otherCommits }: Account): string[] {
  const landed = entries.filter(({ state }) => state === "landed").length;
  const isNews =
    error && error.code !== "plan.incomplete" && !entries.some((one) => one.error?.message === error.message);
  return [
    plan &&
      `**${landed} of ${counted(entries.length, "task")}** of ${codeSpan(plan.name)} landed on ${codeSpan(plan.branch)}.`,
    isNews && `**Not complete** (${codeSpan(error.code)}): ${codeSpan(error.message, 1000)}`,
    otherCommits && `**Not covered here:** ${counted(otherCommits, "commit")} that agentctl has no record of checking.`,
    usage && entries.length > 0 && `Cost: ${usage.cost ? totalCostOf(usage, unpriced) : "not reported"}.`,
    pullRequest && /^https?:\/\/[^\s<>]+$/.test(pullRequest) && `Pull request: <${pullRequest}>`,
  ].filter((line): line is string => typeof line === "string" && line !== "");
}

/** What a reader should see first when there is no room for all. */
function urgencyOf({ state, error, check, review }: AccountEntry): number {
  if (error) return 3;
  if (check?.changedTests?.length || review?.findings.length) return 2;
  return Number(state !== "landed" && state !== "completed");
}

/** In at most `limit` characters, unless even its opening is longer. The default suits a CI's summary. */
export function accountInMarkdown(account: Account, limit = 250_000): string {
  const { entries } = account;
  const whole = (texts: readonly string[], ...closing: string[]): string =>
    `${[...opening(account), texts.join("\n"), ...closing].filter(Boolean).join("\n\n")}\n`;
  for (const detail of DETAILS) {
    const text = whole(entries.map((entry) => entryText(entry, detail)));
    if (text.length <= limit) return text;
  }
  const leftOut = (count: number): string => `There is no room for ${count} more.`;
  let room = limit - whole([], leftOut(entries.length)).length - 1;
  const texts = entries
    .toSorted((one, other) => urgencyOf(other) - urgencyOf(one))
    .map((entry) => entryText(entry, DETAILS[1]))
    .filter((text) => (room -= text.length + 1) >= 0);
  return whole(texts, leftOut(entries.length - texts.length));
}

/** Tasks that were ticked beforehand do not count. */
export const accountOfPlan = (plan: Plan): Account => ({
  ...plan,
  plan,
  entries: plan.tasks.filter(({ state }) => state !== "done"),
});
