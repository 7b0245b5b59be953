import { shellWords } from "../../../adapters/process/shell-words.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import { describeProgress, describeTask, needsUser, shortCommit } from "../../api/plan-facts.ts";
import type { Plan, PlanTask } from "../../api/plan-records.ts";
import { counted } from "../../text/changes.ts";
import { clip, oneLine, revealed } from "../../text/safe.ts";
import { someOf } from "../../text/some-of.ts";
import type { Result } from "../command.ts";
import { collectHint } from "../exit.ts";
import { columns } from "./columns.ts";

const TITLE_WIDTH = 40;
/** Of a longer plan, only the tasks that something is to be said of are listed. */
const LISTED = 40;
const SHOWN_IN_STATUS = 8;
const TO_GO_ON: Partial<Record<Failure["code"], string>> = {
  "limit.budget": " --budget USD",
  "check.failed": "  (once the check passes, or with another --check)",
};

const cell = (text: string, width = Infinity): string => oneLine(revealed(text), width);

export const taskLine = (task: PlanTask, width: number): string =>
  clip(`${cell(task.id)}  ${cell(task.title, TITLE_WIDTH)}  ${cell(describeTask(task))}`, width);

function table(tasks: readonly PlanTask[], width: number): string[] {
  const rows = tasks.map((task) => ["", cell(task.id), cell(task.title, TITLE_WIDTH), cell(describeTask(task))]);
  return rows.length === 0
    ? []
    : columns(rows)
        .split("\n")
        .map((line) => clip(line, width));
}

/** For a dry run. Tasks of one step can run together. */
export function describeOrder({ name, branch, base, tasks, reviewer, budget }: Plan): string {
  const [byId, steps] = [new Map(tasks.map((task) => [task.id, task])), new Map<string, number>()];
  const isOpen = ({ state }: PlanTask): boolean => state !== "done" && state !== "landed";
  function stepOf(task: PlanTask): number {
    if (!steps.has(task.id))
      steps.set(
        task.id,
        Number(isOpen(task)) + task.after.reduce((last, id) => Math.max(last, stepOf(byId.get(id)!)), 0),
      );
    return steps.get(task.id)!;
  }
  const rows = tasks.map((task) => {
    const [{ id, title, state, after, agent, check }, step] = [task, String(stepOf(task))];
    const terms = isOpen(task) ? [someOf(after) || "-", agent, check?.command ?? "none"] : [];
    return [state === "waiting" ? step : state, id, cell(title, TITLE_WIDTH), ...terms].map((text) => cell(text));
  });
  return [
    `${cell(name)} would land ${counted(tasks.filter(isOpen).length, "task")} on ${cell(branch)}, which begins at ${shortCommit(base)}.`,
    columns([["STEP", "ID", "TASK", "AFTER", "AGENT", "CHECK"], ...rows]),
    `Reviewer: ${cell(reviewer ?? "none")}. Budget: ${budget === undefined ? "none" : `${budget} USD`}.`,
  ].join("\n");
}

/** What to run next, each with its purpose unless that is plain. */
function nextCommands(plan: Plan): string[] {
  const { id, settled, state, error, tasks, needsYou, base, branch, pullRequest, unpublished } = plan;
  const failed = tasks.find((task) => task.state === "failed");
  const hasWork = settled && tasks.some((task) => task.state === "landed");
  const isCutShort = settled && error && (state !== "ended" || error.code !== "plan.incomplete");
  return [
    (needsYou !== undefined || tasks.some((task) => task.needsYou !== undefined)) && "agentctl approvals",
    // A hint is no help where the user's checkout stands in the way.
    failed?.conversation &&
      !failed.pooled &&
      !failed.error!.code.startsWith("changes.") &&
      `agentctl send ${failed.conversation} "…"  (a hint for task ${cell(failed.id)}; the plan then goes on)`,
    failed && `agentctl resume ${id} --retry`,
    failed?.error!.code === "task.unchanged" && `If task ${cell(failed.id)} is done already, tick its box and resume.`,
    isCutShort && !failed && `agentctl resume ${id}${TO_GO_ON[error.code] ?? ""}`,
    !settled && `agentctl wait ${id}`,
    hasWork && shellWords(["git", "log", `${shortCommit(base)}..${branch}`]),
    hasWork &&
      (pullRequest === undefined || unpublished !== undefined || error?.code === "publish.failed") &&
      shellWords(["agentctl", "pr", branch]) +
        (unpublished ? `  (the request lacks ${counted(unpublished, "task")})` : ""),
    pullRequest !== undefined && `Pull request: ${cell(pullRequest)}`,
  ].filter((line) => typeof line === "string");
}

const headline = (plan: Plan): string => cell(`${plan.name}: ${describeProgress(plan)}`);

export function describeTasks(plan: Plan): string {
  const { tasks } = plan;
  return [headline(plan), ...table(tasks.length <= LISTED ? tasks : tasks.filter(needsUser), Infinity)].join("\n");
}

export const describePlan = (plan: Plan): string => [describeTasks(plan), ...nextCommands(plan)].join("\n");

/** One entry of `status`, with the tasks that need the user. */
export function planEntry(plan: Plan, place: string, all: boolean, width: number): string {
  const { error, needsYou, tasks } = plan;
  const open = tasks.filter(needsUser);
  const shown = all ? open : open.slice(0, SHOWN_IN_STATUS);
  const cause =
    needsYou ??
    (error?.code === "plan.incomplete" || plan.state !== "ended" ? undefined : error?.message.split("\n")[0]);
  return [
    clip(headline(plan) + place, width),
    ...(cause === undefined ? [] : [`  ${cell(cause, width - 3)}`]),
    ...table(shown, width),
    ...(open.length > shown.length ? [`  and ${open.length - shown.length} more, which --all lists`] : []),
    ...nextCommands(plan).map((line) => `  ${line}`),
  ].join("\n");
}

export function concludePlan(plan: Plan): Result {
  const { id, settled, error, tasks } = plan;
  const hasBegun =
    error?.code === "plan.incomplete" || tasks.some(({ state, conversation }) => state === "landed" || conversation);
  const unsettled = { code: "job.unsettled", message: `${id} is under way. ${collectHint([id])}` } as const;
  return { data: plan, text: hasBegun || !error ? describePlan(plan) : undefined, error: settled ? error : unsettled };
}
