// Starting a plan and going on with it are one thing: its rows are brought up to its tasks and its branch.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { PlanRow, PlanTerms, TaskRow, TaskSpec } from "../../../../adapters/journal/plans.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { DEFAULT_PARALLEL } from "../../../../machines/domain/plan.ts";
import type { Plan } from "../../../api/plan-records.ts";
import type { Validated } from "../../../api/requests.ts";
import { loadConfig } from "../../config/load.ts";
import { explained } from "../../jobs/apply-work.ts";
import { lastJobOfWork } from "../../jobs/continuing/chain.ts";
import { realDirectory } from "../../policy/directory.ts";
import { invalid } from "../../policy/invalid.ts";
import { isWithin, realPath, withSlashes } from "../../policy/paths.ts";
import { LOAD } from "../../runtime/changes.ts";
import type { Step } from "../../runtime/step.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { refuseBranchFor, refuseReader } from "../landing/rights.ts";
import { findRemote } from "../pooled/vet.ts";
import { publishAtEnd } from "../publishing/publish-plan.ts";
import { vetPullRequest } from "../publishing/publish-work.ts";
import type { Starter } from "../task-jobs.ts";
import { branchForFile, branchForText } from "./default-branch.ts";
import { seesPlan, storedPlan } from "./find-plan.ts";
import { LivePlan, livePlansOf } from "./live-plan.ts";
import { openTasksIn } from "./order.ts";
import { readPlanFile, requireTasks, tasksIn } from "./plan-source.ts";
import { planView } from "./plan-view.ts";
import { reconcile } from "./reconcile.ts";
import { ownTermsOf, settingsToResume, settingsToStart } from "./settings.ts";
import { releaseAttempt } from "./task-account.ts";
import { vetTerms } from "./terms.ts";

interface Wanted extends Pick<PlanRow, "top" | "branch" | "name" | "terms" | "prose"> {
  readonly tasks: readonly TaskSpec[];
  readonly base?: string;
  readonly retry?: boolean | readonly string[];
  readonly dryRun?: boolean;
  /** Only a start takes in the user's later commits. A hint or a resume must not bring them to a pull request. */
  readonly isStart?: boolean;
}

function storeRows(step: Step, before: readonly TaskRow[], rows: readonly TaskRow[]): void {
  const [{ tasks, workspaces }, wanted] = [step.journal, new Map(rows.map((row) => [row.id, row]))];
  for (const old of before) {
    const row = wanted.get(old.id);
    wanted.delete(old.id);
    if (row?.conversation !== old.conversation) releaseAttempt(step, old);
    if (!row) tasks.delete(old.id);
    else if (!isDeepStrictEqual(row, old)) tasks.update(row.id, row);
    const workspace = row && row.spec.id !== old.spec.id && workspaces.of(row.conversation ?? "");
    if (workspace) amendWorkspace(step, workspace.id, { task: { plan: row.plan, key: row.id, id: row.spec.id } });
  }
  for (const row of wanted.values()) tasks.insert(row);
}

function tellOfEnd(step: Step, { caller: { services }, env }: Starter, id: string): void {
  const row = services.journal.plans.get(id)!;
  const source = {
    tree: { env },
    settings: { root: row.terms.cwd },
    get config() {
      return loadConfig(services.options.config, row.terms.configFile, row.terms.cwd);
    },
  };
  services.notifier.tell(step, source, () => ({ type: "plan_ended", plan: planView(services, row) }));
}

