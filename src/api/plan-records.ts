// What the requests about plans and landing answer with.
import { type Landed, PLAN_STATES, TASK_STATES } from "../../machines/domain/plan.ts";
import { changeSize, checkResult, failure, reviewResult, usage } from "./domain-shapes.ts";
import { count, flag, list, nullable, oneOf, optional, record, type Shape, text, time, type ValueOf } from "./shape.ts";

/** Whoever is at work. `needsYou` is the gist of the approval or the question that waits in that job's tree. */
const atWork = { job: optional(text), needsYou: optional(text) };

const planTaskFields = record({
  id: text,
  title: text,
  /** The ids that it waits for. Those that they imply may be left out. */
  after: list(text),
  state: oneOf(TASK_STATES),
  agent: text,
  /** Its agent works on a pool, so its conversation takes no hint. */
  pooled: optional(flag),
  conversation: optional(text),
  commit: optional(text),
  error: optional(failure),
  ...atWork,
  /** Before it has run, its `rounds` are 0. */
  check: optional(checkResult),
  review: optional(reviewResult),
  changes: optional(changeSize),
  usage: optional(usage),
});
export interface PlanTask extends ValueOf<typeof planTaskFields> {}
export const PlanTask: Shape<PlanTask> = planTaskFields;

const planFields = record({
  id: text,
  /** Null if its text was given in place of a file. */
  file: nullable(text),
  /** The file's path from the top of `project`, which is the checkout. */
  name: text,
  project: text,
  branch: text,
  /** The commit at which the branch began. */
  base: text,
  state: oneOf(PLAN_STATES),
  /** Nothing of it is under way. It then has an `error` unless all of its tasks have landed. */
  settled: flag,
  error: optional(failure),
  ...atWork,
  /** What the tasks that are left are held to. `budget` is in US dollars. */
  reviewer: optional(text),
  budget: optional(text),
  pullRequest: optional(text),
  /** How many tasks have landed since the pull request was last written. */
  unpublished: optional(count),
  usage,
  /** Jobs that reported no cost, which `usage` therefore lacks. */
  unpriced: count,
  /** In the file's order. */
  tasks: list(PlanTask),
  createdAt: time,
  updatedAt: time,
});
/** A list of tasks on their way to one branch. */
export interface Plan extends ValueOf<typeof planFields> {}
export const Plan: Shape<Plan> = planFields;

export const landed: Shape<Landed> = record({ branch: text, commit: text, flaky: optional(flag) });

export const isPlanId = (id: string): boolean => /^plan-[\da-f]{4,8}$/i.test(id);

/** A plan goes by its id, its file or its branch. No job or conversation has such a name. */
export const namesPlan = (id: string): boolean => isPlanId(id) || /\/|\.(md|markdown|txt)$/i.test(id);
