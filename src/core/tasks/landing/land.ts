// `land`: conversations that belong to no plan, each as a task of its own.
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import { INTERRUPTED } from "../../../../machines/domain/job-endings.ts";
import type { Results, Validated } from "../../../api/requests.ts";
import { refuseIfHeld } from "../../jobs/caller.ts";
import { tasksOf } from "../../jobs/continuing/story.ts";
import { findWorkspace } from "../../jobs/lookup.ts";
import { invalid } from "../../policy/invalid.ts";
import { LOAD } from "../../runtime/changes.ts";
import type { Step } from "../../runtime/step.ts";
import { originOf } from "../../workspaces/find-workspace.ts";
import { perSupervisor } from "../per-supervisor.ts";
import type { Starter } from "../task-jobs.ts";
import { LiveTask } from "../task.ts";
import { refuseBranchFor, refuseReader } from "./rights.ts";

const landingsOf = perSupervisor<LiveTask>();

async function vet({ caller, env }: Starter, id: string, onto: string | undefined) {
  const [{ services }, workspace] = [caller, findWorkspace(caller, id)];
  const { conversation: handle, worktree, discarded, settings } = workspace;
  if (!worktree) throw invalid(`${handle} works in a clone, which began on no branch of yours. Apply it instead.`);
  if (discarded || !services.journal.conversations.get(handle!))
    throw invalid(
      `${handle} is ${discarded ? "discarded" : "removed"}. \`agentctl apply ${handle}\` still brings its work to your checkout.`,
    );
  if (settings.task && services.journal.plans.get(settings.task.plan))
    throw invalid(
      `${handle} is a task of a plan, which lands it. Go on with: agentctl resume ${settings.task.plan} --retry`,
    );
  const branch = onto ?? (await (await services.workplaces()).branchBegunOn(workspace, env));
  if (branch === undefined) throw invalid(`${handle} began on no branch. Name one with --onto.`);
  if (branch === worktree.branch) throw invalid(`${branch} is the worktree's own branch. Name another with --onto.`);
  refuseIfHeld(caller, handle!);
  refuseReader(caller, originOf(workspace)!);
  refuseBranchFor(caller, originOf(workspace)!, branch);
  return { handle: handle!, branch };
}

function startTask(step: Step, starter: Starter, handle: string, branch: string): LiveTask {
  const { services } = starter.caller;
  const [{ journal, changes }, landings] = [services, landingsOf(services)];
  const task = new LiveTask({
    starter: () => starter,
    conversation: handle,
    branch,
    id: () => handle,
    words() {
      const [prompt = ""] = tasksOf(journal, journal.conversations.get(handle)!, journal.jobs.of(handle)[0]!.id);
      const [{ title }, text] = [journal.conversations.get(handle)!, prompt.trim()];
      return {
        title: title || handle,
        details: text.split("\n")[0]!.trim() === title ? text.slice(title.length) : text,
      };
    },
    terms: () => ({}),
    onChange(_step, _task, { status }) {
      if (status === "done") landings.delete(handle);
      changes.touch([LOAD]);
    },
  });
  landings.set(handle, task);
  step.onRollback(() => landings.delete(handle) && services.scheduled.delete(task.actor));
  return task;
}

export async function land(
  starter: Starter,
  params: Validated<"land">,
  signal?: AbortSignal,
): Promise<Results["land"]> {
  const { services } = starter.caller;
  const vetted = new Map<string, string>();
  for (const id of params.conversations) {
    const { handle, branch } = await vet(starter, id, params.onto);
    vetted.set(handle, branch);
  }
  const tasks = await services.interpreter.request((step) => {
    services.actor.throwIfRefused({ type: "admit" });
    const busy = vetted.keys().find((handle) => landingsOf(services).has(handle));
    if (busy)
      throw new AgentctlError(
        "conversation.busy",
        `${busy} is being landed already. \`agentctl status\` shows how that goes.`,
      );
    return [...vetted].map(([handle, branch]) => startTask(step, starter, handle, branch));
  });
  if (params.background) return { landed: [] };
  await services.changes
    .until([LOAD], () => tasks.every(({ actor }) => actor.snapshot.status === "done"), signal)
    .catch((error: unknown) => {
      for (const { actor } of tasks) actor.send({ type: "cancel" });
      throw error;
    });

  const results = tasks.map(({ jobs: { conversation, workspace }, landed, actor }) => {
    const { failure = INTERRUPTED.error! } = actor.snapshot.context;
    const before = workspace?.settings.landing?.landed;
    const isThere = failure.code === "task.unchanged" && before?.branch === vetted.get(conversation!);
    return { conversation: conversation!, landed: landed ?? (isThere ? before : undefined), error: failure };
  });
  const landed = results.flatMap(({ conversation, landed: place }) => (place ? { conversation, ...place } : []));
  const failed = results.flatMap(({ conversation, landed: place, error }) => (place ? [] : { conversation, error }));
  if (landed.length === 0)
    throw errorOf({ ...failed[0]!.error, message: failed.map(({ error }) => error.message).join("\n") });
  return { landed, ...(failed.length > 0 && { failed }) };
}