async function goOn(
  starter: Starter,
  { tasks, base, retry, dryRun, isStart = false, ...wanted }: Wanted,
): Promise<Plan> {
  const [{ caller, env }, { top, branch, name, terms }] = [starter, wanted];
  const { services } = caller;
  const [{ journal, interpreter, changes }, plans] = [services, livePlansOf(services)];
  const stored = () => storedPlan(caller, wanted);
  const live = () => plans.get(stored()?.id ?? "");
  refuseBranchFor(caller, top, branch);
  if (!dryRun) refuseReader(caller, top);
  if (Array.isArray(retry)) requireTasks(tasks, retry);
  await changes.until([LOAD], () => !live()?.actor.snapshot.hasTag("ending"));
  const [usedAt, wasLive] = [stored()?.updatedAt, live() !== undefined];
  const found = await (
    await services.workplaces()
  )
    .readPlanBranch({ cwd: terms.cwd, branch, base, plan: name, beginsAnew: isStart && !wasLive }, { env })
    .catch(explained(`read the branch ${branch}`));

  function planned() {
    const [earlier, now] = [stored(), interpreter.now()];
    if (earlier && !seesPlan(caller, earlier))
      throw new AgentctlError("access.denied", `Someone else has started ${name} on ${branch}. Name another branch.`);
    const blank = { id: `plan-${randomBytes(4).toString("hex")}`, otherUsage: null, pullRequest: null, createdAt: now };
    const row: PlanRow = {
      ...blank,
      ...earlier,
      ...wanted,
      terms: { ...terms, beganOn: found.exists && earlier ? earlier.terms.beganOn : found.beganOn },
      base: (found.exists && earlier?.base) || found.base,
      ending: null,
      updatedAt: now,
    };
    const before = journal.tasks.of(row.id);
    const rows = reconcile(tasks, {
      plan: row.id,
      rows: before,
      branch: found,
      wasRunning: wasLive || live() !== undefined || earlier?.updatedAt !== usedAt,
      isUnderWay: ({ id }) => live()?.tasks.has(id) === true,
      isRescued: ({ conversation, failed }) =>
        conversation !== null && lastJobOfWork(journal, conversation)?.id !== failed!.after,
      isRetried: ({ id }) => retry === true || (Array.isArray(retry) && retry.includes(id)),
    });
    // What was spent on a branch that is merged or deleted, and its request, are no part of the next one.
    const isOver = !found.exists && !live() && found.replaces !== earlier?.base && before.some(({ landed }) => landed);
    return { earlier, row: isOver ? { ...row, otherUsage: null, pullRequest: null } : row, before, rows, isOver };
  }
  if (dryRun) {
    const { row, rows } = planned();
    return planView(services, row, rows);
  }
  const id = await interpreter.request((step) => {
    services.actor.throwIfRefused({ type: "admit" });
    const [{ earlier, row, before, rows, isOver }, running] = [planned(), live()];
    if (running?.actor.snapshot.hasTag("ending"))
      throw new AgentctlError("conversation.busy", `${name} is being stopped just now. Try again.`);
    if (earlier) step.journal.plans.update(row.id, row);
    else step.journal.plans.insert(row);
    storeRows(step, before, rows);
    if (isOver) step.journal.plans.update(row.id, { otherUsage: null });
    const open = openTasksIn(rows);
    if (running)
      Object.assign(running, { starter }).actor.send({
        type: "replanned",
        tasks: open,
        parallel: terms.parallel,
        publishes: (terms.pr ?? terms.remote) !== undefined,
      });
    else new LivePlan(starter, row, found, open, { publish: publishAtEnd, onEnded: tellOfEnd });
    return row.id;
  }, true);
  return planView(services, journal.plans.get(id)!);
}

export async function startPlan(starter: Starter, params: Validated<"startPlan">): Promise<Plan> {
  const [{ caller }, { anyOrder = false, parallel = DEFAULT_PARALLEL, only, base, retry, dryRun }] = [starter, params];
  if ((params.file === undefined) === (params.text === undefined))
    throw invalid("Give a plan's file or its text, and not both.");
  const cwd = realDirectory(params.cwd);
  const top = (await caller.services.workplaces()).checkoutOf(cwd);
  if (top === undefined)
    throw invalid(
      `A plan lands on a branch, and ${cwd} is not in a git repository. Run \`git init\` and make a first commit.`,
    );
  const file = params.file === undefined ? null : realPath(params.file, cwd);
  const { prose, tasks } = await tasksIn(params.text ?? readPlanFile(caller, top, file!), { anyOrder, only });
  const name = file === null ? "(no file)" : isWithin(top, file) ? withSlashes(relative(top, file)) : basename(file);
  const branch = params.branch ?? (file === null ? branchForText(tasks) : await branchForFile(starter, top, name));
  const earlier = ownTermsOf(caller, storedPlan(caller, { top, branch, name }));
  const unassigned = tasks.find(({ done, agent }) => !done && agent === undefined);
  const named = unassigned ? undefined : tasks.find((task) => task.agent)?.agent;
  const agent = params.agent ?? named ?? earlier?.agent;
  if (agent === undefined) throw invalid("Name the agent for the plan's tasks, with --agent.");
  const settings = settingsToStart(earlier, params);
  const remote = params.remote === undefined ? undefined : await findRemote(starter, top, params.remote);
  const terms = await vetTerms(
    starter,
    { file, cwd, configFile: caller.configFile, agent, ...settings, parallel, anyOrder, remote },
    tasks,
  );
  const pr = params.pr ? { draft: params.draft ?? false } : undefined;
  if (params.draft && !pr) throw invalid("--draft is about the pull request, so give --pr too.");
  if (pr) await vetPullRequest(starter, { top, branch });
  return goOn(starter, {
    top,
    branch,
    name,
    terms: { ...terms, pr },
    prose,
    tasks,
    base,
    retry,
    dryRun,
    isStart: true,
  });
}

/** What a model has started goes on with a model's rights, whoever asks. */
function starterFor({ caller, env }: Starter, { byModel, configFile }: PlanTerms): Starter {
  const mcp = caller.mcp ?? (byModel && !caller.inside ? { approve: byModel.approve, host: undefined } : undefined);
  return { env, caller: { ...caller, mcp, configFile: caller.configFile ?? configFile } };
}

/** Its file is read again, unless only some of its tasks were chosen. */
export async function resumePlan(asker: Starter, row: PlanRow, params: Validated<"resumePlan">): Promise<Plan> {
  const [starter, { top, branch, name, terms: earlier }] = [starterFor(asker, row.terms), row];
  const stored = asker.caller.services.journal.tasks.of(row.id).map(({ spec }) => spec);
  const isPartial = stored.some(({ isLeftOut }) => isLeftOut);
  const { prose, tasks } =
    earlier.file !== null && existsSync(earlier.file) && !isPartial
      ? await tasksIn(readPlanFile(starter.caller, top, earlier.file), earlier)
      : { prose: row.prose, tasks: stored };
  const remote = earlier.remote && (await findRemote(starter, top, earlier.remote.name));
  const terms = await vetTerms(starter, { ...earlier, remote, ...settingsToResume(earlier, params) }, tasks);
  if (terms.pr) await vetPullRequest(starter, { top, branch });
  return goOn(starter, { top, branch, name, terms, prose, tasks, retry: params.retry });
}

/** The user has prompted a conversation. If its task has failed or was cut off, the plan takes it up again. */
export async function rescueTask(asker: Starter, { conversation, settings: { task } }: WorkspaceRow): Promise<void> {
  const { services } = asker.caller;
  const [{ plans, tasks }, live] = [services.journal, livePlansOf(services).get(task!.plan)];
  const [row, own] = [plans.get(task!.plan), tasks.get(task!.key ?? "")];
  if (!row || own?.conversation !== conversation || own.landed || live?.tasks.has(own.id)) return;
  const isStopping = live?.actor.snapshot.hasTag("ending") && !live.actor.snapshot.matches("publishing");
  if (row.ending?.as === "cancelled" || isStopping) return;
  const { top, branch, name, terms, prose } = row;
  await goOn(live?.starter ?? starterFor(asker, terms), {
    top,
    branch,
    name,
    terms,
    prose,
    tasks: tasks.of(row.id).map(({ spec }) => spec),
  });
}
